"""`ils compare`: cognitive models and trained baselines, side by side on the same episodes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import ils_agents
from ils_agents.baselines.settings import settings_for
from ils_agents.zoo import AgentLike
from ils_experiments.data.published import LANDSLIDE_TASKS
from ils_experiments.evaluation.cases import Case, TaskLike, cases_of
from ils_experiments.evaluation.scoring import MAX_SEEDS, Exam, Outcome, Scale
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, check_folder
from ils_experiments.output.files import run_record, write_folder
from ils_experiments.workflows.compare.lineup import Entry, lineup
from ils_gym import InputError
from ils_gym.checks import as_list, check_flag, check_whole

DEFAULT_TASKS = (*LANDSLIDE_TASKS.values(), "ILS/Matching-v0")
FILES = ("summary.csv", "experience.csv", "transfer.csv")
SUMMARY = [
    *("task", "agent", "mean_return", "ci_low", "ci_high", "score", "score_low", "score_high"),
    *("episodes", "seeds", "trained_episodes"),
]


@dataclass(frozen=True)
class _Run:
    """One agent, made once, and the exams that it takes."""

    entry: Entry
    agent: AgentLike
    keywords: dict[str, Any]
    exams: list[Exam]
    trained_episodes: int
    cut_short: bool = False  # trained on fewer episodes than usual, to show the worth of experience


def compare(
    tasks: Sequence[TaskLike] | str = (),
    agents: Sequence[AgentLike] | AgentLike = (),
    *,
    parameters: Mapping[str, Mapping[str, Any]] | None = None,
    task_settings: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    seeds: int = 1,
    experience: bool = True,
    seed: int = 0,
    jobs: int = 1,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """A row for each task and each agent that suits it: its mean return and its score.

    A task is an id, or an (id, keywords) pair. `parameters` holds each agent's keywords under its
    name. Baselines are trained `seeds` times. With `experience`, they are also trained afresh on
    1, 4, 16, ... episodes, for the report and experience.csv.
    """
    asked = dict(locals())
    check_folder(out, FILES, overwrite)
    check_whole("seeds", seeds, 1, MAX_SEEDS)
    check_flag("experience", experience)
    cases = cases_of(as_list(tasks) or DEFAULT_TASKS, task_settings or {})
    exams = {case.label: Exam.of(case, episodes, seed) for case in cases}
    entries = lineup(cases, as_list(agents) or ["default"], parameters or {})
    cases = [case for case in cases if any(entry.case is case for entry in entries)]
    exams = {case.label: exams[case.label] for case in cases}

    # Experience and transfer show only in the files, so without `out` they are not worked out.
    runs: list[_Run] = []
    for entry in entries:
        own = exams[entry.case.label]
        others = [e for e in exams.values() if out and e is not own and _alike(e.case, own.case)]
        runs += _runs(entry, own, others, range(seed, seed + seeds), experience and bool(out))
    runs.sort(key=lambda run: -run.trained_episodes * run.entry.case.task.horizon)  # longest first
    with parallel.workers(jobs) as pool:
        outcomes = pool.map(_examine, [(run,) for run in runs], "Training and playing")
        scales = pool.map(Exam.scale, [(exam,) for exam in exams.values()], "Scoring")
    table = _tabulate(entries, runs, outcomes, dict(zip(exams, scales, strict=True)))

    at_home, in_full = table["task"] == table["trained_on"], ~table["cut_short"]
    results = table[at_home & in_full]
    by_task = [results.loc[results["task"] == label, SUMMARY] for label in exams]
    summary = pd.concat(by_task, ignore_index=True)
    if out is not None:
        from ils_experiments.workflows.compare.report import comparison_report

        trained = table["agent"].isin([e.name for e in entries if e.is_trained_here])
        curves = table.loc[at_home, SUMMARY] if experience and trained.any() else None
        moved = table.loc[trained & in_full, ["trained_on", *SUMMARY]]
        transfer = None if at_home.all() else moved
        report = comparison_report(cases, entries, results, curves, transfer)
        tables = dict(zip(FILES, (summary, curves, transfer), strict=True))
        write_folder(out, tables, report, run_record("compare", asked))
    return summary


def _alike(one: Case, other: Case) -> bool:
    """Whether a policy for one can play the other."""
    spaces = [(case.task.observation_space(), case.task.action_space()) for case in (one, other)]
    return spaces[0] == spaces[1]


def _runs(
    entry: Entry, own: Exam, others: list[Exam], seeds: range, experience: bool
) -> Iterator[_Run]:
    if not entry.is_trained_here:
        for agent in entry.saved or [entry.agent]:
            yield _Run(entry, agent, entry.keywords, [own], entry.trained_episodes)
        return
    task = entry.case.task
    for seed in seeds:
        keywords = entry.keywords | {"seed": seed}
        yield _Run(entry, entry.agent, keywords, [own, *others], entry.trained_episodes)
        budget = 1
        while experience and 4 * budget <= entry.trained_episodes:
            shorter = {"total_timesteps": budget * task.horizon}
            # A budget is too small if it cannot fill one rollout of the size that the user set.
            with suppress(InputError):
                settings_for(entry.name, task, entry.keywords | shorter)
                yield _Run(entry, entry.agent, keywords | shorter, [own], budget, cut_short=True)
            budget *= 4


def _examine(run: _Run) -> list[Outcome]:
    # A cognitive agent is made for its number of copies. A policy plays any number.
    agent = ils_agents.make(run.agent, run.exams[0].env(), **run.keywords)
    return [exam.take(agent) for exam in run.exams]


def _tabulate(
    entries: list[Entry], runs: list[_Run], outcomes: list[list[Outcome]], scales: dict[str, Scale]
) -> pd.DataFrame:
    """A row for each agent, amount of training and exam, over all of its training seeds."""
    rows = []
    for entry in entries:
        by_seed = defaultdict(list)
        for run, own in reversed(list(zip(runs, outcomes, strict=True))):
            if run.entry is entry:
                for exam, outcome in zip(run.exams, own, strict=True):
                    by_seed[exam.case.label, run.trained_episodes, run.cut_short].append(outcome)
        for (task, trained_episodes, cut_short), seeds in by_seed.items():
            returns, traces, shares = zip(*seeds, strict=True)
            rows.append(
                {"task": task, "agent": entry.name, "trained_on": entry.case.label}
                | scales[task].summarise(returns)
                | {"episodes": len(returns[0]), "seeds": len(seeds) if trained_episodes else 0}
                | {"trained_episodes": trained_episodes, "cut_short": cut_short}
                | {"trace": np.mean(traces, axis=0), "first_action_share": np.mean(shares)}
            )
    return pd.DataFrame(rows)
