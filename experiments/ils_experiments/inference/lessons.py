"""How stand-ins are learned: their shapes from the chains' draws, and then their heights."""

import numpy as np

from ils_experiments.inference.scorer import Scorer
from ils_experiments.inference.stand_ins import Bumps, Normals, Prior, log_total

_MOST_BUMPS = 6
_DRAWS_PER_TERM = 3  # that a bump needs, for each number that describes it
_FLAT_SHARE = 0.03
_RIDGE = 0.01
_EM_ROUNDS = 10
_REFITS = 2
_REACH = 4  # in posterior SDs
_WEIGHINGS = 5
_MODE_SHARE = 0.1  # of its height that a mode starts with, since a learned bump may cover it
_SURPRISE = 1.5  # nats: the most that one point may show to be missing


def learn(
    z: np.ndarray,
    log_likelihood: np.ndarray,
    visited: int,
    prior: Prior,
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


def weigh(
    modes: Bumps, learned: Bumps, prior: Prior, score: Scorer, rng: np.random.Generator
) -> Bumps:
    """All of these bumps, at the heights that points drawn from each of them bear out.

    A bump that promises too much would take nearly every proposal, and have it rejected. The
    heights come from importance-weighted EM (Cappé et al. 2008).
    """
    # Two points for each chain, as in a move, whose trials are already laid out.
    bumps, (mean, sd) = modes.then(learned), (np.concatenate([x, x], axis=1) for x in prior)
    normals = Normals.of(bumps, mean, sd)
    each = (normals.pick(np.array(index)) for index in range(len(bumps.height)))
    points = [normal.place(rng.standard_normal(mean.shape)) for normal in each]
    logs = np.stack([bumps.at(z)[0] for z in points], axis=1)  # (bumps, points, chains, people)
    promised, evidence = log_total(logs), log_total(normals.log_mass)
    real = np.minimum([score(z) for z in points], promised + _SURPRISE)
    weight = np.exp(real - log_total(logs - normals.log_mass[:, None]) - evidence)
    share, mass = np.exp(logs - promised), np.exp(normals.log_mass - evidence).sum(axis=1)

    scale = np.ones_like(mass)
    scale[: len(modes.height)] = _MODE_SHARE
    for _ in range(_WEIGHINGS):
        owed = np.einsum("bicp,icp->bp", share, weight / np.einsum("bicp,bp->icp", share, scale))
        scale = np.fmax(scale * owed / (mass + 1e-300), 1e-30)
    change = np.log(scale)[:, None]
    height = bumps.height + change
    height[-1] = np.maximum(height[-1], _flat_height(normals.log_mass + change))
    return bumps._replace(height=height)


def _flat_height(log_mass: np.ndarray) -> np.ndarray:
    return np.asarray(np.median(log_total(log_mass), axis=0) + np.log(_FLAT_SHARE))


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

    def fit(self, count: int, prior: Prior, rng: np.random.Generator) -> Bumps:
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

    def _with_flat(self, fitted: np.ndarray, prior: Prior) -> Bumps:
        """The flat bump proposes from the prior, and finds the modes and tails that others miss."""
        size, middle, scale = self.size, self.middle[:, None], self.scale[:, None]
        curvature = _curvature(fitted[..., size + 1 :], size) / (scale[..., None] * scale[:, None])
        slope, pull = fitted[..., 1 : size + 1] / scale, (curvature @ middle[..., None])[..., 0]
        height = self.top + fitted[..., 0] - ((slope + pull / 2) * middle).sum(axis=-1)
        bumps = Bumps(*(part.T[..., None, :] for part in (height, slope + pull, curvature)))
        flat = Bumps.flat(size, len(fitted))
        flat.height[:] = _flat_height(Normals.of(bumps, *prior).log_mass)
        return bumps.then(flat)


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
