"""Which parameters the data pins down.

A rival is a parameter set whose curve lies within two of the data's standard errors of the
winner's curve, or within 0.01 if that is more. Where only a mean is known, means are compared.
"""

from dataclasses import replace

import numpy as np

from ils_experiments.studies.landslide.calibration import search, statistics
from ils_experiments.studies.landslide.calibration.search import Problem

LOOSE = 0.25  # a parameter is not pinned down if rivals span this share of its bounds


def is_loose(spans: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Both are (lowest and highest, parameters)."""
    return np.asarray(np.ptp(spans, axis=0) >= 0.999 * LOOSE * np.ptp(bounds, axis=0))


def spans(problem: Problem, found: np.ndarray, cohort: int, rng: np.random.Generator) -> np.ndarray:
    """Each parameter's lowest and highest value among the rivals of `found[0]` that turn up."""
    winner, (low, high), seed = found[0], problem.bounds, search.new_seed(rng)
    own = problem.curves(winner[None], cohort // 2, seed)
    distance = statistics.ssd1 if problem.has_curves else statistics.ssd2
    allowed = np.array([[target.tolerance] for target in problem.targets])

    def widened(span: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        gaps = list(map(distance, problem.curves(candidates, cohort // 2, seed), own))
        rivals = np.vstack([span, candidates[(gaps <= allowed).all(axis=0)]])
        return np.array([rivals.min(axis=0), rivals.max(axis=0)])

    # First the search's runners-up, and the winner with one parameter at a time moved.
    each = np.eye(len(winner), dtype=bool)
    moved = [np.where(one, np.linspace(low, high, 6), winner) for one in each]
    span = widened(winner, np.concatenate([found, *moved]))

    # Then hold each parameter that still looks firm far away, and let the others make up for it.
    pairs = zip(problem.targets, own, strict=True)
    copied = [replace(target, curve=curve[0], ratios=None) for target, curve in pairs]
    step = LOOSE * (high - low)
    for one in each:
        for far in np.array([[low, winner - step], [winner + step, high]]):
            if far[0, one] < far[1, one] and not is_loose(span, problem.bounds)[one]:
                held = Problem(problem.model, copied, np.where(one, far, problem.bounds))
                span = widened(span, search.evolve(held, distance, cohort // 4, rng).candidates[:4])
    return span
