"""Empirical Bayes with a normal prior for each group, on the real line (after Huys et al. 2011).

Huys et al. take each posterior to be its Laplace approximation. These models' posteriors are far
from normal, so that shrinks the spreads and makes intervals too narrow. Here the approximation
only proposes draws, and importance sampling weighs them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from ils_experiments.inference.maximum_likelihood import sobol
from ils_experiments.inference.posteriors import Posteriors, log_normal, posteriors
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.jobs.parallel import Workers

MAX_ROUNDS = 20
TOLERANCE = 0.25  # on a round's change to any mean or spread, in standard errors of that mean
_DRAWS = 1024
_FIRST_SPREAD = 1.5  # close to uniform between the bounds
_FAR = 30.0  # the sigmoid is flat long before this
# Weak priors on the group, for parameters that the choices say little about: its mean is normal
# with this spread, and its spread counts one extra person at distance 1, which keeps it from 0.
_MEAN_SPREAD = 3.0


@dataclass(frozen=True)
class GroupFit:
    """Everything is on the real line. Rows of `mean`, `spread` and `mean_error` are groups."""

    problem: Problem
    mode: np.ndarray
    mode_converged: np.ndarray
    interval: np.ndarray  # (low and high, people, d)
    log_evidence: np.ndarray  # NaN for people whom the model cannot explain at all
    mean: np.ndarray
    spread: np.ndarray
    mean_error: np.ndarray
    changes: list[float]  # round by round, as for TOLERANCE

    @property
    def converged(self) -> bool:
        return self.changes[-1] < TOLERANCE


def fit_groups(problem: Problem, sample: Sample, seed: int, workers: Workers) -> GroupFit:
    """Alternate people's posteriors and each group's prior, until the priors stop moving."""
    problem, group = replace(problem, limit=_FAR), sample.group
    normals = special.ndtri(sobol(problem.size, _DRAWS, seed))
    mean = np.zeros((group.max() + 1, problem.size))
    spread, error, modes = mean + _FIRST_SPREAD, mean + _MEAN_SPREAD, mean[group]
    changes: list[float] = []
    with workers.progress(f"{problem.model.name}, rounds") as bar:
        while len(changes) < MAX_ROUNDS and min(changes, default=np.inf) >= TOLERANCE:
            parts = sample.split((problem, normals), mean[group], spread[group], modes)
            found = replace(workers, quiet=True).map(posteriors, parts, "")
            people = Posteriors(*map(sample.join, zip(*found, strict=True)))
            modes, before = people.mode, np.array([mean, spread])
            members = [np.flatnonzero(people.usable & (group == g)) for g in range(len(mean))]
            for g, who in enumerate(members if problem.size else ()):
                mean[g], spread[g] = _best_prior(people, who, mean[g], spread[g])
                error[g] = _mean_error(people, who, mean[g], spread[g])
            changes.append(float((np.abs([mean, spread] - before) / error).max(initial=0)))
            bar.update()

    evidence, interval = np.full(len(group), np.nan), np.array([modes, modes])
    for g, who in enumerate(members):
        for some, _, _, log_evidence in _weighed(people, who, mean[g], spread[g]):
            evidence[some] = log_evidence
        # A person's interval also allows for the doubt about their group's mean.
        for some, draws, weights, _ in _weighed(people, who, mean[g], np.hypot(spread, error)[g]):
            each = np.broadcast_to(weights[:, None], draws.shape)
            low, high = np.quantile(draws, [0.025, 0.975], 2, weights=each, method="inverted_cdf")
            interval[:, some] = np.minimum(low, modes[some]), np.maximum(high, modes[some])
    return GroupFit(
        problem, modes, people.converged, interval, evidence, mean, spread, error, changes
    )


def _weighed(
    people: Posteriors, who: np.ndarray, mean: np.ndarray, spread: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """A few people at a time: who, their draws, the weights under this prior, and log evidence."""
    for first in range(0, len(who), 16):
        draws = people.draws[some := who[first : first + 16]].astype(float)
        log_weight = people.log_weight[some] + log_normal(draws, mean[:, None], spread[:, None])
        top = log_weight.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(log_weight - top, -700))
        total = weights.sum(axis=1, keepdims=True)
        yield some, draws, weights / total, (top + np.log(total / _DRAWS))[:, 0]


def _best_prior(
    people: Posteriors, who: np.ndarray, mean: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and spread that best explain these people, as far off as the draws can tell."""

    def cost(guess: np.ndarray) -> tuple[float, np.ndarray]:
        centre, log_width = np.split(guess, 2)
        width = np.exp(log_width)
        value = ((centre / _MEAN_SPREAD) ** 2 / 2 + log_width + width**-2 / 2).sum()
        by_centre, by_width = centre / _MEAN_SPREAD**2, 1 - width**-2
        for some, draws, weights, log_evidence in _weighed(people, who, centre, width):
            distance = (draws - centre[:, None]) / width[:, None]
            pull = weights[:, None] * distance
            value -= log_evidence.sum()
            by_centre -= pull.sum(axis=(0, 2)) / width
            by_width += len(some) - (pull * distance).sum(axis=(0, 2))
        return value, np.concatenate([by_centre, by_width])

    now, reach = np.concatenate([mean, np.log(spread)]), np.concatenate([spread, 0.5 + 0 * spread])
    bounds = optimize.Bounds(now - reach, now + reach)
    centre, log_width = np.split(optimize.minimize(cost, now, jac=True, bounds=bounds).x, 2)
    return centre, np.exp(log_width)


def _mean_error(
    people: Posteriors, who: np.ndarray, mean: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """A person informs the mean by as much as their posterior is narrower than the prior."""
    narrowing = len(who) * np.eye(len(mean))
    for _, draws, weights, _ in _weighed(people, who, mean, spread):
        centred = (draws - (weights[:, None] * draws).sum(axis=2, keepdims=True)) / spread[:, None]
        narrowing -= np.einsum("nis,njs->ij", centred * weights[:, None], centred)
    amounts, axes = np.linalg.eigh(narrowing / np.outer(spread, spread))
    return np.asarray((axes**2 / (np.maximum(amounts, 0) + _MEAN_SPREAD**-2)).sum(axis=1) ** 0.5)
