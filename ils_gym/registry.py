"""Task ids, and the rules behind them."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from ils_gym.checks import unknown
from ils_gym.task import Task

_ENTRY_POINT = "ils_gym.env:TaskEnv"

# The ids that a trial table may name by a label in its `condition` column.
CONDITIONS: dict[str, str] = {}


def register(id: str, rules: str, **keywords: Any) -> None:
    """Register the `Task` at "module:Class" as a single and a vector env."""
    gym.register(
        id,
        entry_point=_ENTRY_POINT,
        vector_entry_point="ils_gym.vector:TaskVectorEnv",
        kwargs={"rules": rules, **keywords},
        # The env makes these checks itself, at a fraction of the wrappers' cost.
        order_enforce=False,
        disable_env_checker=True,
    )


def task_ids() -> list[str]:
    return [id for id, spec in gym.registry.items() if spec.entry_point == _ENTRY_POINT]


def task_id(name: str) -> str:
    """The registered id that `name` spells, in any letter case and with or without `ils_gym:`."""
    for id in task_ids():
        if id.lower() == str(name).lower().removeprefix("ils_gym:"):
            return id
    raise unknown("task", name, task_ids())


def condition_of(id: str) -> str | None:
    """The label of a registered id in CONDITIONS, if it has one."""
    return next((label for label, known in CONDITIONS.items() if known == id), None)


def make_task(id: str, /, **keywords: Any) -> Task:
    """A registered task's rules, with no env around them."""
    registered = dict(gym.spec(task_id(id)).kwargs)
    return load_rules(registered.pop("rules"), registered | keywords)


def load_rules(rules: str, keywords: dict[str, Any]) -> Task:
    task_type: Any = load_env_creator(rules)
    task: Task = task_type.create(**keywords)
    return task
