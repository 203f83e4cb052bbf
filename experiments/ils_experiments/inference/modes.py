"""A search for each person's modes, for the chains to jump to.

Chains take thousands of sweeps to stumble on a narrow mode in the tail of the group, though it may
hold most of a person's posterior. Until then, they agree with each other on too small a spread.
An optimiser that starts far out finds such modes at once.
"""

import numpy as np

from ils_agents.likelihood import Choices
from ils_experiments.inference.lockstep import Work
from ils_experiments.inference.minimise import best_apart, minimise
from ils_experiments.inference.problem import IMPOSSIBLE, Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.stand_ins import Bumps, Normals, Prior

_STARTS, _MODES = 32, 3  # for each person
_LOOSER = 1.5  # than the group's SD, which grows as people find their modes
_SCATTER, _APART = 2.0, 0.7  # of the starts and of the modes, in those looser SDs
_SHARPEST = 1e8  # a bump that curves more would be lost to rounding
_NOTHING = -1e6  # the height of a bump that is never drawn from


def search(
    problem: Problem, sample: Sample, prior: Prior, known: Bumps, rng: np.random.Generator
) -> Work[Bumps]:
    """A bump at each of everyone's best modes, under a prior that spans all of the chains'."""
    mean, variance = prior[0].mean(axis=1), prior[0].var(axis=1) + (prior[1] ** 2).mean(axis=1)
    mean, sd = mean[:, None], _LOOSER * np.sqrt(variance)[:, None]
    peaks = Normals.of(known, mean, sd).pick(np.arange(len(known.height))[:, None]).place(0.0)
    fresh = rng.normal(0, _SCATTER, (problem.size, _STARTS, len(sample.lengths)))
    starts = np.concatenate([(peaks - mean) / sd, fresh], axis=1)
    parts = sample.split((_climb, problem), starts.T, mean[:, 0].T, sd[:, 0].T)
    found = yield f"{problem.model.name}: searching for modes", parts
    return Bumps(*(sample.join(part).T[..., None, :] for part in zip(*found, strict=True)))


@np.errstate(all="ignore")
def _climb(
    problem: Problem, choices: Choices, starts: np.ndarray, mean: np.ndarray, sd: np.ndarray
) -> list[np.ndarray]:
    """From standard scores of (people, starts, d), the parts of each person's bumps."""
    people, count, size = starts.shape

    def objective(u: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        who = rows // count
        nll, gradient, hessian = problem.derivatives(choices, mean[who] + sd[who] * u, who)
        hessian = hessian * sd[who, None] * sd[who, :, None] + np.eye(size)
        return nll + np.vecdot(u, u) / 2, gradient * sd[who] + u, hessian

    alone = starts.reshape(-1, 1, size)  # so that no start is dropped for trailing another
    ends, _ = minimise(objective, alone, np.inf, tolerance=0.02, steps=25)
    points, values = ends.point.reshape(starts.shape), ends.value.reshape(people, count)
    u = best_apart(points.swapaxes(0, 1), values.T, _MODES, _APART).reshape(-1, size)
    who = np.arange(people).repeat(_MODES)
    bumps = _bumps_at(problem, choices, mean[who] + sd[who] * u, who)
    return [part.reshape(people, _MODES, *part.shape[1:]) for part in bumps]


def _bumps_at(
    problem: Problem, choices: Choices, z: np.ndarray, who: np.ndarray
) -> list[np.ndarray]:
    """The height, slope and curvature that match the likelihood at each row of `z`."""
    nll, gradient, curvature = problem.derivatives(choices, z, who)
    pull = np.matvec(curvature, z)
    height, slope = np.vecdot(gradient - pull / 2, z) - nll, pull - gradient
    unusable = ~((nll < IMPOSSIBLE) & (np.abs(curvature).max(axis=(1, 2)) < _SHARPEST))
    height[unusable], slope[unusable], curvature[unusable] = _NOTHING, 0, 0
    return [height, slope, curvature]
