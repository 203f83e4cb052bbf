"""The evidence in a comparison's report."""

from collections import defaultdict
from typing import Any

import pandas as pd

from ils_agents.catalogue import MIMIC
from ils_experiments.evaluation import wording
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.wording import number
from ils_experiments.output.report import Report
from ils_experiments.output.result import Tables
from ils_experiments.workflows.compare import figures
from ils_experiments.workflows.compare.findings import missed
from ils_experiments.workflows.compare.lineup import MODEL
from ils_experiments.workflows.compare.tables import Comparison, Standing


def evidence(comparison: Comparison, report: Report, tables: Tables) -> None:
    cases, summary = list(comparison.by_case), tables["summary"]
    _likeness(report, comparison, summary)
    _earnings(report, comparison, summary)
    if "choices" in tables:
        _choices(report, cases, tables["choices"])
    _behaviour(report, comparison)
    if "experience" in tables:
        report.heading("Earnings against experience")
        report.text(
            "A person gets one episode, and so does a simulated person. Each point of a line is a "
            "baseline that was trained from scratch on that many episodes, and then scored. It "
            "also has the benefit of settings that were tuned on these tasks."
        )
        figures.experience(report, comparison, tables["experience"])
    if "transfer" in tables:
        report.heading("Trained in one condition, tested in another")
        report.table(
            _by_task(comparison, tables["transfer"], "optimum_share", "trained_on"),
            "Optimum shares on the task of each column, where the spaces agree.",
            keys=2,
        )
    _parameters(report, comparison)
    _methods(report, comparison, summary)


def _by_task(comparison: Comparison, table: pd.DataFrame, value: str, *keys: str) -> pd.DataFrame:
    """A column for each task, and a row for each agent, or for each agent and `keys`."""
    titles = {case.label: case.title for case in comparison.by_case}
    wide = table.dropna(subset=value).pivot(index=["agent", *keys], columns="task", values=value)
    wide = wide.filter(list(titles)).reset_index()
    in_order = wide.sort_values(
        "agent", key=lambda names: names.map(comparison.agents.index), kind="stable"
    )
    return in_order.rename(columns=titles).replace(titles)


def _likeness(report: Report, comparison: Comparison, summary: pd.DataFrame) -> None:
    known = {case: people for case, people in comparison.people.items() if people}
    if not known:
        return
    report.heading("Earnings and human-likeness")
    report.text(
        "An agent's distance from people is the gap between its mean and theirs on each behaviour "
        "measure, in standard deviations (SDs) between people, as a root mean square over the "
        "measures. At 0 the means agree, and at 1 the agent is about as far from the average "
        "person as a typical person is. With one measure, a small distance is weak evidence."
    )
    drawn = set(summary.dropna(subset=["human_distance", "optimum_share"])["task"])
    if drawn:
        figures.earnings_and_likeness(report, comparison, [c for c in known if c.label in drawn])
    sources = "; ".join(f"{people.who} for {case.title}" for case, people in known.items())
    report.table(_by_task(comparison, summary, "human_distance"), f"Distance from {sources}.")


def _earnings(report: Report, comparison: Comparison, summary: pd.DataFrame) -> None:
    cases = list(comparison.by_case)
    report.heading("Earnings")
    notes = [wording.interval_note(seeds) for seeds in sorted(set(summary["seeds"]) - {0})]
    report.text(
        "A simulated person starts each episode knowing nothing, and learns within that one "
        "episode. A baseline was trained over many episodes beforehand, and learns nothing while "
        f"it is scored. {' '.join(notes)}"
    )
    figures.returns(report, comparison)
    report.text(f"{wording.SCALES} An agent is also blank on a task that it does not suit.")
    for value, caption in (("optimum_share", "Optimum shares."), ("score", "Scores.")):
        if summary[value].notna().any():
            report.table(_by_task(comparison, summary, value), caption)
    for case in cases:
        report.text(f"On {case.title}, optimal is {comparison.optima[case].solution}.")


