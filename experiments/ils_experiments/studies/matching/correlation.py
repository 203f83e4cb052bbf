"""Cross-correlating people's choices with the cases' choices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.reading import Trials
from ils_experiments.jobs.parallel import Workers
from ils_experiments.studies.matching.cases import CASES

_PEOPLE_PER_PART = 25
SHUFFLES = 3
_RESULTS = ("case", "variant", "peak", "peak_lag", "shuffled")  # people may have such columns too


@dataclass(frozen=True)
class Correlations:
    table: pd.DataFrame  # a row per person and case
    lags: np.ndarray
    by_lag: np.ndarray  # the mean over people, as (real or shuffled, cases, lags)


def coded(actions: np.ndarray) -> np.ndarray:
    """A is 1 and B is −1."""
    return np.asarray(1.0 - 2 * actions)


def cross_correlation(person: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Σ person[t + lag]·run[t] over the last axis, scaled so that a run meets itself at 1.

    Lags go from 1 − the run's length to the person's length − 1. A missed trial is coded 0.
    """
    from scipy.signal import fftconvolve

    scale = np.sqrt(np.count_nonzero(person, axis=-1, keepdims=True) * runs.shape[-1])
    sums: np.ndarray = fftconvolve(person / scale, runs[..., ::-1], axes=-1)
    return sums


def _correlograms(people: np.ndarray, runs: np.ndarray, seed: Any) -> tuple[np.ndarray, ...]:
    """Each person's peaks and their places, and the sum of their correlograms.

    The model has no favourite button, so signed values would cancel over runs. As in the study,
    an inverse peak counts like a peak.
    """
    rng = np.random.default_rng(seed)
    peaks, places, total = [], [], np.zeros(())
    for person in people:
        answered = person != 0
        # Like the person, a shuffle meets all runs and has its own peak. Averaging over shuffles
        # first would smooth the peak away, and put even a coin above its baseline.
        orders = np.tile(person, (1 + SHUFFLES, 1))
        orders[1:, answered] = rng.permuted(orders[1:, answered], axis=1)
        by_case = [abs(cross_correlation(orders[:, None], r[None])).mean(axis=1) for r in runs]
        sizes = np.stack(by_case, axis=1)
        real, shuffled = sizes[0], sizes[1:]
        peaks.append([real.max(axis=-1), shuffled.max(axis=-1).mean(axis=0)])
        places.append(real.argmax(axis=-1))
        total = total + np.array([real, shuffled.mean(axis=0)])
    return np.array(peaks), np.array(places), total


def correlate(people: Trials, actions: np.ndarray, seed: int, pool: Workers) -> Correlations:
    """`actions` is (cases, runs, trials)."""
    runs = coded(actions)
    answers = people.table.pivot(index="person", columns="trial", values="action")
    answers = answers.reindex(columns=range(1, people.table["trial"].max() + 1))
    choices = np.nan_to_num(coded(answers.to_numpy()))
    ids = people.people[["participant", *people.carried]]
    ids = ids.rename(columns={name: f"participant_{name}" for name in _RESULTS})
    starts = range(0, len(choices), _PEOPLE_PER_PART)
    parts = [(choices[at : at + _PEOPLE_PER_PART], runs, (seed, 1, at)) for at in starts]
    peaks, places, totals = zip(*pool.map(_correlograms, parts, "People"), strict=True)
    lags = np.arange(1 - runs.shape[-1], choices.shape[-1])
    real, shuffled = np.concatenate(peaks).swapaxes(0, 1)
    table = ids.merge(pd.DataFrame(CASES)[["case", "variant"]], how="cross").assign(
        peak=real.ravel(), peak_lag=lags[np.concatenate(places)].ravel(), shuffled=shuffled.ravel()
    )
    return Correlations(table, lags, np.sum(totals, axis=0) / len(choices))


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """Mean peaks by case, with 95% intervals for comparing cases (Cousineau 2005; Morey 2008)."""
    from scipy.stats import t

    real, shuffled = table[["peak", "shuffled"]].to_numpy().T.reshape(2, -1, len(CASES))
    people, mean = len(real), real.mean(axis=0)
    margin = np.ones(len(CASES))  # one person says nothing about people
    if people > 1:
        within = (real - real.mean(axis=1, keepdims=True)).var(axis=0, ddof=1)
        margin = t.ppf(0.975, people - 1) * np.sqrt(within / people * len(CASES) / (len(CASES) - 1))
    return pd.DataFrame(CASES).assign(
        peak=mean,
        ci_low=np.maximum(mean - margin, 0),
        ci_high=np.minimum(mean + margin, 1),
        shuffled=shuffled.mean(axis=0),
    )
