"""A participant's evidence: their likelihood, averaged over their group's distribution."""

from contextlib import suppress

import numpy as np

from ils_experiments.inference.convergence import array_stats
from ils_experiments.inference.lockstep import Work
from ils_experiments.inference.population import Population
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.scorer import Scorer
from ils_experiments.inference.stand_ins import Bumps, Normals, log_total

_COPIES = 32  # points tried for each participant at once
_PART = 64  # participants


def everyones_evidence(
    problem: Problem,
    everyone: Sample,
    rows: np.ndarray,
    stand_ins: Bumps,
    theta: np.ndarray,
    points: int,
    seed: int,
) -> Work[np.ndarray]:
    """(draws of theta, participants), with NaN for those who have none of `rows`."""
    evidence = np.full((theta.shape[1], everyone.layout.participants), np.nan)
    who = everyone.layout.participant[rows]
    if not rows.size:
        return evidence
    if not problem.size:
        sample = everyone.take(rows)
        exact = Scorer(problem, sample)(np.zeros((0, 1, len(rows))))[0]
        evidence[:, np.unique(who)] = np.bincount(sample.layout.participant, exact)
        return evidence
    parts, calls = np.array_split(np.unique(who), -(-len(np.unique(who)) // _PART)), []
    for index, part in enumerate(parts):
        own = np.flatnonzero(np.isin(who, part))
        sample = everyone.take(rows[own])
        calls.append(
            (_log_evidence, problem, sample, stand_ins.of(own), theta, points, (seed, 0, index))
        )
    found = yield f"{problem.model.name}: evidence", calls
    evidence[:, np.unique(who)] = np.concatenate(found, axis=1)
    return evidence


@np.errstate(all="ignore")
def leave_one_out(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017), with its k."""
    left_out, pareto_k = evidence[0].copy(), evidence[0] * 0
    for who in np.flatnonzero(np.ptp(evidence, axis=0) > 0):
        own = evidence[:, who] - left_out[who]
        log_weights = -own - np.logaddexp.reduce(-own)
        with suppress(ValueError):  # the largest weights are equal, so there is no tail to smooth
            log_weights, pareto_k[who] = array_stats().psislw(own)  # it inverts them
        left_out[who] += np.logaddexp.reduce(log_weights + own)
    return left_out, pareto_k


@np.errstate(all="ignore")
def _log_evidence(
    problem: Problem,
    sample: Sample,
    stand_ins: Bumps,
    theta: np.ndarray,
    points: int,
    seed: tuple[int, ...],
) -> np.ndarray:
    """(draws of theta, participants), by importance sampling with about `points` for each.

    Every draw of theta proposes a few points, and every point is then weighed under every draw
    (the balance heuristic of Veach and Guibas 1995).
    """
    population, rng = Population(problem, sample.layout), np.random.default_rng(seed)
    score, calls = Scorer(problem, sample), -(-points // _COPIES)
    source = np.resize(np.arange(theta.shape[1]), (calls, _COPIES))
    found = [_propose(population, stand_ins, score, theta[:, some], rng) for some in source]
    z, log_weight, log_guess = (np.concatenate(part, axis=-2) for part in zip(*found, strict=True))

    log_weight -= log_guess
    log_guess, uses = log_guess[: theta.shape[1]], np.bincount(source.ravel())
    evidence = np.empty_like(log_guess)
    for who, shares in enumerate(population.log_densities(theta, z)):
        shares -= log_guess[:, who]
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(shares, out=shares, where=(counted := shares > -50))
        shares *= counted
        top = log_weight[:, who].max()
        weights = np.exp(log_weight[:, who] - top) / (shares @ uses)
        evidence[:, who] = log_guess[:, who] + top + np.log(weights @ shares + 1e-300)
    return evidence


def _propose(
    population: Population,
    stand_ins: Bumps,
    score: Scorer,
    theta: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A point for each theta, its log weight, and a rough log evidence that theta alone fixes."""
    z = np.empty((*theta.shape[:2], len(population.layout.group)))
    log_mass = np.empty(z.shape[1:])
    for rows, mean, sd in population.in_turn(theta, z):
        normals = Normals.of(stand_ins.of(rows), mean, sd)
        z[..., rows] = normals.draw(rng)
        log_mass[:, rows] = log_total(normals.log_mass)
    log_weight = population.by_participant(log_mass + score(z) - log_total(stand_ins.at(z)[0]))
    return z, np.fmax(log_weight, -np.inf), log_mass[:, population.turns[0]]
