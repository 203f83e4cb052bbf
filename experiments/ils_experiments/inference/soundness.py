"""Whether a model keeps the rules that playing and fitting rely on."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ils_agents import Context, Model, cohort
from ils_agents.catalogue import MODELS
from ils_agents.likelihood import Choices, log_probabilities
from ils_experiments.inference.free_play import as_choices
from ils_experiments.inference.problem import Problem
from ils_gym import InputError, Task
from ils_gym.user_code import describe

CueValues: TypeAlias = Mapping[str, np.ndarray]  # values that each cue can take

_PEOPLE, _CANDIDATES, _TRIALS = 13, 3, 40  # unequal, so that a swapped axis cannot go unnoticed
_MOST_CORNERS = 256


def check_thoroughly(problem: Problem, task: Task, cues: CueValues) -> list[str]:
    """The checks that a model passes. The first that it fails raises `InputError`."""
    every_corner = itertools.product(*problem.bounds.values())
    corners = np.array(list(itertools.islice(every_corner, _MOST_CORNERS)))
    passed = _essentials(problem, task, cues)
    _guarded(problem, _play, problem, task, cues, corners, task.horizon)
    return [*passed, "stays finite at the corners of its bounds"]


def require_sound(problem: Problem, task: Task | None, cues: CueValues) -> None:
    """A quick look at a user's model before a long job."""
    if problem.model not in MODELS.values():
        _essentials(problem, task, cues)


def uses_only_net(problem: Problem, cues: CueValues) -> bool:
    """Whether adding the same amount to every win and loss leaves the likelihood as it was."""
    choices, scale = _made_up(problem.context, cues, 2, _TRIALS), problem.context.outcome_scale
    loss = choices.win[::-1] * [0, 1]  # one person for models that refuse a net loss
    lower = replace(choices, loss=loss)
    return _alike(problem, lower, replace(choices, win=choices.win + scale, loss=loss + scale))


def uses_max_total(problem: Problem, cues: CueValues) -> bool:
    choices = _made_up(problem.context, cues, 2, _TRIALS)
    known, unknown = (
        replace(choices, context=replace(problem.context, max_total=most))
        for most in (_TRIALS * problem.context.outcome_scale, None)
    )
    return not _alike(problem, known, unknown)


def _alike(problem: Problem, one: Choices, other: Choices) -> bool:
    values = problem.values(np.random.default_rng(0).normal(size=(_CANDIDATES, 1, problem.size)))
    return bool(np.allclose(problem.nll(values, one), problem.nll(values, other)))


def _made_up(context: Context, cues: CueValues, people: int, trials: int) -> Choices:
    """Random choices, with wins that stay within the most that a game can pay."""
    rng, shape = np.random.default_rng(0), (trials, people)
    top = min(context.outcome_scale, (context.max_total or np.inf) / trials)
    action, win = rng.integers(context.n_actions, size=shape), top * rng.random(shape)
    shown = {name: rng.choice(cues[name], shape) for name in context.cues if name in cues}
    return Choices(action, win, np.zeros(shape), np.full(people, trials), cues=shown)


def _essentials(problem: Problem, task: Task | None, cues: CueValues) -> list[str]:
    points = np.random.default_rng(0).uniform(-2, 2, (_CANDIDATES, _PEOPLE, problem.size))
    values = problem.values(points)
    choices = _guarded(problem, _play, problem, task, cues, values[0], _TRIALS)
    _guarded(problem, _compare_batch_with_one, problem, values, choices)
    return [
        "plays, with finite logits of the right shape",
        "gives a likelihood for many people and candidates at once",
        "gives a person the same likelihood alone as among others",
    ]


def _guarded(problem: Problem, check: Any, *arguments: Any) -> Any:
    try:
        with np.errstate(all="ignore"):
            return check(*arguments)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The model {problem.model.name} failed. {describe(error)}") from error


def _play(
    problem: Problem, task: Task | None, cues: CueValues, values: np.ndarray, trials: int
) -> Choices:
    """Free play, or made-up trials where no task shows the model all that it will see."""
    model = problem.build(values, (len(values),))
    _check_state(model)
    if task and set(problem.context.cues) <= set(task.cues):
        return as_choices(task, itertools.islice(cohort.play(task, model, seed=0), trials))
    choices = _made_up(problem.context, cues, len(values), trials)
    if np.isnan(sum(log_probabilities(model, choices))).any():
        blank = [name for name, shown in choices.cues.items() if np.isnan(shown).any()]
        hint = f" The cue {blank[0]} is NaN for people who were not shown it." if blank else ""
        raise InputError(f"{model.name}: logits() returned NaN inside the bounds.{hint}")
    return choices


def _check_state(model: Model) -> None:
    first, zeros = model.initial_state(), np.zeros(model.batch)
    trial = model.trial(1, zeros.astype(int), zeros, zeros)
    second = model.update(model.initial_state(), trial)
    if not (isinstance(first, dict) and isinstance(second, dict) and set(first) == set(second)):
        raise InputError(
            f"{model.name}: initial_state() and update() must return dicts with the same keys."
        )
    if not isinstance(model.signals(first, trial), dict):
        raise InputError(f"{model.name}: signals() must return a dict.")


def _compare_batch_with_one(problem: Problem, values: np.ndarray, choices: Choices) -> None:
    among = sum(log_probabilities(problem.build(values, values.shape[:2]), choices))
    alone = [
        sum(log_probabilities(problem.build(own[None, None], (1, 1)), choices.of(np.array([who]))))
        for who, own in enumerate(values[0])
    ]
    if np.isnan(among).any():
        raise InputError(f"{problem.model.name}: logits() returned NaN inside the bounds.")
    if not np.allclose(np.asarray(among)[0], np.array(alone).ravel()):
        raise InputError(
            f"{problem.model.name}: a person's likelihood changes with who else is in the batch. "
            "Sum and take maxima over actions only, with axis=0, and draw no random numbers."
        )
