"""Checks on what is to be fitted, which `ils fit` and `ils recover` share."""

from collections.abc import Mapping, Sequence
from typing import Any

from ils_agents import Context, model_names
from ils_agents.catalogue import ModelLike
from ils_experiments.inference.problem import Problem, pose
from ils_experiments.inference.soundness import require_sound
from ils_gym import InputError, Task
from ils_gym.checks import as_list, unknown

METHODS = ("ml", "hierarchical")
SMALLEST_GROUP = 5


def problems_for(
    task: Task,
    models: ModelLike | Sequence[ModelLike],
    fixed: Mapping[str, Any] | None,
    bounds: Mapping[str, Sequence[float]] | None,
) -> list[Problem]:
    if getattr(task, "continuous", False):
        raise InputError("Models choose among bins, and amounts are binned. Leave out continuous.")
    context = Context.of(task)
    listed = as_list(models)
    problems = pose(model_names(context) if listed == ["all"] else listed, context, fixed, bounds)
    for problem in problems:
        require_sound(problem, task)
    return problems


def check_method(method: str, group_sizes: Mapping[Any, int]) -> None:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    for group, size in group_sizes.items():
        if method == "hierarchical" and size < SMALLEST_GROUP:
            where, pool = (f" in {group!r}", ", --group none") if len(group_sizes) > 1 else ("", "")
            raise InputError(
                f"Too few people for a hierarchical fit: {size}{where}, where it needs "
                f"{SMALLEST_GROUP}. Use more people{pool} or --method ml."
            )


def length_keyword(task: Task) -> str:
    return "rounds" if hasattr(task, "rounds") else "trials"
