"""Checks on what is to be fitted, which every command that takes models shares."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ils_agents import Context, Model, model_class, model_names
from ils_agents.catalogue import ModelLike
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.soundness import require_sound
from ils_gym import InputError, Task
from ils_gym.checks import as_list, as_numbers, check_number, unknown

METHODS = ("ml", "hierarchical")
SMALLEST_GROUP = 5


def model_classes(
    models: ModelLike | Sequence[ModelLike], context: Context, columns: Collection[str] = ()
) -> list[type[Model]]:
    """Each model in a user's list, once. "all" stands for the zoo's models that suit the task.

    `columns` are those of the results table, which no parameter may be named after.
    """
    listed: list[ModelLike] = []
    for given in as_list(models):
        listed += model_names(context) if given == "all" else [given]
    if not listed:
        raise InputError("Name one or more models.")
    found: dict[str, type[Model]] = {}
    for given in dict.fromkeys(listed):
        model = model_class(given, context)
        if found.setdefault(model.name, model) is not model:
            raise InputError(f"Two models are named {model.name}. Rename one of them.")
        if taken := [name for name in model.parameters if name in columns]:
            raise InputError(f"{model.name}: {taken[0]} names a result. Rename that parameter.")
    return list(found.values())


def pose(
    models: ModelLike | Sequence[ModelLike],
    context: Context,
    fixed: Mapping[str, Any] | None = None,
    bounds: Mapping[str, Sequence[float]] | None = None,
    columns: Collection[str] = (),
) -> list[Problem]:
    """A problem per model. `fixed` and `bounds` apply to every model with such a parameter."""
    fixed, bounds = dict(fixed or {}), dict(bounds or {})
    classes = model_classes(models, context, columns)
    known = dict.fromkeys(name for model in classes for name in model.parameters)
    for name in (*fixed, *bounds):
        if name not in known:
            raise unknown("parameter", name, known)
    for name, pair in bounds.items():
        limits = as_numbers(f"A bound of {name}", pair, -1e18, 1e18)
        if len(limits) != 2 or limits[0] > limits[1]:
            raise InputError(f"The bounds of {name} must be LOW:HIGH, in that order, not {pair}.")
        if limits[0] == limits[1]:
            fixed.setdefault(name, limits[0])

    problems = []
    for model in classes:
        free, pinned = {}, {}
        for name, parameter in model.parameters.items():
            low, high = map(float, bounds.get(name, (parameter.low, parameter.high)))
            if name in fixed:
                check_number(f"{name} of {model.name}", fixed[name], low, high)
                pinned[name] = float(fixed[name])
            else:
                free[name] = (low, high)
        problems.append(Problem(model, context, free, pinned))
    return problems


def problems_for(
    task: Task,
    models: ModelLike | Sequence[ModelLike],
    fixed: Mapping[str, Any] | None,
    bounds: Mapping[str, Sequence[float]] | None,
) -> list[Problem]:
    if getattr(task, "continuous", False):
        raise InputError("Models choose among bins, and amounts are binned. Leave out continuous.")
    problems = pose(models, Context.of(task), fixed, bounds)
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
