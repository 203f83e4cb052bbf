"""Estimating many models on many samples, by either method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ils_experiments.inference.maximum_likelihood import maximum_likelihood, screen_for
from ils_experiments.inference.problem import IMPOSSIBLE, Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.jobs.parallel import Workers

if TYPE_CHECKING:
    from ils_experiments.inference.hierarchical import GroupFit

Z_95 = 1.959964


@dataclass(frozen=True)
class Estimates:
    """One model's fit to each person. Where a fit failed, its values and nll are NaN."""

    problem: Problem
    sample: Sample
    values: np.ndarray  # (people, free parameters)
    nll: np.ndarray
    converged: np.ndarray
    groups: "GroupFit | None" = None

    @property
    def failed(self) -> np.ndarray:
        return np.asarray(np.isnan(self.nll))

    @property
    def bic(self) -> np.ndarray:
        return np.asarray(2 * self.nll + self.problem.size * np.log(self.sample.lengths))

    @property
    def log_evidence(self) -> np.ndarray:
        evidence = self.groups.log_evidence if self.groups else -self.bic / 2
        return np.where(self.failed, np.nan, evidence)

    def intervals(self) -> np.ndarray:
        """The low and the high end of each 95% posterior interval, from a hierarchical fit."""
        assert self.groups
        ends = self.groups.problem.values(self.groups.interval)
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
    jobs: Sequence[tuple[Problem, Sample]], method: str, seed: int, workers: Workers
) -> list[Estimates]:
    if method == "ml":
        return _by_maximum_likelihood(jobs, seed, workers)
    if len(jobs) == 1:
        return [_hierarchically(*jobs[0], seed, workers)]
    # Whole fits make better parts than the rounds of one fit do. The results are the same.
    parts = [(problem, sample, seed, Workers(quiet=True)) for problem, sample in jobs]
    found = workers.map(_hierarchically, parts, "Fitting")
    # A user's class comes back from a worker as a copy, so keep the problems that were sent.
    return [replace(fit, problem=problem) for fit, (problem, _) in zip(found, jobs, strict=True)]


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


def _hierarchically(problem: Problem, sample: Sample, seed: int, workers: Workers) -> Estimates:
    from ils_experiments.inference.hierarchical import fit_groups

    groups = fit_groups(problem, sample, seed, workers)
    values = groups.problem.values(groups.mode)
    nll = np.where(np.isfinite(groups.log_evidence), nll_at(problem, sample, values), np.nan)
    return replace(_flagged(problem, sample, values, nll, groups.mode_converged), groups=groups)


def _flagged(
    problem: Problem, sample: Sample, values: np.ndarray, nll: np.ndarray, converged: np.ndarray
) -> Estimates:
    worked = nll < IMPOSSIBLE
    values, nll = np.where(worked[:, None], values, np.nan), np.where(worked, nll, np.nan)
    return Estimates(problem, sample, values, nll, converged & worked)
