"""A participant's evidence: their likelihood, averaged over their group's distribution."""

import numpy as np

from ils_experiments.inference.population import Population
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.scorer import Scorer
from ils_experiments.inference.stand_ins import Bumps, Normals, log_total

COPIES = 32  # points tried for each participant at once


@np.errstate(all="ignore")
def log_evidence(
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
    score, calls = Scorer(problem, sample, COPIES), -(-points // COPIES)
    source = np.resize(np.arange(theta.shape[1]), (calls, COPIES))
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
