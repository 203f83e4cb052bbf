"""A cheap stand-in for each person's likelihood: a sum of a few Gaussian bumps.

Times a normal prior, a bump is a normal distribution, so the stand-ins can propose a person's
parameters and predict how those would move with their group. They only ever propose: the real
likelihood accepts or rejects, so a poor stand-in costs time and never accuracy.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ils_agents import choice

_MOST_BUMPS = 6
_DRAWS_PER_TERM = 3  # that a bump needs, for each number that describes it
_FLAT_SHARE = 0.03
_RIDGE = 0.01
_EM_ROUNDS = 10
_REFITS = 2
_REACH = 4  # in posterior SDs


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

    def place(self, u: np.ndarray) -> np.ndarray:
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


def learn(
    z: np.ndarray,
    log_likelihood: np.ndarray,
    visited: int,
    prior: tuple[np.ndarray, np.ndarray],
    rng: np.random.Generator,
) -> Bumps:
    """Stand-ins from points of (d, points, people), and some of the priors behind them.

    The first `visited` points are posterior draws. The rest were proposed, and show where the last
    stand-ins promised too much.
    """
    size, points, people = z.shape
    terms = (size + 1) * (size + 2) // 2
    count = int(np.clip(visited // (_DRAWS_PER_TERM * terms), 1, _MOST_BUMPS))
    step, pieces = max(1, 100_000 // (points * terms)), []
    for who in (slice(first, first + step) for first in range(0, people, step)):
        lesson = _Lesson(z[..., who].T, log_likelihood[:, who].T, visited)
        own = prior[0][..., who], prior[1][..., who]
        pieces.append(lesson.fit(count, own, rng))
    return Bumps.side_by_side(pieces)


class _Lesson:
    """Here people are on the first axis, and a bump is the coefficients of a quadratic's terms."""

    def __init__(self, z: np.ndarray, log_likelihood: np.ndarray, visited: int) -> None:
        self.size, self.visited = z.shape[-1], visited
        self.middle, self.scale = z[:, :visited].mean(axis=1), z[:, :visited].std(axis=1) + 1e-3
        x = np.ascontiguousarray(((z - self.middle[:, None]) / self.scale[:, None]).mT)
        rows, columns = np.triu_indices(self.size)
        ones = np.ones_like(x[:, :1])
        self.terms = np.concatenate([ones, x, x[:, rows] * x[:, columns]], axis=1)
        self.top = np.median(log_likelihood[:, :visited], axis=1)[:, None]
        self.log_likelihood = (log_likelihood - self.top)[:, None]

    def fit(
        self, count: int, prior: tuple[np.ndarray, np.ndarray], rng: np.random.Generator
    ) -> Bumps:
        """Clusters the draws, and fits a quadratic to each cluster's share of the likelihood."""
        seen = self.terms[..., : self.visited]
        log_share = _clusters(seen[:, 1 : self.size + 1], seen, count, rng)
        floor = -20 - 2 * self.size  # a chain that has yet to arrive says nothing of the peak
        target = np.clip(self.log_likelihood[..., : self.visited], floor, 1e4) + log_share
        fitted = self._regress(seen, np.exp(log_share), target)
        for _ in range(_REFITS):  # the bumps share out what is still wrong; outliers count less
            flat = self._with_flat(fitted, prior).height[-1].T[..., None] - self.top[..., None]
            logs = fitted @ self.terms
            total = np.logaddexp(log_total(logs.swapaxes(0, 1))[:, None], flat)
            error = np.logaddexp(self.log_likelihood, flat) - total
            weight = np.exp(np.maximum(logs - total, -50)) / np.maximum(1, np.abs(error))
            fitted = self._regress(self.terms, weight, logs + error, fitted)
        return self._with_flat(fitted, prior)

    def _regress(
        self,
        terms: np.ndarray,
        weight: np.ndarray,
        target: np.ndarray,
        old: np.ndarray | None = None,
    ) -> np.ndarray:
        size, line = self.size, slice(self.size + 1)
        root = terms[:, None] * np.sqrt(weight)[:, :, None]
        gram = root @ root.mT + _RIDGE * np.eye(terms.shape[1])
        pull = ((weight * target) @ terms.mT + (0 if old is None else _RIDGE * old))[..., None]
        fitted = np.linalg.solve(gram, pull)[..., 0]
        # A bump must curve down enough to have its peak near its points. With that mended, its
        # height and slope are fitted again.
        curvature = _curvature(fitted[..., size + 1 :], size)
        middle = gram[..., :1, 1 : size + 1] / gram[..., :1, :1]
        rise = fitted[..., None, 1 : size + 1] - middle @ curvature
        amounts, axes = np.linalg.eigh(curvature)
        amounts = np.maximum(amounts[..., None, :], np.abs(rise @ axes) / _REACH)
        squares = _squares((axes * amounts) @ axes.mT)
        rest = pull[..., line, :] - gram[..., line, size + 1 :] @ squares[..., None]
        return np.concatenate([np.linalg.solve(gram[..., line, line], rest)[..., 0], squares], -1)

    def _with_flat(self, fitted: np.ndarray, prior: tuple[np.ndarray, np.ndarray]) -> Bumps:
        """The flat bump proposes from the prior, and finds the modes and tails that others miss."""
        size, middle, scale = self.size, self.middle[:, None], self.scale[:, None]
        curvature = _curvature(fitted[..., size + 1 :], size) / (scale[..., None] * scale[:, None])
        slope, pull = fitted[..., 1 : size + 1] / scale, (curvature @ middle[..., None])[..., 0]
        height = self.top + fitted[..., 0] - ((slope + pull / 2) * middle).sum(axis=-1)
        bumps = Bumps(*(part.T[..., None, :] for part in (height, slope + pull, curvature)))
        flat, mass = Bumps.flat(size, len(fitted)), log_total(Normals.of(bumps, *prior).log_mass)
        flat.height[:] = np.median(mass, axis=0) + np.log(_FLAT_SHARE)
        both = zip(bumps, flat, strict=True)
        return Bumps(*(np.ascontiguousarray(np.concatenate(pair, axis=-3)) for pair in both))


