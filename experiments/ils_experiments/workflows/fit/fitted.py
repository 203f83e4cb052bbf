"""Every model fitted to a study. The tables and the report are all made from this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ils_experiments.inference.budget import Budget
from ils_experiments.inference.estimates import Estimates, estimate, nll_at
from ils_experiments.inference.network import NetworkFit, fit_network
from ils_experiments.inference.new_people import log_p_as_new
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.jobs.parallel import Workers
from ils_experiments.workflows.fit.study import Study

TRAINING_SHARE = 0.8
# The fit to those trials needs only people's medians, which settle long before the groups do.
HOLDOUT_BUDGET = Budget(sweeps=400, chains=8)


@dataclass(frozen=True)
class Fitted:
    study: Study
    method: str
    fits: dict[str, Estimates]  # by the model's name
    held_out: dict[str, np.ndarray]  # the log likelihood of each person's last trials
    network: NetworkFit | None
    seed: int
    pool: Workers

    @classmethod
    def of(
        cls,
        study: Study,
        problems: Sequence[Problem],
        method: str,
        *,
        holdout: bool,
        with_network: bool,
        budget: Budget,
        seed: int,
        pool: Workers,
    ) -> Self:
        network = None
        if with_network:  # first, since it may refuse
            who, labels = study.participant, study.data.action_labels
            network = fit_network(
                study.sample, study.context, pool, seed, person=who, actions=labels
            )
        jobs = [(problem, study.sample_for(problem)) for problem in problems]
        fits = {fit.problem.model.name: fit for fit in estimate(jobs, method, seed, pool, budget)}
        held_out = {}
        if holdout:
            early = [(problem, sample.first(training_trials(sample))) for problem, sample in jobs]
            short = replace(HOLDOUT_BUDGET, sweeps=min(budget.sweeps, HOLDOUT_BUDGET.sweeps))
            for name, fit in zip(fits, estimate(early, method, seed, pool, short), strict=True):
                held_out[name] = fit.nll - nll_at(fit.problem, fits[name].sample, fit.values)
        return cls(study, method, fits, held_out, network, seed, pool)

    @property
    def has_parameters(self) -> bool:
        return any(fit.problem.size for fit in self.fits.values())

    @property
    def has_posteriors(self) -> bool:
        return self.has_parameters and self.method == "hierarchical"

    @cached_property
    def players(self) -> dict[str, Estimates]:
        """The fits, and the network as one more. Asking for this trains it on everyone."""
        if self.network is None:
            return self.fits
        problem, nll = Problem(self.network.model, self.study.context, {}), self.network.nll
        none, done = np.zeros((len(nll), 0)), np.ones(len(nll), bool)
        network = Estimates(problem, self.study.sample, none, nll, done)
        return self.fits | {problem.model.name: network}

    @cached_property
    def log_p_as_new(self) -> dict[str, np.ndarray]:
        """Each model's log probability of each trial, had it never met that person."""
        who = self.study.participant
        return {k: log_p_as_new(fit, who, self.seed, self.pool) for k, fit in self.fits.items()}


def training_trials(sample: Sample) -> np.ndarray:
    return np.asarray(np.maximum(1, TRAINING_SHARE * sample.lengths), int)
