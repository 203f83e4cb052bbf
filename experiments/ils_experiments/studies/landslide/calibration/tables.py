"""Calibrations as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.studies.landslide.calibration import statistics
from ils_experiments.studies.landslide.calibration.fits import Fit, Run

FILES = ("calibration.csv", "generalisation.csv", "parameters.csv", "curves.csv")
LABELS = ("model", "condition", "calibrated_on")
MEASURES = ("mean_ratio", "data_mean_ratio", "ssd1", "r", "r2", "aic1", "ssd2", "aic2", "objective")
COLUMNS = (*LABELS, *MEASURES, "minimised", "search_score", "not_pinned_down", "note")


def _labels(fit: Fit, condition: str) -> dict[str, Any]:
    return dict(zip(LABELS, (fit.name, condition, fit.calibrated_on), strict=True))


def _measures(run: Run, parameters: int) -> dict[str, Any]:
    """Only the statistics that the data allows."""
    row: dict[str, Any] = {"mean_ratio": run.curve.mean()}
    data, notes = run.target.curve, []
    if data is None:
        return row
    compare = statistics.of_curves if run.target.has_curve else statistics.of_means
    row |= {"data_mean_ratio": data.mean(), **compare(run.curve, data, parameters)}
    if run.target.has_curve and (statistics.is_flat(data) or statistics.is_flat(run.curve)):
        notes.append("A curve is flat, so r is taken as 0.")
    elif run.target.has_curve and np.ptp(run.curve) < 0.01:
        notes.append("The model's curve varies by under 0.01, so r may be only noise.")
    if row["ssd2"] < statistics.SMALLEST_SSD:  # SSD1 is never the smaller
        notes.append(f"An SSD of 0 counts as {statistics.SMALLEST_SSD:g} in the AIC.")
    return row | {"note": " ".join(notes)} if notes else row


def scores(fits: Sequence[Fit], calibrated: bool) -> pd.DataFrame:
    """In the conditions that each model was calibrated on, or else in the others."""
    rows = []
    for fit in fits:
        searched = {"minimised": fit.found.minimised, "search_score": fit.found.score}
        searched["not_pinned_down"] = " ".join(fit.not_pinned_down)
        rows += [
            _labels(fit, condition)
            | _measures(run, len(fit.parameters))
            | (searched if calibrated else {})
            | fit.parameters
            for condition, run in fit.runs.items()
            if (condition in fit.conditions) == calibrated
        ]
    if not rows:
        return pd.DataFrame(columns=[*LABELS, "mean_ratio"])
    table = pd.DataFrame(rows)
    ours = [name for name in COLUMNS if name in table]
    return table[[*ours, *table.columns.drop(ours)]]


def parameters(fits: Sequence[Fit]) -> pd.DataFrame:
    rows = [
        (fit.name, fit.calibrated_on, name, value, *span, name not in fit.not_pinned_down)
        for fit in fits
        for (name, value), span in zip(fit.parameters.items(), fit.rival_spans.T, strict=True)
    ]
    columns = ["parameter", "value", "rivals_from", "rivals_to", "pinned_down"]
    return pd.DataFrame(rows, columns=["model", "calibrated_on", *columns])


def curves(fits: Sequence[Fit]) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(
            _labels(fit, condition)
            | {"round": np.arange(1, len(run.curve) + 1), "ratio": run.curve}
            | ({"data_ratio": run.target.curve} if run.target.has_curve else {})
        )
        for fit in fits
        for condition, run in fit.runs.items()
    ).reset_index(drop=True)


def of_fits(main: Sequence[Fit], every: Sequence[Fit]) -> dict[str, Any]:
    """The tables of FILES. The calibration table has only the `main` fits."""
    return {
        "calibration": scores(main, calibrated=True),
        "generalisation": scores(every, calibrated=False),
        "parameters": parameters(every),
        "curves": curves(every),
    }
