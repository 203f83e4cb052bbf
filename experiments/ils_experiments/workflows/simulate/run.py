"""`ils simulate`: a table of an agent's trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import ils_agents
from ils_agents.zoo import AgentLike
from ils_experiments.data.published import TASK_CONDITIONS
from ils_experiments.evaluation import episodes
from ils_experiments.evaluation.episodes import check_size
from ils_experiments.output.destinations import PathLike, check_file
from ils_experiments.output.files import write_table
from ils_gym import make_task, task_id
from ils_gym.checks import MAX_COPIES, check_seed, check_whole


def simulate(
    task: str,
    agent: AgentLike,
    n: int = 100,
    *,
    parameters: Mapping[str, Any] | None = None,
    task_settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """One episode for each of `n` simulated participants, a row per trial.

    A parameter may be one value, or one per participant.
    """
    check_file(out, overwrite)
    check_whole("n", n, 1, MAX_COPIES)
    check_seed(seed)
    trials = make_task(task, **task_settings or {}).horizon
    check_size(n * trials)
    env = episodes.make_copies(task, n, task_settings)
    steps = list(episodes.play(env, ils_agents.make(agent, env, **parameters or {}), seed))

    # The ids say that nobody real played.
    ids = pd.array([f"sim-{number:0{len(str(n))}}" for number in range(1, n + 1)], dtype="str")
    columns: dict[str, Any] = {
        "participant": ids.repeat(trials),
        "trial": np.tile(np.arange(1, trials + 1), n),
    }
    for name in [name for name in steps[0] if name != "reward"]:
        columns[name] = np.array([step.pop(name) for step in steps]).T.ravel()
    if condition := TASK_CONDITIONS.get(task_id(task)):
        columns["condition"] = condition
    table = pd.DataFrame(columns, copy=False)
    if out is not None:
        write_table(table, out)
    return table
