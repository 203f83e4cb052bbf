"""What a training run's summary and report say."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ils_experiments.evaluation import wording
from ils_experiments.evaluation.scoring import Exam
from ils_experiments.evaluation.wording import number
from ils_experiments.output.result import Tables

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

CURVE_EPISODES = 2000


class Trained(NamedTuple):
    algorithm: str
    exam: Exam
    settings: dict[str, Any]
    overall: dict[str, float]  # over all seeds
    optimum: str  # what the agent `optimal` is


def findings(trained: Trained, tables: Tables) -> list[str]:
    case, overall, summary = trained.exam.case, trained.overall, tables["summary"]
    mean, low, high = (number(overall[name], 3) for name in ("mean_return", "ci_low", "ci_high"))
    sentences = [
        f"After {summary['trained_episodes'].min():,} episodes of training on {case.title}, "
        f"{trained.algorithm} has a mean return of {mean} (95% interval {low} to {high}). "
        f"A return is {case.task.return_meaning}."
    ]
    for name, top in (
        ("score", "the best fixed policy"),
        ("optimum_share", "the best policy known"),
    ):
        if not np.isnan(overall[name]):
            sentences.append(
                f"Its {name.replace('_', ' ')} is {number(overall[name])}, where 0 is random "
                f"choice and 1 is {top}."
            )
    return [*sentences, wording.interval_note(len(summary))]


def evidence(trained: Trained, report: "Report", tables: Tables) -> None:
    from ils_experiments.output.figures import line_style  # imports Matplotlib

    exam, summary = trained.exam, tables["summary"]
    report.text(f"{wording.SCALES} Here, optimal is {trained.optimum}.")
    episodes = min(exam.episodes, CURVE_EPISODES)
    caption = f"Learning curves, on {episodes:,} episodes at each checkpoint."
    with report.panels("learning curves", caption, 2, height=3.2) as (returns, shares):
        wording.mark_scale(shares)
        for axes, column in ((returns, "mean_return"), (shares, "optimum_share")):
            axes.set(xlabel="episodes of training", ylabel=column.replace("_", " "))
            for index, (seed, rows) in enumerate(tables["learning_curve"].groupby("seed")):
                axes.plot(
                    rows["trained_episodes"],
                    rows[column],
                    label=f"seed {seed}",
                    **line_style(index),
                )
    report.table(summary, "Each seed's policy, with 95% intervals that cover episodes only.")
    report.methods(
        f"We trained {trained.algorithm} from Stable-Baselines3 (Raffin et al. 2021) on "
        f"{exam.case.label} in ils-gym, with {len(summary)} seed{'s' * (len(summary) > 1)} and "
        f"these settings: {wording.settings_text(trained.settings)}. Each policy then played "
        f"{exam.episodes:,} episodes that were not used in training, as did the policies that "
        f"scale its score. {wording.SAMPLING}",
        [wording.SB3],
    )
