"""Many small minimisations in a box, stepped as one batch, which SciPy cannot do.

The method is BFGS with Levenberg–Marquardt damping in place of a line search, so that every
problem needs exactly one evaluation per step. No problem's result depends on another group's.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

# Takes points (n, d) and the rows of the problems that they belong to. Returns values (n,),
# gradients (n, d), and rough positive semi-definite Hessians (n, d, d).
Objective: TypeAlias = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]

_LONGEST_STEP = 2.0
_LEAP = 0.5  # after a gain this large, the rough Hessian is better than the one learned so far


class Minima(NamedTuple):
    point: np.ndarray
    value: np.ndarray
    converged: np.ndarray


@np.errstate(all="ignore")  # steps and updates that are not finite are dropped
def minimise(
    objective: Objective,
    starts: np.ndarray,
    limit: float,
    to_beat: np.ndarray | float = np.inf,
    patience: int = 50,
    tolerance: float = 1e-4,
    steps: int = 200,
) -> tuple[Minima, np.ndarray]:
    """The best minimum within ±`limit` of each group of `starts`, which is (groups, starts, d).

    Also gives the value at which each start ended. A start is dropped once `patience` more steps
    like its last would leave it behind its group's best, or behind `to_beat`.
    """
    groups, tries, size = starts.shape
    point = starts.reshape(-1, size).copy()
    value, gradient, hessian = objective(point, np.arange(len(point)) // tries)
    usable = _finite(value, gradient, hessian)
    value[~np.isfinite(value)] = np.inf
    damping, converged = np.ones(len(point)), np.zeros(len(point), bool)
    live = np.flatnonzero(usable)

    for step in range(steps):
        if not live.size:
            break
        x, g, h, d = point[live], gradient[live], hessian[live], damping[live]
        free = (np.abs(x) < limit) | (x * g > 0)
        move = np.clip(x + _damped_newton(g * free, h * _outer(free, free), d), -limit, limit) - x
        promised = -_dot(move, g + _dot(h, move[:, None]) / 2)

        new_value, new_gradient, rough = objective(x + move, live // tries)
        gain = np.where(_finite(new_value, new_gradient, rough), value[live] - new_value, -np.inf)
        learned = _bfgs(np.where((gain > _LEAP)[:, None, None], rough, h), move, new_gradient - g)
        informative = (gain > -10 * _LEAP) & _finite(gain, g, learned)
        hessian[live[informative]] = learned[informative]
        better = gain > 0
        moved = live[better]
        point[moved] = np.clip((x + move)[better], -limit, limit)
        value[moved], gradient[moved] = new_value[better], new_gradient[better]

        relaxed = np.where(gain > promised / 2, np.maximum(d / 5, 1e-6), d)
        slope = np.abs(_dot(g, move)) / (_dot(move, move) + 1e-300)
        damping[live] = np.where(better, relaxed, np.maximum(5 * d, 0.3 * slope))

        flat = (d < 0.01) | (np.abs(g * free).max(axis=1) < 10 * tolerance)
        settled = (np.maximum(np.abs(gain), np.abs(promised)) < tolerance) & flat
        converged[live] = settled | (d > 1e8)  # at such damping, even tiny steps gain nothing
        leaders = np.minimum(value.reshape(groups, tries).min(axis=1), to_beat)
        behind = value[live] - leaders[live // tries]
        hopeless = better & (behind > patience * gain) & (step >= 3)
        live = live[~(converged[live] | hopeless)]

    best = np.arange(groups) * tries + value.reshape(groups, tries).argmin(axis=1)
    return Minima(point[best], value[best], converged[best]), value.reshape(groups, tries)


def best_apart(points: np.ndarray, values: np.ndarray, count: int, apart: float) -> np.ndarray:
    """(groups, count, d): the lowest of `points` (n, groups or 1, d) that are not close together.

    A group that runs out of those repeats its first point.
    """
    values, size = np.minimum(values, 1e100), points.shape[-1]
    each_groups, found = np.broadcast_to(points, (*values.shape, size)), []
    for _ in range(count):
        best = each_groups[values.argmin(axis=0), np.arange(values.shape[1])]
        found.append(best)
        distance = sum((points[..., i] - best[:, i]) ** 2 for i in range(size))
        values = np.where(distance <= apart**2, np.inf, values)
    return np.stack(found, axis=1)


def _damped_newton(gradient: np.ndarray, hessian: np.ndarray, damping: np.ndarray) -> np.ndarray:
    # The second term keeps the matrix invertible where huge entries would swallow the first.
    ridge = damping + 1e-12 * np.abs(hessian).max(axis=(1, 2))
    damped = hessian + ridge[:, None, None] * np.eye(gradient.shape[1])
    move = -np.linalg.solve(damped, gradient[..., None])[..., 0]
    shortened: np.ndarray = move / np.maximum(1, np.abs(move).max(1, keepdims=True) / _LONGEST_STEP)
    return shortened


def _bfgs(hessian: np.ndarray, move: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update, with Powell's correction to keep it positive definite."""
    expected = _dot(hessian, move[:, None])
    curvature, seen = _dot(move, expected) + 1e-300, _dot(move, change)
    trust = np.where(seen < 0.2 * curvature, 0.8 * curvature / (curvature - seen), 1)[:, None]
    change = trust * change + (1 - trust) * expected
    return np.asarray(
        hessian
        - _outer(expected, expected) / curvature[:, None, None]
        + _outer(change, change) / _dot(move, change)[:, None, None]
    )


def _finite(value: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(value + gradient.sum(axis=1) + hessian.sum(axis=(1, 2))))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray((a * b).sum(axis=-1))


def _outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(a[:, :, None] * b[:, None, :])
