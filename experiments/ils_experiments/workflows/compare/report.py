"""The comparison's report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.published import (
    LANDSLIDE_MEAN_RATIO,
    MATCHING_SHARE_OF_A,
    TASK_CONDITIONS,
)
from ils_experiments.evaluation.cases import Case
from ils_experiments.output.figures import COLOURS
from ils_experiments.output.report import Report
from ils_experiments.workflows.compare.lineup import Entry
from ils_gym import make_task
from ils_gym.landslide import Landslide
from ils_gym.matching import Matching

_BLOCKS = 6
_GREY = "#777777"


def comparison_report(
    cases: list[Case],
    entries: Sequence[Entry],
    results: pd.DataFrame,
    experience: pd.DataFrame | None,
    transfer: pd.DataFrame | None,
) -> Report:
    report = Report("Cognitive models and trained baselines")
    report.text(
        "The two kinds of agent do not have the same experience. A cognitive model is a simulated "
        "person: it starts each episode knowing nothing, and learns within that one episode. A "
        "baseline was trained over many episodes beforehand, and learns nothing while it is scored."
    )
    _returns(report, cases, results)
    if landslides := [case for case in cases if isinstance(case.task, Landslide)]:
        _investment(report, landslides, results)
    if matchings := [case for case in cases if isinstance(case.task, Matching)]:
        _fraction_of_a(report, matchings, results)
    if experience is not None:
        _experience(report, cases, experience)
    if transfer is not None:
        _transfer(report, cases, transfer)
    _details(report, cases, entries, results)
    return report


def interval_note(seeds: int) -> str:
    if seeds > 1:
        return f"With {seeds} training seeds, an interval covers both the seeds and the episodes."
    return (
        "With one training seed, an interval covers episodes only, and not the luck of training. "
        "Use --seeds for intervals across training seeds."
    )


def score_axes(axes: Any, title: str) -> None:
    """Marks the scores of random choice and of the best fixed policy."""
    axes.set_title(title, wrap=True)
    for score in (0, 1):
        axes.axhline(score, color=_GREY, linewidth=0.6, linestyle=":")


def _rows(table: pd.DataFrame, case: Case) -> pd.DataFrame:
    return table[table["task"] == case.label]


def _returns(report: Report, cases: list[Case], results: pd.DataFrame) -> None:
    report.heading("Returns")
    notes = [interval_note(seeds) for seeds in sorted(set(results["seeds"]) - {0})]
    report.text(
        "All agents play the same episodes, none of them used in training, and their actions are "
        f"sampled. {' '.join(notes)}"
    )
    agents = list(results["agent"].unique())
    caption = "Mean return with its 95% interval. An interval may be narrower than its dot."
    height, columns = 0.9 + 0.19 * len(agents), 4 if len(cases) % 3 else 3
    with report.panels("figure", caption, len(cases), columns, height, sharey=True) as panels:
        for axes, case in zip(panels, cases, strict=True):
            rows = _rows(results, case)
            trained = rows["trained_episodes"] > 0
            kinds = {"no training": rows[~trained], "trained beforehand": rows[trained]}
            for colour, (kind, own) in zip(COLOURS, kinds.items(), strict=False):
                if len(own):
                    places = [agents.index(name) for name in own["agent"]]
                    margins = own["ci_high"] - own["mean_return"]
                    style = {"fmt": "o", "markersize": 4, "color": colour, "label": kind}
                    axes.errorbar(own["mean_return"], places, xerr=margins, **style)
            axes.set(title=case.title, xlabel="return", ylim=(len(agents) - 0.5, -0.5))
            axes.set_yticks(range(len(agents)), agents)
            axes.grid(axis="y", linewidth=0.3)
    report.table(
        _by_agent(results, "score", cases),
        "Scores: 0 is random choice, and 1 is the best fixed policy, which plays one action "
        "throughout, or one mixture of two. A policy that adapts can pass 1. A blank is an agent "
        "that does not suit the task, or a task where no fixed policy clearly beats chance.",
    )


def _by_agent(table: pd.DataFrame, value: str, cases: list[Case]) -> pd.DataFrame:
    columns = {case.title: _rows(table, case).set_index("agent")[value] for case in cases}
    return pd.DataFrame(columns).reindex(table["agent"].unique()).rename_axis("agent").reset_index()


def _investment(report: Report, cases: list[Case], results: pd.DataFrame) -> None:
    report.heading("Investment in the landslide task")
    people = {}
    for case in cases:
        condition = TASK_CONDITIONS.get(case.id)
        if condition in LANDSLIDE_MEAN_RATIO and case.task == make_task(case.id):
            mean = LANDSLIDE_MEAN_RATIO[condition]
            people[case.label] = (mean, mean, f"people's mean, {condition}: {mean}")
    caption = (
        "Investment ratio by block of rounds. Dashed lines are people's means over all rounds, "
        "which Chaturvedi and Dutt (2021) give for the unchanged low and high conditions only. "
        "A model that was calibrated to those means is not tested by them."
    )
    blocks = results.assign(trace=results["trace"].map(_block_means))
    _traces(report, caption, cases, blocks, people, xlabel="block", ylabel="investment ratio")


def _block_means(trace: np.ndarray) -> np.ndarray:
    return np.array([block.mean(0) for block in np.array_split(trace, _BLOCKS) if block.size])


def _fraction_of_a(report: Report, cases: list[Case], results: pd.DataFrame) -> None:
    report.heading("Choices in the matching task")
    published, shares = {}, _by_agent(results, "first_action_share", cases)
    shares = shares.dropna(thresh=2)
    for case in cases:
        for schedule, (low, high, whose) in MATCHING_SHARE_OF_A.items():
            if case.task == make_task(case.id, schedule=schedule):
                published[case.label] = (low, high, f"published, {schedule}")
                span = f"{low:.2f}" if low == high else f"{low:.2f} to {high:.2f}"
                report.text(f"On {schedule}, the published share of A is {span}: {whose}.")
    if not published:
        report.text("The studies give no share of A for the schedules and settings used here.")
    caption = (
        "The fraction of A among the recent choices, by trial, as a mean over episodes. A wide "
        "band means that episodes differ, as when each settles on a button of its own."
    )
    _traces(report, caption, cases, results, published, xlabel="trial", ylabel="fraction of A")
    report.table(shares, "The share of A over whole episodes.")


def _traces(
    report: Report,
    caption: str,
    cases: list[Case],
    results: pd.DataFrame,
    published: dict[str, tuple[float, float, str]],
    **labels: str,
) -> None:
    """A panel for each agent, with a line for each case, beside that case's published figure."""
    colours = {case.label: COLOURS[i % len(COLOURS)] for i, case in enumerate(cases)}
    titles = {case.label: case.title for case in cases}
    by_agent = results[results["task"].isin(titles)].groupby("agent", sort=False)
    caption += " Bands hold the middle 80% of episodes."
    with report.panels("figure", caption, len(by_agent), 5, 1.9, sharey=True) as panels:
        for axes, (agent, rows) in zip(panels, by_agent, strict=True):
            for task, trace in zip(rows["task"], rows["trace"], strict=True):
                steps = np.arange(len(trace)) + 1
                axes.plot(steps, trace[:, 0], color=colours[task], label=titles[task])
                axes.fill_between(steps, *trace.T[1:], color=colours[task], alpha=0.1, lw=0)
            for task, (low, high, label) in published.items():
                for level in (low, high):
                    axes.axhline(level, color=colours[task], ls="--", linewidth=0.9, label=label)
            axes.set(title=agent, ylim=(-0.03, 1.03), xlabel=labels["xlabel"])
            axes.locator_params(axis="x", integer=True)
        for axes in panels[::5]:
            axes.set_ylabel(labels["ylabel"])


