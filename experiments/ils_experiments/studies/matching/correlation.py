"""Cross-correlating people's choices with the cases' choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset
from ils_experiments.evaluation.samples import margin
from ils_experiments.jobs.parallel import Workers
from ils_experiments.studies.matching.cases import CASES, Runs

_PEOPLE_PER_PART = 25
SHUFFLES = 3
_RESULTS = ("case", "variant", "peak", "peak_lag", "shuffled")  # people may have such columns too


@dataclass(frozen=True)
class Correlations:
    table: pd.DataFrame  # a row per person, or per session and game, and case
    participants: np.ndarray  # of each of those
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

    one, other = (x / np.linalg.norm(x, axis=-1, keepdims=True) for x in (person, runs))
    return np.asarray(fftconvolve(one, other[..., ::-1], axes=-1))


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


def correlate(
    dataset: Dataset, cases: Sequence[tuple[np.ndarray, list[Runs]]], seed: int, pool: Workers
) -> Correlations:
    """`cases` pairs some rows of `dataset.people` with the runs of the task that they played."""
    table = dataset.table if dataset.forced is None else dataset.table[~dataset.forced]
    keys = list(table.filter(["person", "game"]))
    answers = table.pivot(index=keys, columns="game_trial", values="action")
    answers = answers.reindex(columns=range(1, table["game_trial"].max() + 1))
    choices, games = np.nan_to_num(coded(answers.to_numpy())), answers.index.to_frame(index=False)
    longest = max(played[0].kept_actions.shape[-1] for _, played in cases)
    parts, order = [], []
    for rows, played in cases:
        runs = coded(np.array([case.kept_actions for case in played]))
        runs = np.pad(runs, [(0, 0), (0, 0), (0, longest - runs.shape[-1])])
        own = np.flatnonzero(games["person"].isin(rows))
        for at in range(0, len(own), _PEOPLE_PER_PART):
            parts.append((choices[own[at : at + _PEOPLE_PER_PART]], runs, (seed, 1, own[at])))
        order += list(own)
    peaks, places, totals = zip(*pool.map(_correlograms, parts, "People"), strict=True)
    lags, back = np.arange(1 - longest, choices.shape[-1]), np.argsort(order)
    real, shuffled = np.concatenate(peaks)[back].swapaxes(0, 1)

    ids = dataset.people[list(dict.fromkeys([*dataset.identities, *dataset.carried]))]
    ids = ids.rename(columns={name: f"participant_{name}" for name in _RESULTS})
    ids = ids.iloc[games["person"]].reset_index(drop=True).join(games.filter(["game"]))
    found = ids.merge(pd.DataFrame(CASES)[["case", "variant"]], how="cross").assign(
        peak=real.ravel(),
        peak_lag=lags[np.concatenate(places)[back]].ravel(),
        shuffled=shuffled.ravel(),
    )
    participants = dataset.participants()[games["person"]]
    return Correlations(found, participants, lags, np.sum(totals, axis=0) / len(choices))


def summary(found: Correlations) -> pd.DataFrame:
    """Means by case. The excess has 95% intervals for comparing cases (Morey 2008)."""
    real, shuffled = (
        pd.DataFrame(found.table[name].to_numpy().reshape(-1, len(CASES)))
        .groupby(found.participants)
        .mean()
        for name in ("peak", "shuffled")
    )
    excess = real - shuffled
    within = excess.sub(excess.mean(axis=1), axis=0).std() * np.sqrt(len(CASES) / (len(CASES) - 1))
    error = margin(within, len(excess)).fillna(1)  # one person says nothing about people
    table = pd.DataFrame(CASES).assign(peak=real.mean(), shuffled=shuffled.mean())
    mean = excess.mean()
    return table.assign(excess=mean, ci_low=mean - error, ci_high=mean + error)
