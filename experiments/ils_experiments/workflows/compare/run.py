"""`ils compare`: agents on the same episodes, beside the optimum and beside people."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ils_agents import zoo
from ils_experiments.data.dataset import Dataset, Setup
from ils_experiments.data.published import DEFAULT_COMPARISON
from ils_experiments.data.reading import Source, read_dataset
from ils_experiments.evaluation import people as humans
from ils_experiments.evaluation.cases import Case, TaskLike, cases_of
from ils_experiments.evaluation.demonstrations import Replay, unit_of
from ils_experiments.evaluation.scoring import MAX_SEEDS, REFERENCES, Exam
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, claim_folder
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_experiments.workflows.compare import findings
from ils_experiments.workflows.compare.lineup import REFERENCE, Entry, lineup
from ils_experiments.workflows.compare.runs import Run, examine, seeded, shortened
from ils_experiments.workflows.compare.tables import Comparison
from ils_gym import InputError
from ils_gym.checks import as_list, check_flag, check_whole

FILES = ("summary.csv", "measures.csv", "choices.csv", "experience.csv", "transfer.csv")


def compare(
    tasks: Sequence[TaskLike] | str = (),
    agents: Sequence[zoo.AgentLike] | Mapping[str, zoo.AgentLike] | zoo.AgentLike = (),
    *,
    parameters: Mapping[str, Mapping[str, Any]] | None = None,
    population: bool = False,
    task_settings: Mapping[str, Any] | None = None,
    people: Source | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[str] | None = None,
    include_unfinished: bool = False,
    episodes: int | None = None,
    seeds: int = 1,
    experience: bool = True,
    seed: int = 0,
    jobs: int = 1,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """A row for each task and each agent that suits it: what it earns, and how human it looks.

    A task is an id, or an (id, keywords) pair. `agents` may be a dict that names them, and
    `parameters` holds each one's keywords under its name. `people` are trials to measure agents
    against, in place of the known figures, and to score their choices under each agent. Baselines
    are trained `seeds` times. The table "experience" trains them afresh on 1, 4, 16, ... episodes.
    """
    asked = dict(locals())
    with claim_folder(out, FILES, overwrite), parallel.workers(jobs) as pool:
        check_whole("seeds", seeds, 1, MAX_SEEDS)
        check_flag("experience", experience)
        check_flag("population", population)
        cases = cases_of(as_list(tasks) or DEFAULT_COMPARISON, task_settings or {})
        exams = {case: Exam.of(case, episodes, seed) for case in cases}
        varied = {"population": True, "seed": seed} if population else {}
        entries = lineup(cases, agents, parameters or {}, varied)
        cases = [case for case in cases if any(entry.case is case for entry in entries)]

        played: dict[Case, Dataset] = {}
        if people is not None:
            reading = {
                "columns": columns,
                "actions": actions,
                "include_unfinished": include_unfinished,
            }
            played = _people_by_case(people, cases, reading)
        known = {
            case: humans.in_file(played[case]) if case in played else humans.known_for(case.task)
            for case in cases
        }
        replays = {case: _replay(played[case], case) for case in played if case.task.n_actions}

        training_seeds, runs = range(seed, seed + seeds), []
        for entry in entries:
            others = [case for case in cases if entry.is_trained_here and _alike(entry.case, case)]
            own = [exams[case] for case in dict.fromkeys([entry.case, *others])]
            runs += seeded(Run(entry, own, replays.get(entry.case)), training_seeds)
        listed = {(entry.case, entry.name) for entry in entries}
        runs += [
            Run(Entry(case, name, name, REFERENCE), [exams[case]])
            for case in cases
            for name in REFERENCES
            if (case, name) not in listed
        ]
        comparison = Comparison.of(
            entries, runs, examine(runs, pool, "Training and playing"), known
        )

        def with_less_training() -> pd.DataFrame:
            briefs = [Run(brief, [exams[brief.case]]) for e in entries for brief in shortened(e)]
            runs = [each for run in briefs for each in seeded(run, training_seeds)]
            return comparison.experience(runs, examine(runs, pool, "Training on fewer episodes"))

        trains = any(entry.is_trained_here for entry in entries)
        tables: dict[str, Any] = {
            "summary": comparison.summary(),
            "measures": comparison.measures,
            "choices": comparison.choices if replays else None,
            "experience": with_less_training if experience and trains else None,
            "transfer": comparison.transfer if any(len(run.exams) > 1 for run in runs) else None,
        }
        result = Result.of(
            Contents(
                "Agents beside the optimum and beside people",
                run_record("compare", asked),
                tables,
                partial(findings.sentences, comparison),
                partial(_evidence, comparison),
            )
        )
        if out is not None:
            result.save(out, overwrite=True)
    return result


def _evidence(comparison: Comparison, *page: Any) -> None:
    from ils_experiments.workflows.compare.report import evidence  # imports Matplotlib

    evidence(comparison, *page)


def _alike(one: Case, other: Case) -> bool:
    """Whether a policy for one can play the other."""
    spaces = [(case.task.observation_space(), case.task.action_space()) for case in (one, other)]
    return spaces[0] == spaces[1]


def _people_by_case(
    source: Source, cases: list[Case], reading: dict[str, Any]
) -> dict[Case, Dataset]:
    """Each case gets those who played it. A lone case gets everyone, unless the file objects."""
    refusal = InputError(
        "The file of people does not say that they played any of these tasks, with these "
        "settings. Name theirs with one --task, or give the file a column called task."
    )
    if len(cases) == 1:
        try:
            dataset = read_dataset(source, cases[0].id, task_settings=cases[0].settings, **reading)
            return {cases[0]: humans.first_trials(dataset, cases[0].task.horizon)}
        except InputError as error:  # it may hold several conditions
            refusal = error
    found = {}
    try:
        dataset = read_dataset(source, **reading)
    except InputError as error:
        raise (refusal if len(cases) == 1 else error) from None
    for case in cases:
        if rows := [setup.rows for setup in dataset.setups() if _played(setup, case)]:
            found[case] = humans.first_trials(dataset.select(np.hstack(rows)), case.task.horizon)
    if not found:
        raise refusal
    return found


def _played(setup: Setup, case: Case) -> bool:
    keywords = case.task.keywords
    return setup.task_id == case.id and all(keywords.get(k) == x for k, x in setup.settings.items())


def _replay(dataset: Dataset, case: Case) -> Replay:
    replay = Replay.of(
        dataset, case.task, np.arange(len(dataset.table)), unit_of(dataset, case.task)
    )
    return replace(replay, person=dataset.participants()[replay.person])
