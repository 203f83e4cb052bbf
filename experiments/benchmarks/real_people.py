"""The open data sets, as the prediction benchmarks need them."""

import os
from typing import NamedTuple

import numpy as np
import pandas as pd
from measure import SHARED

from ils_agents import Context
from ils_experiments.data.open_data import open_data
from ils_experiments.inference.network import FOLDS, per_choice
from ils_experiments.inference.sample import Sample
from ils_gym import Task, make_task

IOWA, RESTLESS = "iowa617", "restless965"
JOBS = int(os.environ.get("JOBS", "2"))


class People(NamedTuple):
    table: pd.DataFrame
    sample: Sample
    task: Task

    @property
    def context(self):
        return Context.of(self.task)

    @property
    def fold(self):
        return np.arange(len(self.sample.lengths)) % FOLDS

    def score(self, nll, who=slice(None)):
        return "{:.3f} ± {:.3f}".format(*per_choice(nll[who], self.sample.lengths[who]))

    def by_fold(self, nll):
        return ", ".join(self.score(nll, self.fold == fold) for fold in range(FOLDS))


def missing():
    """Why the benchmarks cannot run, if they cannot. They download nothing."""
    if "ILS_DATA" in os.environ or (SHARED / "data").is_dir():
        return None
    return "skipped: set ILS_DATA to a folder that holds the open data's files"


def load(name):
    if (SHARED / "data").is_dir():
        os.environ.setdefault("ILS_DATA", str(SHARED / "data"))
    table = open_data(name)
    answered = table.dropna(subset="action")
    outcomes = (answered[column].to_numpy(float) for column in ("win", "loss"))
    lengths = answered.groupby("participant", sort=False).size().to_numpy()
    sample = Sample.from_rows(answered["action"].to_numpy(int), *outcomes, lengths)
    return People(table, sample, make_task(table["task"].iloc[0]))


def spread_over(rows, count):
    """At most `count` of these rows, evenly spaced, so that every study is among them."""
    return rows[np.unique(np.linspace(0, len(rows) - 1, count).astype(int))]