def _choices(report: Report, cases: list[Case], choices: pd.DataFrame) -> None:
    report.heading("Predicting people's choices")
    report.text(
        "Each agent lived through every person's trials, and gave a chance to each next choice. "
        "The loss (nll) is minus the log of the chance of what was chosen, in nats a choice, with "
        "its standard error over people: lower is better. Two numbers were fitted to everyone. A "
        "temperature above 1 flattens the agent's chances, and the lapse rate is a share of "
        "choices made at random. An agent that is always certain has no temperature."
    )
    if MIMIC in set(choices["agent"]):
        report.text("mimic was trained on the open data, so people from there are no test of it.")
    for case in cases:
        rows = choices[choices["task"] == case.label].sort_values("nll")
        if len(rows):
            people, count, chance = (
                rows[name].iloc[0] for name in ("people", "choices", "chance_nll")
            )
            report.table(
                rows[["agent", "nll", "nll_se", "temperature", "lapse_rate"]],
                f"{case.title}: {count:,} choices of {people:,} people. Guessing has {chance:.3f}.",
            )


def _behaviour(report: Report, comparison: Comparison) -> None:
    report.heading("Behaviour")
    alike = defaultdict(list)
    for case in comparison.by_case:
        alike[case.task.measures[0].name].append(case)
    for cases in alike.values():
        figures.by_block(report, comparison, cases)
        for case in cases:
            rows = [{"agent": s.entry.name, **s.means} for s in comparison.by_case[case]]
            if people := comparison.people[case]:
                theirs: Any = people.figures.to_dict()
                low, high, sd = theirs["low"], theirs["high"], theirs["sd"]
                ends = (
                    {"mean": low} if low == high else {"lowest group": low, "highest group": high}
                )
                rows += [{"agent": f"(people's {k})", **x} for k, x in (ends | {"SD": sd}).items()]
            titles = {measure.name: measure.title for measure in case.task.measures}
            meanings = " ".join(
                f"{m.title}: {wording.in_sentence(m.meaning)}" for m in case.task.measures
            )
            caption = f"Means over episodes of {case.title}. {meanings if case is cases[0] else ''}"
            report.table(pd.DataFrame(rows).rename(columns=titles), caption)


def _parameters(report: Report, comparison: Comparison) -> None:
    report.heading("Returns and parameters")
    for case, standings in comparison.by_case.items():
        rows = pd.DataFrame(map(comparison.row, standings))
        table = rows[["agent", "mean_return", "ci_low", "ci_high"]].assign(
            parameters=[wording.settings_text(standing.entry.shown) for standing in standings],
            source=list(map(_source, standings)),
        )
        episodes = rows["episodes"].iloc[0]
        report.table(table, f"{case.label}, over {episodes:,} episodes, with 95% intervals.")


def _source(standing: Standing) -> str:
    entry = standing.entry
    if entry.trained_episodes:
        return f"{entry.origin}; {entry.trained_episodes:,} episodes of training"
    if miss := missed(standing):
        return f"{entry.origin}, and missed it: {number(miss[0])} against {number(miss[1])}"
    return entry.origin or standing.done[0].solution.partition(". Unlike")[0]


def _methods(report: Report, comparison: Comparison, summary: pd.DataFrame) -> None:
    episodes = summary.groupby("task")["episodes"].first()
    played = [f"{episodes[case.label]:,} episodes of {case.label}" for case in comparison.by_case]
    text = (
        f"We compared {summary['agent'].nunique()} agents in ils-gym, on {', '.join(played)}. "
        "All agents met the same random events, which no training run had seen. "
        f"{wording.SAMPLING} Scores and optimum shares are ratios of mean differences from random "
        "choice, on paired episodes, with intervals by the delta method."
    )
    references = [people.reference for people in comparison.people.values() if people]
    if comparison.moved:
        text += " Baselines were trained with Stable-Baselines3 (Raffin et al. 2021)."
        references.append(wording.SB3)
    if who := dict.fromkeys(people.who for people in comparison.people.values() if people):
        text += (
            " Distance from people is the root mean square gap between an agent's behaviour "
            f"measures and their means, in their SDs, for {'; '.join(who)}."
        )
    entries = (standing.entry for standing in comparison.standings)
    sources = {getattr(entry.agent, "source", "") for entry in entries if entry.kind == MODEL}
    report.methods(text, [work for work in (*references, *sources) if work])