def _curvature(squares: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(-_symmetric(squares, size) * (1 + np.eye(size)))


def _squares(curvature: np.ndarray) -> np.ndarray:
    rows, columns = np.triu_indices(curvature.shape[-1])
    return np.asarray(-curvature[..., rows, columns] / (1 + (rows == columns)))


def _clusters(x: np.ndarray, terms: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each draw's log share in each part of a Gaussian mixture, by a few rounds of EM."""
    people, size, draws = x.shape
    if count == 1:
        return np.zeros((people, 1, draws))
    seeds = x[..., rng.choice(draws, count, replace=False)].mT
    logs = (seeds @ x - (seeds**2).sum(axis=-1, keepdims=True) / 2) / 2
    for _ in range(_EM_ROUNDS):
        share = np.exp(logs - logs.max(axis=1, keepdims=True))
        share /= share.sum(axis=1, keepdims=True)
        # Every part also gets a little of every draw, which keeps it from collapsing.
        sums = (share + 4 / draws) @ terms.mT
        mean = sums[..., 1 : size + 1] / sums[..., :1]
        second = _symmetric(sums[..., size + 1 :] / sums[..., :1], size)
        precision = np.linalg.inv(
            second - mean[..., None] * mean[..., None, :] + 1e-6 * np.eye(size)
        )
        slope = (precision @ mean[..., None])[..., 0]
        height = (
            np.log(sums[..., 0]) + (np.linalg.slogdet(precision)[1] - (slope * mean).sum(-1)) / 2
        )
        logs = np.concatenate([height[..., None], slope, _squares(precision)], axis=-1) @ terms
    return np.asarray(logs - log_total(logs.swapaxes(0, 1))[:, None])


def _symmetric(upper: np.ndarray, size: int) -> np.ndarray:
    rows, columns = np.triu_indices(size)
    matrix = np.empty((*upper.shape[:-1], size, size))
    matrix[..., rows, columns] = matrix[..., columns, rows] = upper
    return matrix
