"""Whether a model keeps the rules that playing and fitting rely on."""

import itertools
from typing import Any

import numpy as np

from ils_agents import Model, cohort
from ils_agents.catalogue import MODELS
from ils_agents.likelihood import Choices, log_probabilities
from ils_agents.user_models import describe
from ils_experiments.inference.problem import Problem
from ils_gym import InputError, Task

_PEOPLE, _CANDIDATES, _TRIALS = 13, 3, 40  # unequal, so that a swapped axis cannot go unnoticed
_MOST_CORNERS = 256


def check_thoroughly(problem: Problem, task: Task) -> list[str]:
    """The checks that a model passes. The first that it fails raises `InputError`."""
    every_corner = itertools.product(*problem.bounds.values())
    corners = np.array(list(itertools.islice(every_corner, _MOST_CORNERS)))
    passed = _essentials(problem, task)
    _guarded(problem, _play, problem, task, corners, task.horizon)
    return [*passed, "stays finite at the corners of its bounds"]


def require_sound(problem: Problem, task: Task) -> None:
    """A quick look at a user's model before a long job."""
    if problem.model not in MODELS.values():
        _essentials(problem, task)


def uses_only_net(problem: Problem) -> bool:
    """Whether adding the same amount to every win and loss leaves the likelihood as it was."""
    rng, scale = np.random.default_rng(0), problem.context.outcome_scale
    action = rng.integers(problem.context.n_actions, size=(_TRIALS, 2))
    win, loss = scale * rng.integers(4, size=(2, _TRIALS, 2)).astype(float)
    loss[:, 0] = 0  # one person for models that refuse a net loss
    values = problem.values(rng.normal(size=(_CANDIDATES, 1, problem.size)))
    nll = [
        problem.nll(values, Choices(action, win + extra, loss + extra, np.full(2, _TRIALS)))
        for extra in (0, scale)
    ]
    return bool(np.allclose(nll[0], nll[1]))


def _essentials(problem: Problem, task: Task) -> list[str]:
    points = np.random.default_rng(0).uniform(-2, 2, (_CANDIDATES, _PEOPLE, problem.size))
    values = problem.values(points)
    choices = _guarded(problem, _play, problem, task, values[0], _TRIALS)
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


def _play(problem: Problem, task: Task, values: np.ndarray, trials: int) -> Choices:
    model = problem.build(values, (len(values),))
    _check_state(model)
    steps = list(itertools.islice(cohort.play(task, model, seed=0), trials))
    action, win, loss = (np.array([step[k] for step in steps]) for k in ("action", "win", "loss"))
    return Choices(action, win, loss, np.full(len(values), len(steps)))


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