def _experience(report: Report, cases: list[Case], experience: pd.DataFrame) -> None:
    report.heading("Score against experience")
    report.text(
        "A person gets one episode. Each point of a line is a separate run, trained from scratch "
        "on that many episodes and then scored. The models are scored on the one episode in which "
        "they learn. A baseline also has the benefit of settings that were tuned on these tasks."
    )
    trained = experience[experience["trained_episodes"] > 0]
    colours = dict(zip(trained["agent"].unique(), COLOURS * len(trained), strict=False))
    caption = "Score by episodes of training, with 95% intervals."
    with report.panels("figure", caption, len(cases), 4 if len(cases) % 3 else 3) as panels:
        for axes, case in zip(panels, cases, strict=True):
            score_axes(axes, case.title)
            for agent, rows in _rows(trained, case).groupby("agent", sort=False):
                style = {"color": colours[agent], "label": agent}
                episodes = rows["trained_episodes"]
                axes.plot(episodes, rows["score"], marker="o", markersize=3, **style)
                band = rows["score_low"], rows["score_high"]
                axes.fill_between(episodes, *band, color=colours[agent], alpha=0.2, lw=0)
            models = _rows(experience, case).query("trained_episodes == 0")
            models = models[~models["agent"].isin(["random", "best-fixed"])].dropna()
            if len(models):
                style = {"color": _GREY, "marker": "_", "s": 120, "label": "cognitive models"}
                axes.scatter(np.ones(len(models)), models["score"], **style)
                name, score = models.nlargest(1, "score").iloc[0][["agent", "score"]]
                axes.annotate(name, (1, score), (8, 2), textcoords="offset points", color=_GREY)
            axes.set(xscale="log", xlabel="episodes", ylabel="score")
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_formatter("")


def _transfer(report: Report, cases: list[Case], transfer: pd.DataFrame) -> None:
    report.heading("Trained in one condition, tested in another")
    titles = {case.label: case.title for case in cases}
    rows = [
        {"agent": agent, "trained on": titles[str(source)]}
        | dict(zip(tested["task"].map(titles), tested["score"], strict=True))
        for (agent, source), tested in transfer.groupby(["agent", "trained_on"], sort=False)
    ]
    report.table(
        pd.DataFrame(rows, columns=["agent", "trained on", *titles.values()]),
        "Scores on the task of each column, where the spaces agree. transfer.csv has intervals.",
    )


def _details(
    report: Report, cases: list[Case], entries: Sequence[Entry], results: pd.DataFrame
) -> None:
    report.heading("Figures and parameters")
    report.text(
        'Calibrated parameters come with ils-gym. The command "ils replicate landslide" found '
        "them, on the tasks with their usual keywords."
    )
    for case in cases:
        own = [entry for entry in entries if entry.case is case]
        rows = _rows(results, case)
        table = rows[["agent"]].assign(
            mean_return=rows["mean_return"],
            interval=list(map("{:.3f} to {:.3f}".format, rows["ci_low"], rows["ci_high"])),
            score=rows["score"],
            score_interval=[
                "" if np.isnan(low) else f"{low:.3f} to {high:.3f}"
                for low, high in zip(rows["score_low"], rows["score_high"], strict=True)
            ],
            parameters=[settings_text(entry.shown) for entry in own],
            source=[_source(entry) for entry in own],
        )
        report.table(table, f"{case.label}, over {rows['episodes'].iloc[0]:,} episodes.")


def _source(entry: Entry) -> str:
    if entry.trained_episodes:
        return f"{entry.origin}; {entry.trained_episodes:,} episodes of training"
    return entry.origin if entry.shown else ""


def settings_text(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in settings.items()
    )
