"""Each person's best parameters: screen many points, then polish the best that lie apart.

People whose starts end in different minima or at a bound get further rounds of the same.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ils_agents.likelihood import Choices
from ils_experiments.inference.minimise import Minima, best_apart, minimise
from ils_experiments.inference.problem import IMPOSSIBLE, Problem

_SPREAD = 1.6  # pushes the screen towards the bounds, where many people's best fits lie
_APART = 1.8  # the least distance between two starts, as a root mean square over parameters
_SAME = 0.01  # values of the nll this close count as one minimum
_MOST_ROUNDS = 24


class _Effort(NamedTuple):
    points: int  # to screen in each round
    starts: int  # to polish
    rounds: int  # in a row with no gain, before the search stops for the most doubtful person
    patience: int  # in those rounds: see `minimise`


def _effort(problem: Problem) -> _Effort:
    """Larger models have many more minima."""
    if problem.size <= 4:
        # A subclass may have changed the equations, so it does not inherit this promise.
        return _Effort(512, 8, 1 if vars(problem.model).get("few_minima") else 3, 50)
    return _Effort(1024, 32, 2, 200) if problem.size == 5 else _Effort(1024, 32, 6, 1000)


def screen_for(problem: Problem, seed: int) -> np.ndarray:
    shares = sobol(problem.size, _effort(problem).points, seed)
    return np.asarray(np.clip(_SPREAD * problem.points(shares), -problem.limit, problem.limit))


def sobol(dimensions: int, count: int, seed: int) -> np.ndarray:
    """Evenly spread points in the open unit cube."""
    from scipy.stats import qmc  # slow to import, and workers do not need it

    return np.asarray(qmc.Sobol(dimensions, rng=seed).random(count) + 2.0**-31)


def maximum_likelihood(problem: Problem, screen: np.ndarray, choices: Choices) -> Minima:
    """Everyone gets the same random numbers, so nobody's fit depends on their place in a file."""
    if not problem.size:
        return no_search(problem, choices)
    effort = _effort(problem)
    starts = _best_apart(problem, screen[:, None], choices, effort.starts)
    best, ends = minimise(partial(problem.derivatives, choices), starts, problem.limit)

    # Starts can also agree falsely, on the wide plains that lie where parameters are at a bound.
    disagreeing = (ends > best.value[:, None] + _SAME).mean(axis=1)
    at_bounds = (np.abs(best.point) > 0.95 * problem.limit).mean(axis=1)
    doubt = np.maximum(disagreeing, at_bounds) * (best.value < IMPOSSIBLE)
    rounds_left = np.round(doubt * effort.rounds)
    rng = np.random.default_rng(screen[0].view(np.uint32))  # the screen stands for the seed
    for attempt in range(_MOST_ROUNDS):
        who = np.flatnonzero(rounds_left > 0)
        if not who.size:
            break
        own, to_beat = choices.of(who), best.value[who] - _SAME
        points = _hops(problem, best.point[who], len(screen), attempt % 2 == 1, rng)
        starts = _best_apart(problem, points, own, effort.starts)
        objective = partial(problem.derivatives, own)
        found, _ = minimise(objective, starts, problem.limit, to_beat, effort.patience)
        better = found.value < to_beat
        for column, new in zip(best, found, strict=True):
            column[who[better]] = new[better]
        rounds_left[who] = np.where(better, effort.rounds, rounds_left[who] - 1)
    return best


def _hops(
    problem: Problem, best: np.ndarray, count: int, from_best: bool, rng: np.random.Generator
) -> np.ndarray:
    """New points of (count, people or 1, parameters), which may keep some of each person's best.

    Minima that the first screen misses often lie in a thin layer beside a bound.
    """
    shape, limit = (count, 1, problem.size), problem.limit
    beside_a_bound = rng.choice([-1, 1], shape) * (limit - 10 ** rng.uniform(-3, 0.7, shape))
    is_beside = rng.random(shape) < rng.random((count, 1, 1))
    points = np.where(is_beside, beside_a_bound, rng.logistic(size=shape))
    if from_best:
        nudged = best + rng.normal(size=shape) * 10 ** rng.uniform(-2, 0.3, shape)
        points = np.where(rng.random(shape) < 0.8 * rng.random((count, 1, 1)), nudged, points)
    reflected = 2 * np.clip(points, -limit, limit) - points
    return np.asarray(np.clip(reflected, -limit, limit))


def _best_apart(problem: Problem, points: np.ndarray, choices: Choices, count: int) -> np.ndarray:
    """(people, count, parameters): each person's best points that are not close to each other."""
    nll = problem.nll(problem.values(points), choices)
    return best_apart(points, nll, count, _APART * problem.size**0.5)


def no_search(problem: Problem, choices: Choices) -> Minima:
    """The fit of a model that has no free parameter."""
    nll = problem.nll(np.zeros((1, 1, 0)), choices)[0]
    return Minima(np.zeros((len(nll), 0)), nll, np.ones(len(nll), bool))
