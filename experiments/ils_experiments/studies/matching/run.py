"""`ils replicate matching`: the study of Belogolova and Daitch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ils_agents.zoo import AgentLike
from ils_experiments.data.published import MATCHING_SHARE_OF_A, MATCHING_TASK
from ils_experiments.data.reading import Trials, read_trials
from ils_experiments.data.reading.sources import Source
from ils_experiments.jobs import parallel
from ils_experiments.output import files as results
from ils_experiments.output.destinations import PathLike, check_folder
from ils_experiments.studies.landslide.calibration.data import simulated_note
from ils_experiments.studies.matching import cases, correlation, settling, verdicts
from ils_gym import InputError, make_task
from ils_gym.checks import MAX_COPIES, check_seed, check_whole

FILES = ("cases.csv", "fractions.csv", "claims.csv", "schedules.csv", "correlations.csv")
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
) -> pd.DataFrame:
    """Success rates of the eleven cases, as written and with the decay negated.

    The rest of the study goes to `out`: how people's choices in `files` correlate with each case,
    and where `agents`, by default every suitable model, settle on the published schedules.
    """
    check_folder(out, FILES, overwrite)
    check_whole("runs", runs, 1, MAX_COPIES)
    check_seed(seed)
    agents = settling.suitable(agents)
    reading: dict[str, Any] = {
        "task_settings": task_settings,
        "columns": columns,
        "actions": actions,
        "include_unfinished": include_unfinished,
    }
    people = None
    if not isinstance(files, list | tuple) or files:
        people = read_trials(files, MATCHING_TASK, need=("action",), **reading)
    task = make_task(MATCHING_TASK, **people.settings if people else task_settings or {})
    check_whole("trials", task.horizon, 1, MAX_TRIALS)
    if people:
        _check_length(people, task.horizon)

    with parallel.workers(jobs, scheduler, out) as pool:
        played = pool.map(cases.play, [(task, case, runs, seed) for case in cases.CASES], "Cases")
        successes = cases.success_table(played, runs)
        if out is None:
            return successes
        parts = [(schedule, agent, seed) for schedule in MATCHING_SHARE_OF_A for agent in agents]
        settled = pd.DataFrame(pool.map(settling.settle, parts, "Schedules"))
        kept = np.array([result.kept_actions for result in played])
        found = correlation.correlate(people, kept, seed, pool) if people else None
        claims = verdicts.judge(successes, correlation.summary(found.table) if found else None)

        from ils_experiments.studies.matching import report as page

        report = page.opening(claims, runs)
        page.add_cases(report, successes, played)
        if people and found:
            page.add_people(report, found, people.notes + simulated_note(people))
        page.add_settling(report, settled)
        made = {
            "cases.csv": successes,
            "fractions.csv": cases.fraction_table(played),
            "claims.csv": claims,
            "schedules.csv": settled,
            "correlations.csv": found.table if found else None,
        }
        record = {"files": files, "runs": runs, "agents": agents, "seed": seed, **reading}
        results.write_folder(out, made, report, results.run_record("replicate matching", record))
    return successes


def _check_length(people: Trials, trials: int) -> None:
    last = people.table.iloc[people.table["trial"].argmax()]
    if last["trial"] > trials:
        raise InputError(
            f"{last['file']}, line {last['line']}: trial {last['trial']} is past the task's "
            f"{trials}. Pass --task-set trials={last['trial']}, or the schedule that people played."
        )
