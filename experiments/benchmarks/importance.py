"""A model's five-fold score and population, for a small share of what MCMC would cost.

People's z are independent normals, as in `ils fit --method hierarchical`. Each person gets one set
of importance samples. Any group distribution can weigh them afresh, so each fold's is fitted by
maximum marginal likelihood to the other folds' people alone. Sampling error makes a log evidence
too low on average, so the scores err on the high side.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit, logsumexp, softmax
from scipy.stats import multivariate_t

from ils_experiments.inference.network import FOLDS

NEWTON_STEPS, ROUNDS = 40, (128, 128, 256, 512)  # each round has so many draws a person
TAIL_DEGREES, FROM_GROUP = 8, 1 / 8


class Draws(NamedTuple):
    z: np.ndarray  # (people, draws, parameters)
    log_ratio: np.ndarray  # likelihood over the density that they were drawn from

    def of(self, who):
        return Draws(self.z[who], self.log_ratio[who])

    def log_weights(self, centre, spread):
        return self.log_ratio + log_normal(self.z, centre, spread)

    def nll(self, centre, spread):
        return np.log(self.z.shape[1]) - logsumexp(self.log_weights(centre, spread), axis=1)

    def moments(self, centre, spread):
        """Each person's posterior mean and covariance, and their effective number of draws."""
        weights = softmax(self.log_weights(centre, spread), axis=1)[:, None]
        mean = weights @ self.z
        offsets = self.z - mean
        return mean[:, 0], (weights * offsets.mT) @ offsets, 1 / (weights**2).sum(axis=(1, 2))

    def fit(self, centre, spread, reach):
        """The best centre and spread. Draws say little of those over `reach` spreads away."""
        features = np.concatenate([(self.z - centre) / spread] * 2, axis=2, dtype=np.float32)
        features[..., len(centre) :] **= 2

        def loss(steps):
            shift, stretch = np.split(steps, 2)
            precision = np.exp(-2 * stretch)
            slopes = np.concatenate([shift * precision, -precision / 2], dtype=np.float32)
            log_weights = self.log_ratio + features @ slopes
            top = log_weights.max(axis=1, keepdims=True)
            weights = np.exp(np.maximum(log_weights - top, -60), dtype=np.float32)
            total = weights.sum(axis=1, keepdims=True)
            first, second = np.split(((weights / total)[:, None] @ features).mean(axis=(0, 1)), 2)
            squares = second - 2 * shift * first + shift**2
            value = (shift**2 * precision / 2 + stretch).sum() - (top + np.log(total)).mean()
            return value, np.concatenate([(shift - first) * precision, 1 - squares * precision])

        start, bounds = np.zeros(2 * len(centre)), [(-reach, reach)] * 2 * len(centre)
        found = minimize(loss, start, jac=True, bounds=bounds, tol=1e-6, options={"maxiter": 40})
        shift, stretch = np.split(found.x, 2)
        return centre + spread * shift, spread * np.exp(stretch)


class Fit(NamedTuple):
    nll: np.ndarray  # each person's, under the distribution fitted to the other folds
    means: np.ndarray  # of each person's z, under the distribution fitted to everyone
    covariances: np.ndarray


def log_normal(z, centre, spread):
    return (
        -(((z - centre) / spread) ** 2).sum(axis=-1) / 2 - np.log(2 * np.pi * spread**2).sum() / 2
    )


def five_folds(problem, sample, rounds=ROUNDS):
    problem, rng = replace(problem, limit=30.0), np.random.default_rng(0)
    centre, spread, means, covariances = rough_fit(problem, sample, rng)
    for count in rounds:
        draws = draw(problem, sample, centre, spread, means, covariances, count, rng)
        centre, spread = draws.fit(centre, spread, reach=0.3)
        new_means, new_covariances, effective = draws.moments(centre, spread)
        trust = (effective / (effective + problem.size))[:, None]
        means += np.sqrt(trust) * (new_means - means)
        covariances += trust[..., None] * (new_covariances - covariances)

    fold, nll = np.arange(len(means)) % FOLDS, np.zeros(len(means))
    for held_out in (fold == number for number in range(FOLDS)):
        nll[held_out] = draws.of(held_out).nll(*draws.of(~held_out).fit(centre, spread, reach=1))
    return Fit(nll, new_means, new_covariances)


def rough_fit(problem, sample, rng):
    """Stands in for each likelihood with a Gaussian, by damped Gauss-Newton steps at its draws."""
    size, people, (low, high) = problem.size, len(sample.lengths), problem.box
    defaults = np.array([problem.model.parameters[name].default for name in problem.bounds])
    centre, spread = logit(np.clip((defaults - low) / (high - low), 0.03, 0.97)), np.full(size, 0.5)
    curvature, pull = np.zeros((people, size, size)), np.zeros((people, size, 1))
    for step in range(NEWTON_STEPS):
        for _ in range(1 if step < 5 else 3):
            covariances = np.linalg.inv(curvature + np.diag(spread**-2))
            means = (covariances @ (pull + (centre / spread**2)[:, None]))[..., 0]
            if step >= 5:
                centre = means.mean(axis=0)
                spread = np.sqrt(means.var(axis=0) + covariances.mean(axis=0).diagonal())
        z = means + (np.linalg.cholesky(covariances) @ rng.normal(size=pull.shape))[..., 0]
        found = [
            problem.derivatives(part, z[who], np.arange(len(who))) for who, part in sample.parts
        ]
        _, gradient, hessian = (np.nan_to_num(sample.join(x)) for x in zip(*found, strict=True))
        # No step may much more than double a person's precision: some draws land on cliffs.
        growth = (hessian * covariances).sum(axis=(1, 2), keepdims=True) / size
        rate = 1 / np.maximum(growth, 3 + step / 4)
        curvature += rate * (hessian - curvature)
        pull += rate * (hessian @ z[..., None] - gradient[..., None] - pull)
    return centre, spread, means, covariances


def draw(problem, sample, centre, spread, means, covariances, count, rng):
    """From a t distribution for each person, and some from the group's, to find other modes."""
    (people, size), wide = means.shape, int(FROM_GROUP * count)
    tails = multivariate_t(np.zeros(size), df=TAIL_DEGREES)
    root = np.linalg.cholesky(covariances)
    z = means[:, None] + tails.rvs((people, count), rng).reshape(people, count, size) @ root.mT
    z[:, :wide] = rng.normal(centre, spread, (people, wide, size))
    own = tails.logpdf((z - means[:, None]) @ np.linalg.inv(root).mT)
    own -= np.linalg.slogdet(root)[1][:, None]
    density = np.logaddexp(
        np.log(1 - FROM_GROUP) + own, np.log(FROM_GROUP) + log_normal(z, centre, spread)
    )
    nll = [
        np.vstack(
            [
                problem.nll(problem.values(x), part)
                for x in np.split(z[who].swapaxes(0, 1), count // 32)
            ]
        ).T
        for who, part in sample.parts
    ]
    return Draws(z, -sample.join(nll) - density)
