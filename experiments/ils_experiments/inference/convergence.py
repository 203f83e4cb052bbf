"""Summaries of posterior draws, with the diagnostics of Vehtari et al. (2021) from ArviZ."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

MOST_R_HAT = 1.05
LEAST_ESS = 400


class Summary(NamedTuple):
    """The chains are pooled, so where they disagree the 95% interval spans them all."""

    mean: np.ndarray
    sd: np.ndarray
    low: np.ndarray
    high: np.ndarray
    r_hat: np.ndarray
    ess_bulk: np.ndarray
    ess_tail: np.ndarray

    @property
    def ess(self) -> np.ndarray:
        return np.asarray(np.minimum(self.ess_bulk, self.ess_tail))

    @property
    def converged(self) -> np.ndarray:
        return np.asarray((self.r_hat <= MOST_R_HAT) & (self.ess >= LEAST_ESS))


def array_stats() -> Any:
    """ArviZ's functions of plain arrays. They are slow to import, and load pandas."""
    return import_module("arviz_stats.base").array_stats


def summarise(draws: np.ndarray) -> Summary:
    """From draws of (chains, draws, ...). Quantities whose draws are NaN get NaN."""
    low, high = np.quantile(np.concatenate(list(draws)), [0.025, 0.975], axis=0)
    bulk = _diagnose("ess", draws, method="bulk")
    tail = _diagnose("ess", draws, method="tail", prob=0.05)
    mean, sd = draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))
    return Summary(mean, sd, low, high, r_hat(draws), bulk, tail)


def r_hat(draws: np.ndarray) -> np.ndarray:
    return _diagnose("rhat", draws)


@np.errstate(all="ignore")  # a chain that never moved has no variance
def _diagnose(name: str, draws: np.ndarray, **options: Any) -> np.ndarray:
    known = np.asarray(np.isfinite(draws).all(axis=(0, 1)))
    found = np.full(known.shape, np.nan)
    if known.any():
        diagnostic = getattr(array_stats(), name)
        found[known] = diagnostic(draws[:, :, known], chain_axis=0, draw_axis=1, **options)
    return found[()]
