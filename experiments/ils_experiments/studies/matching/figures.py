"""The figures of `ils replicate matching`."""

from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.published import MATCHING_CASES, MATCHING_SHARE_OF_A, MATCHING_TASK
from ils_experiments.output.figures import COLOURS, line_style, wrapped
from ils_experiments.output.report import Report
from ils_experiments.studies.matching import settling
from ils_experiments.studies.matching.cases import CASES, Case, Runs
from ils_experiments.studies.matching.correlation import Correlations
from ils_gym import make_task

_DRAWN_RUNS = 6
_NAMED_PEOPLE = 40


def _title(case: Case) -> str:
    risks = f"risk {case.personal_risk:g}, weight {case.cumulative_weight:g}"
    return f"{case.case}: decay {abs(case.decay):g}\n{risks}"


def successes(report: Report, table: pd.DataFrame) -> None:
    with report.panels("success", "Success rates, with Wilson's 95% intervals.") as (axes,):
        for index, (variant, rows) in enumerate(table.groupby("variant")):
            rate, places = rows["success_rate"], np.arange(len(rows)) + 0.4 * index - 0.2
            errors = np.abs([rate - rows["ci_low"], rows["ci_high"] - rate])
            axes.bar(places, rate, 0.4, yerr=errors, label=variant, hatch="//" * index)
        axes.set_xticks(range(len(MATCHING_CASES)), MATCHING_CASES)
        axes.set(xlabel="case", ylabel="success rate")


def fractions(report: Report, played: list[Runs], variant: str) -> None:
    shown = [(c, runs) for c, runs in zip(CASES, played, strict=True) if c.variant == variant]
    ends = [runs.fractions["mean_fraction_a"].iloc[-1] for _, runs in shown]
    caption = (
        f"{variant.capitalize()}. The mean ends between {min(ends):.2f} and {max(ends):.2f}. Runs "
        "that go to opposite extremes cancel in it, so single runs are shown too."
    )
    with report.panels(f"fractions {variant}", caption, len(shown), 4, 2, sharey=True) as panels:
        for axes, (case, runs) in zip(panels, shown, strict=True):
            trials, mean = runs.fractions["trial"], runs.fractions["mean_fraction_a"]
            single = runs.kept_fractions[:_DRAWN_RUNS].T
            axes.plot(trials, single, color=COLOURS[0], lw=0.7, alpha=0.7, label="single runs")
            axes.plot(trials, mean, "--", color=COLOURS[1], lw=2, label="mean of all runs")
            axes.set(title=_title(case), ylim=(-0.03, 1.03), xlabel="trial")
        panels[0].figure.supylabel("fraction of A")


def correlations(report: Report, found: Correlations) -> None:
    count = len(MATCHING_CASES)
    caption = "Size of the cross-correlation by lag, averaged over people."
    with report.panels("correlation by lag", caption, count, 4, 2, sharey=True) as panels:
        for index, case in enumerate(CASES):
            axes, (real, shuffled) = panels[index % count], found.by_lag[:, index]
            style = line_style(index // count, len(real)) | {"linewidth": 1, "linestyle": "-"}
            axes.plot(found.lags, real, label=case.variant, **style)
            style |= {"linestyle": ":", "fillstyle": "none"}
            axes.plot(found.lags, shuffled, label=f"{case.variant}, shuffled", **style)
            axes.set(title=_title(case), xlabel="lag, in trials")
        panels[0].figure.supylabel("size of the correlation")

    real, shuffled = found.table[["peak", "shuffled"]].to_numpy().T.reshape(2, -1, len(CASES))
    ids, limit = found.table["participant"][:: len(CASES)], np.abs(real - shuffled).max()
    views = {
        "peak": (real, "viridis", (0, real.max())),
        "peak above the shuffled": (real - shuffled, "RdBu_r", (-limit, limit)),
    }
    caption = "Each person and case. Left of the line: as written. Right: decay negated."
    height = 2 + 0.13 * min(len(ids), _NAMED_PEOPLE)
    with report.panels("peaks", caption, 2, height=height, sharey=True) as panels:
        for axes, (title, (values, colours, limits)) in zip(panels, views.items(), strict=True):
            axes.figure.colorbar(axes.imshow(values, colours, aspect="auto", clim=limits))
            axes.axvline(count - 0.5, color="black")
            axes.set_xticks(range(len(CASES)), [case.case for case in CASES], rotation=90)
            axes.set(title=title, xlabel="case", ylabel="person")
        if len(ids) <= _NAMED_PEOPLE:
            panels[0].set_yticks(range(len(ids)), ids.map(wrapped))


def schedules(report: Report, table: pd.DataFrame) -> None:
    count, shares = len(MATCHING_SHARE_OF_A), settling.SHARES
    caption = "The schedules, and the mean settled share with the middle 80% of players."
    with report.panels("schedules", caption, 2 * count, count, sharex=True, sharey="row") as panels:
        for index, (schedule, rows) in enumerate(table.groupby("schedule", sort=False)):
            above, below = panels[index::count]
            task: Any = make_task(MATCHING_TASK, schedule=schedule)
            rewards = (*task.rewards_at(shares), settling.steady_rewards(task))
            for line, name in enumerate(("reward for A", "reward for B", "mean reward")):
                above.plot(shares, rewards[line], label=name, **line_style(line, len(shares)))
            below.hlines(rows["agent"], rows["settled_p10"], rows["settled_p90"], COLOURS[7], lw=1)
            below.plot(rows["settled_share"], rows["agent"], "o", color=COLOURS[7])
            above.set(title=schedule, ylabel="reward")
            below.set(xlabel="share of A", ylabel="agent")
            first = rows.iloc[0]
            published = first["published_low"], first["published_high"]
            for axes in (above, below):
                axes.axvspan(*published, color=COLOURS[10], alpha=0.5, lw=2, label="published")
                axes.axvline(first["optimum"], color="black", ls="--", lw=1, label="optimum")
