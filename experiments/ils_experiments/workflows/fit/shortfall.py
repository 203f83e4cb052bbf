"""On which kinds of trial each model predicts new people less well than the network does."""

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset
from ils_experiments.workflows.fit.fitted import Fitted

_OPENING = 0.1  # of a game


def shortfall_table(fitted: Fitted) -> pd.DataFrame:
    assert fitted.network
    kinds, frames = _kinds(fitted.study.data), []
    for name, log_p in fitted.log_p_as_new.items():
        trials = pd.DataFrame({"nll": -log_p, "network_nll": -fitted.network.log_p}).dropna()
        by_kind = trials.groupby(kinds)
        table = by_kind.size().rename("trials").to_frame().join(by_kind.mean())
        table["shortfall"] = table["nll"] - table["network_nll"]
        table["part_of_gap"] = table["shortfall"] * table["trials"] / len(trials)
        table = table.sort_values("part_of_gap", ascending=False).reset_index(names="kind")
        frames.append(pd.DataFrame({"model": name} | dict(table)))
    return pd.concat(frames, ignore_index=True)


def good_outcome(data: Dataset) -> float:
    """A good outcome is above this: zero, or the median where every trial pays."""
    net = data.wins - data.losses
    return float(np.median(net)) if net.min() > 0 else 0.0


def _kinds(data: Dataset) -> "pd.Series[str]":
    table = data.table.assign(good=data.wins - data.losses > good_outcome(data))
    games = table.groupby(list(table.filter(["person", "game"])), observed=True)
    move = np.where(table["action"] == games["action"].shift(), "staying", "switching")
    last = np.where(games["good"].shift(fill_value=False), "good", "poor")
    kinds = pd.Series(move, dtype=str) + " after a " + pd.Series(last, dtype=str) + " outcome"
    opening = games.cumcount() < _OPENING * games["action"].transform("size")
    return kinds.mask(opening, "the first tenth of a game")
