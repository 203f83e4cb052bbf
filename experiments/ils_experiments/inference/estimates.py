"""Estimating many models on many samples, by either method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ils_experiments.inference.budget import USUAL, Budget
from ils_experiments.inference.convergence import MOST_R_HAT, r_hat
from ils_experiments.inference.hierarchical import sample_posteriors
from ils_experiments.inference.maximum_likelihood import maximum_likelihood, screen_for
from ils_experiments.inference.posterior import Posterior
from ils_experiments.inference.problem import IMPOSSIBLE, Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.jobs.parallel import Workers

Z_95 = 1.959964


@dataclass(frozen=True)
class Estimates:
    """One model's fit to each person. Where a fit failed, its values and nll are NaN."""

    problem: Problem
    sample: Sample
    values: np.ndarray  # (people, free parameters)
    nll: np.ndarray
    converged: np.ndarray
    posterior: Posterior | None = None

    @property
    def failed(self) -> np.ndarray:
        return np.asarray(np.isnan(self.nll))

    @property
    def bic(self) -> np.ndarray:
        return np.asarray(2 * self.nll + self.problem.size * np.log(self.sample.lengths))

    @property
    def log_evidence(self) -> np.ndarray:
        """By row. A participant's evidence is shared equally among their sessions."""
        evidence = -self.bic / 2
        if self.posterior:
            who = self.sample.layout.participant
            evidence = (self.posterior.log_evidence / np.bincount(who, ~self.failed).clip(1))[who]
        return np.where(self.failed, np.nan, evidence)

    def intervals(self) -> np.ndarray:
        """The low and the high end of each 95% posterior interval, from a hierarchical fit."""
        assert self.posterior
        ends = _quantiles(self.posterior, [0.025, 0.975])
        return np.where(self.failed[:, None], np.nan, ends)


def best_fits(fits: Sequence[Estimates]) -> np.ndarray:
    """(models, people): 1 for the model that explains a person best. Ties are split evenly."""
    evidence = np.nan_to_num([fit.log_evidence for fit in fits], nan=-np.inf)
    best = evidence >= evidence.max(axis=0) - 1e-3
    return np.asarray(best / best.sum(axis=0))


def nll_at(problem: Problem, sample: Sample, values: np.ndarray) -> np.ndarray:
    """Each person's nll at their own row of `values`."""
    known = ~np.isnan(values).any(axis=1)
    filled = np.where(known[:, None], values, problem.values(np.zeros(problem.size)))
    nll = [problem.nll(filled[None, who], choices)[0] for who, choices in sample.parts]
    return np.where(known, sample.join(nll), np.nan)


def estimate(
    jobs: Sequence[tuple[Problem, Sample]],
    method: str,
    seed: int,
    workers: Workers,
    budget: Budget = USUAL,
) -> list[Estimates]:
    if method == "ml":
        return _by_maximum_likelihood(jobs, seed, workers)
    posteriors = sample_posteriors(jobs, seed, workers, budget)
    return [_from_posterior(*job, found) for job, found in zip(jobs, posteriors, strict=True)]


def _by_maximum_likelihood(
    jobs: Sequence[tuple[Problem, Sample]], seed: int, workers: Workers
) -> list[Estimates]:
    parts = [part for p, sample in jobs for part in sample.split((p, screen_for(p, seed)))]
    minima = iter(workers.map(maximum_likelihood, parts, "Fitting"))
    fits = []
    for problem, sample in jobs:
        own = [next(minima) for _ in sample.parts]
        points, nll, converged = map(sample.join, zip(*own, strict=True))
        fits.append(_flagged(problem, sample, problem.values(points), nll, converged))
    return fits


def _from_posterior(problem: Problem, sample: Sample, posterior: Posterior) -> Estimates:
    """Each person's posterior medians. Where the model fails at those, one of their draws."""
    values = _quantiles(posterior, 0.5)
    nll = nll_at(problem, sample, values)
    if (astray := ~(nll < IMPOSSIBLE) & ~posterior.failed).any():
        values[astray] = posterior.people_values(1)[0, astray]
        nll = nll_at(problem, sample, values)
    converged = np.asarray((r_hat(posterior.people) <= MOST_R_HAT).all(axis=1))
    return replace(_flagged(problem, sample, values, nll, converged), posterior=posterior)


def _quantiles(posterior: Posterior, shares: float | list[float]) -> np.ndarray:
    z = np.quantile(np.concatenate(list(posterior.people)), shares, axis=0)
    return posterior.problem.values(z.astype(float))


def _flagged(
    problem: Problem, sample: Sample, values: np.ndarray, nll: np.ndarray, converged: np.ndarray
) -> Estimates:
    worked = nll < IMPOSSIBLE
    values, nll = np.where(worked[:, None], values, np.nan), np.where(worked, nll, np.nan)
    return Estimates(problem, sample, values, nll, converged & worked)
