"""`ils replicate matching`: the study of Belogolova and Daitch."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ils_agents.zoo import AgentLike
from ils_experiments.data.dataset import Dataset
from ils_experiments.data.played import as_played
from ils_experiments.data.published import MATCHING_TASK
from ils_experiments.data.reading import read_dataset
from ils_experiments.data.reading.sources import Source
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, claim_folder
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_experiments.studies.matching import report, settling
from ils_experiments.studies.matching.tables import FILES, Study
from ils_gym import InputError, Task, make_task
from ils_gym.checks import MAX_COPIES, check_seed, check_whole

MAX_TRIALS = 5000


def replicate_matching(
    files: Source = (),
    *,
    runs: int = 4000,
    agents: Sequence[AgentLike] = (),
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[str] | None = None,
    include_unfinished: bool = False,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """Success rates of the eleven cases, as written and with the decay negated.

    The Result also has how people's choices in `files` correlate with each case, and where
    `agents`, by default every suitable model, settle on the published schedules.
    """
    check_whole("runs", runs, 1, MAX_COPIES)
    check_seed(seed)
    agents = settling.suitable(agents)
    reading: dict[str, Any] = {
        "task_settings": task_settings,
        "columns": columns,
        "actions": actions,
        "include_unfinished": include_unfinished,
    }
    with claim_folder(out, FILES, overwrite), parallel.workers(jobs, scheduler, out) as pool:
        if isinstance(files, list | tuple) and not files:
            task = make_task(MATCHING_TASK, **task_settings or {})
            check_whole("trials", task.horizon, 1, MAX_TRIALS)
            study = Study([(task, np.empty(0))], None, [], runs, agents, seed, pool)
        else:
            people = read_dataset(files, MATCHING_TASK, need=("action",), **reading)
            tasks, notes = _tasks_of(people)
            study = Study(tasks, people, notes, runs, agents, seed, pool)
        record = {"files": files, "runs": runs, "agents": agents, "seed": seed, **reading}
        contents = Contents(
            "The matching study of Belogolova and Daitch, rerun",
            run_record("replicate matching", record),
            study.tables(),
            lambda made: list(report.findings(study, made)),
            partial(report.evidence, study),
        )
        result = Result.of(contents)
        if out is not None:
            result.save(out, overwrite=True)
    return result


def _tasks_of(people: Dataset) -> tuple[list[tuple[Task, np.ndarray]], list[str]]:
    """Each task with the people who played it, commonest first; and what the report should say."""
    people.participants()  # refuses unclear ids before any work is done
    last = people.table.iloc[people.table["game_trial"].argmax()]
    if last["game_trial"] > MAX_TRIALS:
        raise InputError(
            f"{last['file']}, line {last['line']}: the limit is {MAX_TRIALS:,} trials."
        )
    played = as_played(people, need_scale=False)
    alike: dict[int, list[int]] = {}
    for row, task in enumerate(played.measured_by):
        alike.setdefault(id(task), []).append(row)
    tasks: Any = played.measured_by
    by_size = sorted(alike.values(), key=len, reverse=True)
    notes = people.notes + (played.task_sentences if any(played.tasks) else [])
    return [(tasks[rows[0]], np.array(rows)) for rows in by_size], notes
