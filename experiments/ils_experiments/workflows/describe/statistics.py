"""Means and differences over people. A person counts once, however often they took part."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ils_experiments.evaluation.samples import margin

DIFFERENCE = ("in_both", "difference", "ci_low", "ci_high", "effect_size", "p")


def means(values: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """From a long table with `participant` and `value`: a row for each combination of `by`."""
    each = values.groupby([*by, "participant"], observed=True)["value"].mean()
    table = pd.DataFrame(each.groupby(by, observed=True).agg(people="count", mean="mean", sd="std"))
    error = margin(table["sd"], table["people"])
    return table.assign(ci_low=table["mean"] - error, ci_high=table["mean"] + error).reset_index()


@np.errstate(all="ignore")  # one person, or no spread, gives no interval
def difference(one: "pd.Series[Any]", other: "pd.Series[Any]") -> dict[str, float]:
    """The difference of means of two samples, each indexed by participant.

    This is the test of Derrick et al. (2017) for samples that may overlap. With nobody in both it
    is Welch's test, and with everybody in both it is the paired test.
    """
    one, other = one.dropna(), other.dropna()
    paired = np.array([sample.to_numpy() for sample in one.align(other, join="inner")])
    sizes, both = np.array([len(one), len(other)]), paired.shape[1]
    spreads = np.array([one.var(), other.var()])
    errors = spreads / sizes
    r = np.nan_to_num(np.corrcoef(paired)[0, 1]) if both > 1 else 0
    variance = errors.sum() - 2 * r * np.sqrt(spreads.prod()) * both / sizes.prod()
    welch = errors.sum() ** 2 / (errors**2 / (sizes - 1)).sum()
    freedom = both - 1 + (welch - both + 1) * (1 - 2 * both / sizes.sum())
    gap, error = one.mean() - other.mean(), np.sqrt(variance) if variance > 1e-24 else np.nan
    half = stdtrit(freedom, 0.975) * error
    effect = gap / np.sqrt(spreads.mean()) if spreads.sum() > 0 else np.nan
    p = 2 * stdtr(freedom, -abs(gap) / error)
    return dict(zip(DIFFERENCE, (both, gap, gap - half, gap + half, effect, p), strict=True))


def holm(p: "pd.Series[Any]") -> "pd.Series[Any]":
    """p values that allow for all the others (Holm 1979). NaN is no test."""
    rising = p.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p.index)
