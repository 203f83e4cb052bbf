"""A cheap stand-in for each person's likelihood: a sum of a few Gaussian bumps.

Times a normal prior, a bump is a normal distribution, so the stand-ins can propose a person's
parameters and predict how those would move with their group. They only ever propose: the real
likelihood accepts or rejects, so a poor stand-in costs time and never accuracy.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from ils_agents import choice

Prior: TypeAlias = tuple[np.ndarray, np.ndarray]  # each row's mean and SD


class Bumps(NamedTuple):
    """exp(height + slope·z − z·curvature·z / 2). Vectors and matrices are on the first axes."""

    height: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray

    @classmethod
    def flat(cls, size: int, people: int) -> Self:
        """Stand-ins have the axes (bumps, 1 for chains, people). The last bump is always flat."""
        return cls(*(np.zeros((*[size] * axes, 1, 1, people)) for axes in range(3)))

    @classmethod
    def side_by_side(cls, pieces: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(part, axis=-1) for part in zip(*pieces, strict=True)))

    def then(self, others: Self) -> Self:
        """Everyone's bumps from both."""
        both = zip(self, others, strict=True)
        return type(self)(*(np.ascontiguousarray(np.concatenate(pair, axis=-3)) for pair in both))

    def of(self, people: np.ndarray | slice) -> Self:
        return type(self)(*(np.ascontiguousarray(part[..., people]) for part in self))

    def pick(self, bump: np.ndarray) -> Self:
        """One bump for each chain and person."""
        return type(self)(*(_pick(part, bump) for part in self))

    def at(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bump's logarithm and its gradient, at z of (d, chains, people)."""
        z = z[:, None] if self.height.ndim == z.ndim else z
        gradient = self.slope - np.einsum("ij...,j...->i...", self.curvature, z)
        return self.height + _dot(self.slope + gradient, z) / 2, gradient


class Normals(NamedTuple):
    """Bumps times normal priors, with z = mean + sd·root⁻ᵀ·(offset + u) for standard normal u."""

    log_mass: np.ndarray
    root: np.ndarray  # lower triangular; nothing reads its other half
    offset: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def of(cls, bumps: Bumps, mean: np.ndarray, sd: np.ndarray) -> Self:
        """Cholesky's method, written out: LAPACK is slow on many small matrices."""
        size, (log_height, gradient) = len(mean), bumps.at(mean)
        wide = sd[:, None] if gradient.ndim > sd.ndim else sd
        rows = np.empty((size + 1, *gradient.shape))  # the extra row becomes the offset
        rows[size], volume = wide * gradient, 1.0
        for j in range(size):
            column = rows[j:, j]
            np.multiply(bumps.curvature[j:, j], wide[j:] * wide[j], out=column[:-1])
            if j:
                column -= np.einsum("ik...,k...->i...", rows[j:, :j], rows[j, :j])
            column[0] += 1
            pivot = np.sqrt(column[0])
            column /= pivot
            volume = volume * pivot
        log_mass = log_height + _dot(rows[size], rows[size]) / 2 - np.log(volume)
        return cls(log_mass, rows[:size], rows[size], mean, sd)

    def pick(self, bump: np.ndarray) -> Self:
        log_mass, root, offset = (_pick(part, bump) for part in self[:3])
        return type(self)(log_mass, root, offset, self.mean, self.sd)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """From the mixture of all the bumps."""
        return self.pick(draw_bumps(self.log_mass, rng)).place(rng.standard_normal(self.mean.shape))

    def standardise(self, z: np.ndarray) -> np.ndarray:
        v = (z - self.mean) / self.sd
        return np.array([_dot(self.root[j:, j], v[j:]) - self.offset[j] for j in range(len(v))])

    def place(self, u: np.ndarray | float) -> np.ndarray:
        v = self.offset + u
        for j in reversed(range(len(v))):
            v[j] /= self.root[j, j]
            v[:j] -= self.root[j, :j] * v[j]
        return np.asarray(self.mean + self.sd * v)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("i...,i...->...", a, b))


def _pick(values: np.ndarray, bump: np.ndarray) -> np.ndarray:
    """From last axes of (bumps, chains or 1, people)."""
    *front, _, chains, people = values.shape
    places = bump * (chains * people) + np.arange(chains * people).reshape(chains, people)
    return np.asarray(values.reshape(*front, -1).take(places, axis=-1))


def draw_bumps(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return choice.sample(log_weights, rng.random(log_weights.shape[1:]))


def log_total(logs: np.ndarray) -> np.ndarray:
    """The logarithm of the sum over the first axis."""
    top = logs.max(axis=0)
    return np.asarray(top + np.log(np.exp(np.maximum(logs - top, -700)).sum(axis=0)))
