"""Checks on what is to be fitted, which every command that takes models shares."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ils_agents import Context, Model, model_class, model_names
from ils_agents.catalogue import ModelLike
from ils_experiments.inference.problem import Problem
from ils_gym import InputError, Task
from ils_gym.checks import as_list, as_numbers, check_number, unknown

# What each method does, for a report's methods paragraph, and the works that it cites.
METHOD_WORDS = {
    "ml": "Each person's parameters were found by maximum likelihood within their bounds, from "
    "several starting points.",
    "hierarchical": "Each parameter was mapped from its bounds to the real line by the logit, "
    "where people were normal around their group's centre. Centres had normal priors (SD 1.5) "
    "around the model's defaults, and spreads half-normal priors (SD 1). The posterior was sampled "
    "by Markov chain Monte Carlo. A quantity counted as converged at a rank-normalised R-hat of at "
    "most 1.05, with bulk and tail effective sizes of at least 400 (Vehtari et al. 2021).",
}
METHOD_SOURCES = {
    "ml": [],
    "hierarchical": [
        "Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Rank-normalization, folding, and "
        "localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16."
    ],
}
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


def check_method(method: str, group_sizes: Mapping[Any, int]) -> None:
    if method not in METHOD_WORDS:
        raise unknown("method", method, METHOD_WORDS)
    for group, size in group_sizes.items():
        if method == "hierarchical" and size < SMALLEST_GROUP:
            where, pool = (f" in {group!r}", ", --group none") if len(group_sizes) > 1 else ("", "")
            raise InputError(
                f"Too few people for a hierarchical fit: {size}{where}, where it needs "
                f"{SMALLEST_GROUP}. Use more people{pool} or --method ml."
            )


def binned_context(task: Task) -> Context:
    if getattr(task, "continuous", False):
        raise InputError("Models choose among bins, and amounts are binned. Leave out continuous.")
    return Context.of(task)
