"""What a hierarchical fit found. Everything is on the z scale, which `problem.values` undoes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ils_experiments.inference.layout import Layout
from ils_experiments.inference.problem import Problem


@dataclass(frozen=True)
class GroupDraws:
    """Arrays of (chains, draws, ..., parameters). A group in which everyone failed is NaN."""

    problem: Problem
    centre: np.ndarray  # by group: in the first session, with every covariate at 0
    spread: np.ndarray  # by group
    slope: np.ndarray  # by covariate
    shift: np.ndarray  # by group and later session
    session_sd: np.ndarray | None  # by group

    @property
    def reliability(self) -> np.ndarray | None:
        """The correlation between two sessions of one participant."""
        if self.session_sd is None:
            return None
        return np.asarray(self.spread**2 / (self.spread**2 + self.session_sd**2))

    def quantities(self) -> Iterator[np.ndarray]:
        """All that must converge, the slowest first."""
        means = self.problem.values(self.centre)
        own = self.spread, self.session_sd, self.reliability, self.centre, self.slope, self.shift
        yield from (draws for draws in (*own, means) if draws is not None)
        for one, other in combinations(range(means.shape[2]), 2):
            yield means[:, :, one] - means[:, :, other]
            yield self.shift[:, :, one] - self.shift[:, :, other]


@dataclass(frozen=True)
class Posterior(GroupDraws):
    layout: Layout
    trials: np.ndarray  # each row's scored ones
    people: np.ndarray  # (chains, fewer draws, rows, parameters), NaN where `failed`
    failed: np.ndarray  # rows that the model cannot explain at all, and that were left out
    evidence: np.ndarray  # (chains, fewer draws, participants): ln p(choices | that draw's group)
    left_out: np.ndarray  # each participant's log evidence under the fit to everyone else
    pareto_k: np.ndarray  # above 0.7, that participant's `left_out` is unreliable
    sweeps: int
    converged: bool

    @property
    def log_evidence(self) -> np.ndarray:
        """Each participant's, averaged over the posterior. NaN if all of their rows failed."""
        top = self.evidence.max(axis=(0, 1))
        return np.asarray(top + np.log(np.exp(self.evidence - top).mean(axis=(0, 1))))

    def ibic(self, who: np.ndarray | None = None) -> float:
        """The integrated BIC (Huys et al. 2011) of the participants marked in `who`."""
        known = np.isfinite(self.log_evidence)
        who = known if who is None else who
        parts = self.centre, self.spread, self.slope, self.shift, self.session_sd
        numbers = sum(np.isfinite(part[0, 0]).sum() for part in parts if part is not None)
        trials = self.trials[who[self.layout.participant] & ~self.failed].sum()
        return float(numbers * np.log(max(1, trials)) - 2 * self.log_evidence[who].sum())

    def people_values(self, count: int) -> np.ndarray:
        """(count, rows, parameters): draws of everyone's values, from all over the chains."""
        chains, draws = self.people.shape[:2]
        picked = self.people[np.arange(count) % chains, np.arange(count) * draws // count]
        return self.problem.values(picked.astype(float))
