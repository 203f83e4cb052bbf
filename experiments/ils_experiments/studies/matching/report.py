"""The report of `ils replicate matching`."""

from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.published import MATCHING_CASES, MATCHING_SHARE_OF_A, MATCHING_TASK
from ils_experiments.output.figures import COLOURS
from ils_experiments.output.report import Report
from ils_experiments.studies.matching import correlation, settling
from ils_experiments.studies.matching.cases import CASES, KEPT_RUNS, VARIANTS, Case, Runs
from ils_gym import make_task

_DRAWN_RUNS = 6
_NAMED_PEOPLE = 40


def opening(claims: pd.DataFrame, runs: int) -> Report:
    report = Report("The matching study of Belogolova and Daitch, rerun")
    report.table(claims, "The study's claims. Each verdict is computed from this run.")
    report.text(
        "The study's reward functions and its people's choices are not public, so every verdict "
        f"holds for this run's schedule only. Each case was simulated {runs:,} times. As written, "
        "the newest rewards weigh most. With the decay negated, the oldest do."
    )
    return report


def _title(case: Case) -> str:
    return f"{case.case}: |d| {abs(case.decay):g}, risk {case[3]:g}, weight {case[4]:g}"


def add_cases(report: Report, table: pd.DataFrame, played: list[Runs]) -> None:
    report.heading("Success in the eleven cases")
    caption = "Share of runs that end with A's fraction at most 0.1 or at least 0.9, with 95% CIs."
    with report.panels("figure", caption) as (axes,):
        for shift, (variant, rows) in zip((-0.2, 0.2), table.groupby("variant"), strict=True):
            rate = rows["success_rate"]
            errors = np.abs([rate - rows["ci_low"], rows["ci_high"] - rate])
            axes.bar(np.arange(len(rows)) + shift, rate, 0.4, yerr=errors, label=variant)
        axes.set_xticks(range(len(MATCHING_CASES)), MATCHING_CASES)
        axes.set(xlabel="case", ylabel="success rate")
    report.table(table)

    report.heading("The fraction of A by trial")
    for variant in VARIANTS:
        shown = [pair for pair in zip(CASES, played, strict=True) if pair[0].variant == variant]
        caption = (
            f"{variant.capitalize()}. The model has no favourite button, so the mean stays near "
            "0.5 even where every run goes to an extreme."
        )
        with report.panels("figure", caption, len(shown), 4, 1.8, sharey=True) as panels:
            for axes, (case, runs) in zip(panels, shown, strict=True):
                trials, mean = runs.fractions["trial"], runs.fractions["mean_fraction_a"]
                single = runs.kept_fractions[:_DRAWN_RUNS].T
                axes.plot(trials, single, color=COLOURS[0], lw=0.7, alpha=0.7, label="single runs")
                axes.plot(trials, mean, color=COLOURS[1], label="mean of all runs")
                axes.set(title=_title(case), ylim=(-0.03, 1.03), xlabel="trial")
            for axes in panels[::4]:
                axes.set_ylabel("fraction of A")


def add_people(report: Report, found: correlation.Correlations, notes: list[str]) -> None:
    report.heading("Your data beside the cases")
    report.text(" ".join(notes))
    report.text(
        f"Choices are coded ±1. Each person is cross-correlated with up to {KEPT_RUNS} runs of "
        "each case, and the size of the correlation is averaged over runs. The peak is its largest "
        f"value over all lags. The baseline is the mean peak of {correlation.SHUFFLES} shuffles of "
        "the person's choices, which keep how often they chose A and destroy the order. A peak no "
        "higher than the baseline reflects that preference and chance alone."
    )
    caption = "Mean peak over people. The 95% intervals are for comparing one case with another."
    report.table(correlation.summary(found.table), caption)

    count = len(MATCHING_CASES)
    caption = "Size of the cross-correlation by lag, averaged over people."
    with report.panels("figure", caption, count, 4, 1.8, sharey=True) as panels:
        for index, case in enumerate(CASES):
            axes, colour = panels[index % count], COLOURS[index // count]
            real, shuffled = found.by_lag[:, index]
            axes.plot(found.lags, real, color=colour, lw=1, label=case.variant)
            axes.plot(found.lags, shuffled, ":", color=colour, label=f"{case.variant}, shuffled")
            axes.set(title=_title(case), xlabel="lag")

    real, shuffled = found.table[["peak", "shuffled"]].to_numpy().T.reshape(2, -1, len(CASES))
    ids, limit = found.table["participant"][:: len(CASES)], np.abs(real - shuffled).max()
    views = {
        "peak": (real, "viridis", (0, real.max())),
        "peak above the baseline": (real - shuffled, "RdBu_r", (-limit, limit)),
    }
    caption = "Each person and case. Left of the line: as written. Right: decay negated."
    height = 2 + 0.13 * min(len(ids), _NAMED_PEOPLE)
    with report.panels("figure", caption, 2, height=height, sharey=True) as panels:
        for axes, (title, (values, colours, limits)) in zip(panels, views.items(), strict=True):
            axes.figure.colorbar(axes.imshow(values, colours, aspect="auto", clim=limits))
            axes.axvline(count - 0.5, color="black")
            axes.set_xticks(range(len(CASES)), [case.case for case in CASES], rotation=90)
            axes.set_title(title)
        if len(ids) <= _NAMED_PEOPLE:
            panels[0].set_yticks(range(len(ids)), ids.str[:24])
        panels[0].set_ylabel("person")


def add_settling(report: Report, table: pd.DataFrame) -> None:
    report.heading("Where agents settle on three published schedules")
    report.text(
        f"Each agent plays {settling.PLAYERS} times with its default parameters, which were not "
        "tuned to these figures. Its settled share of A is that of the last fifth of the trials. "
        "The optimum is the steady share that pays most. The published figures are: "
        + "; ".join(f"for {name}, {row[2]}" for name, row in MATCHING_SHARE_OF_A.items())
        + "."
    )
    count = len(MATCHING_SHARE_OF_A)
    caption = "The schedules, and the mean settled share with the middle 80% of players."
    with report.panels("figure", caption, 2 * count, count, sharex=True, sharey="row") as panels:
        for index, (schedule, rows) in enumerate(table.groupby("schedule", sort=False)):
            above, below = panels[index::count]
            task: Any = make_task(MATCHING_TASK, schedule=schedule)
            rewards = task.rewards_at(settling.SHARES).T
            above.plot(settling.SHARES, rewards, label=["reward for A", "reward for B"])
            above.plot(settling.SHARES, settling.steady_rewards(task), label="mean reward")
            above.set_title(schedule)
            below.hlines(rows["agent"], rows["settled_p10"], rows["settled_p90"], COLOURS[7], lw=1)
            below.plot(rows["settled_share"], rows["agent"], "o", color=COLOURS[7])
            below.set_xlabel("share of A")
            first = rows.iloc[0]
            published = first["published_low"], first["published_high"]
            for axes in (above, below):
                axes.axvspan(*published, color=COLOURS[10], alpha=0.5, lw=2, label="published")
                axes.axvline(first["optimum"], color="black", ls="--", lw=1, label="optimum")
    report.table(table)
