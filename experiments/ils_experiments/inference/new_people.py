"""How a fitted model predicts each trial of a person whom it has not met.

The person is taken to be like one of the others, and their choices so far say which.
"""

import numpy as np
import scipy

from ils_agents.likelihood import Choices, log_probabilities
from ils_experiments.inference.estimates import Estimates
from ils_experiments.inference.problem import Problem
from ils_experiments.jobs.parallel import Workers

_CANDIDATES = 1000
_TRIALS_AT_ONCE = 4000


def log_p_as_new(fit: Estimates, participant: np.ndarray, seed: int, pool: Workers) -> np.ndarray:
    """For each row of trials. It is 0 where a trial is forced, and NaN where the fit failed."""
    values, owner = _candidates(fit, participant, seed)
    parts = []
    for who, choices in fit.sample.parts:
        fitted = np.flatnonzero(~fit.failed[who])
        batches = min(len(fitted), -(-choices.action.size // _TRIALS_AT_ONCE))
        for some in np.array_split(fitted, batches) if batches else ():
            is_other = owner[:, None] != participant[who[some]]
            parts.append((fit.problem, values, is_other, choices.of(some)))
    log_p = np.full(sum(choices.lengths.sum() for _, choices in fit.sample.parts), np.nan)
    for rows, found in pool.map(_predict, parts, "Predicting new people"):
        log_p[rows] = found
    return log_p


def _candidates(fit: Estimates, who: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """People's estimates, or draws from their posteriors, and whose each one is."""
    if not fit.problem.size:
        return np.zeros((1, 0)), np.array([-1])
    draws = fit.values[None]
    if fit.posterior:
        draws = fit.posterior.people_values(-(-_CANDIDATES // len(who)))
    values, owner = np.concatenate(draws[:, ~fit.failed]), np.tile(who[~fit.failed], len(draws))
    chosen = np.random.default_rng(seed).permutation(len(values))[:_CANDIDATES]
    return values[chosen], owner[chosen]


@np.errstate(all="ignore")
def _predict(
    problem: Problem, values: np.ndarray, is_other: np.ndarray, choices: Choices
) -> tuple[np.ndarray, np.ndarray]:
    assert choices.rows is not None
    model = problem.build(values[:, None], (len(values), len(choices.lengths)), choices.context)
    each = np.stack(list(log_probabilities(model, choices)), axis=1)
    rows, log_p = [], []
    for person, others in enumerate(is_other.T):
        own = choices.played & (choices.player == person)
        order = np.argsort(choices.rows[own])  # games may be interleaved
        so_far = np.nan_to_num(each[:, own][others][:, order], nan=-np.inf).cumsum(axis=1)
        evidence = scipy.special.logsumexp(so_far, axis=0) - np.log(others.sum())
        rows.append(choices.rows[own][order])
        log_p.append(np.diff(evidence, prepend=0))
    return np.concatenate(rows), np.concatenate(log_p)
