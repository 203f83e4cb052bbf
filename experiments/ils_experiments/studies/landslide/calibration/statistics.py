"""How close a model's mean curve is to the data's. Equation numbers are the paper's.

Rounds are on the last axis, so each function also scores a whole population of curves.
"""

from typing import Any

import numpy as np

SMALLEST_SSD = 1e-12  # stands in for 0, which has no logarithm
_FLAT = 1e-12  # a curve that varies by less differs only by rounding


def ssd1(model: np.ndarray, data: np.ndarray) -> Any:
    """Eq. 14."""
    return ((model - data) ** 2).mean(axis=-1)


def ssd2(model: np.ndarray, data: np.ndarray) -> Any:
    """Eq. 17."""
    return (model.mean(axis=-1) - data.mean(axis=-1)) ** 2


def is_flat(curve: np.ndarray) -> Any:
    return np.ptp(curve, axis=-1) < _FLAT


def correlation(model: np.ndarray, data: np.ndarray) -> Any:
    """Pearson's r, which Eq. 15 prints as R². A flat curve has no trend to share, so r is 0."""
    covariance = ((model - model.mean(axis=-1, keepdims=True)) * (data - data.mean())).mean(axis=-1)
    spread = np.where(is_flat(model) | is_flat(data), np.inf, model.std(axis=-1) * data.std())
    return np.clip(covariance / spread, -1, 1) + 0.0  # never -0


def level_and_trend(model: np.ndarray, data: np.ndarray) -> Any:
    """SSD1 + 1 − r·|r|."""
    r = correlation(model, data)
    return ssd1(model, data) + 1 - r * abs(r)


def paper_objective(model: np.ndarray, data: np.ndarray) -> Any:
    """SSD1 + 1 − r², which scores a falling curve as a perfect match for a rising one."""
    return ssd1(model, data) + 1 - correlation(model, data) ** 2


FORMULAS: dict[object, str] = {
    ssd1: "SSD1",
    ssd2: "SSD2",
    level_and_trend: "SSD1 + 1 − r·|r|",
    paper_objective: "SSD1 + 1 − r²",
}


def aic(ssd: float, observations: int, parameters: int) -> float:
    """Eq. 16 with SSD1 and the number of rounds, and Eq. 18 with SSD2 and 1."""
    return observations * float(np.log(max(ssd, SMALLEST_SSD))) + 2 * parameters


def of_means(model: np.ndarray, data: np.ndarray, parameters: int) -> dict[str, float]:
    error = float(ssd2(model, data))
    return {"ssd2": error, "aic2": aic(error, 1, parameters)}


def of_curves(model: np.ndarray, data: np.ndarray, parameters: int) -> dict[str, float]:
    error, r = float(ssd1(model, data)), float(correlation(model, data))
    return {
        "ssd1": error,
        "r": r,
        "r2": r * r,
        "aic1": aic(error, len(data), parameters),
        **of_means(model, data, parameters),
        "objective": float(level_and_trend(model, data)),
    }
