"""The tables of `ils recover`."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ils_experiments.inference.estimates import Estimates, best_fits
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample

MEASURABLE = 0.7  # below this correlation, over half of the fitted values' variance is noise


def estimates(fit: Estimates, truth: np.ndarray) -> pd.DataFrame:
    people, names = len(truth), list(fit.problem.bounds)
    columns = {
        "model": fit.problem.model.name,
        "participant": [f"sim-{number}" for number in range(1, people + 1) for _ in names],
        "parameter": names * people,
        "true": truth.ravel(),
        "fitted": fit.values.ravel(),
    }
    if fit.posterior:
        columns["fitted_low"], columns["fitted_high"] = (end.ravel() for end in fit.intervals())
    return pd.DataFrame(columns)


def recovery(values: pd.DataFrame, fits: Sequence[Estimates]) -> pd.DataFrame:
    posteriors, rows = {fit.problem.model.name: fit.posterior for fit in fits}, []
    for (model, parameter), people in values.groupby(["model", "parameter"], sort=False):
        people = people.dropna()
        true, fitted = people["true"], people["fitted"]
        varies = true.nunique() > 1 and fitted.nunique() > 1
        correlation = true.corr(fitted) if varies else 0.0  # a constant measures nothing
        row = {"model": model, "parameter": parameter, "correlation": correlation}
        row |= {"rank_correlation": true.rank().corr(fitted.rank()) if varies else 0.0}
        row |= {"bias": (fitted - true).mean(), "rmse": (fitted - true).pow(2).mean() ** 0.5}
        if posterior := posteriors[str(model)]:
            row["coverage"] = true.between(people["fitted_low"], people["fitted_high"]).mean()
            row["converged"] = posterior.converged
        rows.append(row | {"people": len(people), "measurable": correlation >= MEASURABLE})
    empty = pd.DataFrame(columns=["model", "parameter", "correlation", "measurable"])
    return pd.DataFrame(rows) if rows else empty


def confusion(
    own: Sequence[Estimates], fit_all: Callable[[list[tuple[Problem, Sample]]], list[Estimates]]
) -> pd.DataFrame:
    """Fits each model to the other models' people. `own` are the fits to their own."""
    jobs = [(fit.problem, source.sample) for source in own for fit in own if fit is not source]
    others = iter(fit_all(jobs))
    rows = [[fit if fit is source else next(others) for fit in own] for source in own]
    names = [fit.problem.model.name for fit in own]
    shares = [best_fits(row).mean(axis=1) for row in rows]
    table = pd.DataFrame(shares, pd.Index(names, name="simulated"), names).reset_index()
    if own[0].posterior:
        table["converged"] = [all(f.posterior and f.posterior.converged for f in r) for r in rows]
    return table
