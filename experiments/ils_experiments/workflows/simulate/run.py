"""`ils simulate`: a table of an agent's trials."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ils_agents import zoo
from ils_experiments.data.dataset import SIMULATED_PREFIX
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.episodes import check_size, play_any
from ils_experiments.evaluation.scoring import Outcome
from ils_experiments.evaluation.wording import origin_of_people
from ils_experiments.output.destinations import PathLike, claim_file
from ils_experiments.output.files import run_record, write_table
from ils_experiments.output.result import Contents, Result
from ils_experiments.workflows.simulate import report
from ils_gym import condition_of
from ils_gym.checks import MAX_COPIES, check_seed, check_whole


def simulate(
    task: str,
    agent: zoo.AgentLike,
    n: int = 100,
    *,
    parameters: Mapping[str, Any] | None = None,
    population: bool = False,
    task_settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """One episode for each of `n` simulated participants, a row per trial.

    A parameter may be one value, or one per participant. With `population`, each participant's
    other parameters are drawn from the model's fit to real people. `out` is a CSV or Parquet file.
    """
    asked = dict(locals())
    with claim_file(out, overwrite):
        check_whole("n", n, 1, MAX_COPIES)
        check_seed(seed)
        case, found = Case.of(task, task_settings or {}), zoo.resolve(agent)
        check_size(n * case.task.horizon)
        keywords = {
            **(parameters or {}),
            **({"population": True, "seed": seed} if population else {}),
        }
        player = zoo.make(found, case.env(n), **keywords)
        steps = list(play_any(case.task, n, player, seed))
        outcome = Outcome.of(case.task, steps)
        # The ids say that nobody real played.
        ids = [f"{SIMULATED_PREFIX}{number:0{len(str(n))}}" for number in range(1, n + 1)]
        table = _trial_table(ids, steps, condition_of(case.id))
        if out is not None:
            write_table(table, out)

    def people() -> pd.DataFrame:
        values = getattr(player, "parameters", {}) if zoo.is_model_class(found) else {}
        return pd.DataFrame({"participant": ids, "return": outcome.returns, **values})

    played = report.Played(case, zoo.name_of(found), origin_of_people(player, population), outcome)
    return Result.of(
        Contents(
            f"Simulated trials: {played.agent} on {case.title}",
            run_record("simulate", asked),
            {"trials": table, "people": people},
            partial(report.findings, played),
            partial(report.evidence, played),
        )
    )


def _trial_table(
    ids: list[str], steps: list[dict[str, np.ndarray]], condition: str | None
) -> pd.DataFrame:
    """Empties `steps` as it goes, so that a large run is not held twice."""
    columns: dict[str, Any] = {
        "participant": pd.array(ids, dtype="str").repeat(len(steps)),
        "trial": np.tile(np.arange(1, len(steps) + 1), len(ids)),
    }
    for name in [name for name in steps[0] if name != "reward"]:
        columns[name] = np.array([step.pop(name) for step in steps]).T.ravel()
    if condition:
        columns["condition"] = condition
    return pd.DataFrame(columns, copy=False)
