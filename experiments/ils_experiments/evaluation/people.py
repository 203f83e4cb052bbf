"""Real people's behaviour measures, and how far an agent is from them.

people.csv summarises the open data. `python -m ils_experiments.evaluation.people` rebuilds it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset
from ils_experiments.data.played import as_played
from ils_experiments.data.published import OPEN_STUDIES, PUBLISHED
from ils_experiments.evaluation import measures
from ils_experiments.evaluation.wording import number
from ils_experiments.output.files import to_file
from ils_gym import Task, make_task

FILE = Path(__file__).with_suffix(".csv")


@dataclass(frozen=True)
class People:
    who: str  # for a sentence
    reference: str  # to cite; empty for a user's file
    # A row for each measure: their mean as `low` and `high`, which differ only where a study gives
    # a range over groups, and `sd`, the standard deviation between people.
    figures: pd.DataFrame

    def distance(self, means: dict[str, float]) -> float:
        """The root mean square of an agent's gaps from their means, in their own SDs."""
        low, high, sd = (self.figures[name] for name in ("low", "high", "sd"))
        own = pd.Series(means, dtype=float).reindex(self.figures.index)
        gaps = (own - own.clip(low, high)) / sd.where(sd > 0)
        return float(np.sqrt((gaps**2).mean()))

    def mean_text(self, measure: str) -> str:
        ends = (number(self.figures[name][measure]) for name in ("low", "high"))
        return " to ".join(dict.fromkeys(ends))


def known_for(task: Task) -> People | None:
    """The people who played this task with these settings, if ils-gym has any."""
    for study in PUBLISHED:
        if _is_among(task, study.task, study.settings):
            row = {"low": study.low, "high": study.high, "sd": study.sd}
            return People(study.who, study.reference, pd.DataFrame(row, [study.measure]))
    for data in OPEN_STUDIES:
        if _is_among(task, data.task, data.settings):
            summaries = pd.read_csv(FILE, index_col="measure")
            own = summaries[summaries["data"] == data.name]
            return People(data.who, own["reference"].iloc[0], _figures(own))
    return None


def in_file(dataset: Dataset) -> People:
    count, simulated = dataset.people["participant"].nunique(), dataset.simulated.any()
    who = f"the {count:,} {'simulated ' * bool(simulated)}people of your data"
    return People(who, "", _figures(_summary(dataset)))


def first_trials(dataset: Dataset, trials: int) -> Dataset:
    """Games that are longer than an agent's, cut to its length."""
    kept = dataset.table[dataset.table["game_trial"] <= trials].reset_index(drop=True)
    return replace(dataset, table=kept).select(kept["person"].unique())


def _is_among(task: Task, id: str, settings: Iterable[dict[str, Any]]) -> bool:
    """Whether a player would meet the same game. The base class's keywords are for models."""

    def game(rules: Task) -> tuple[type, str]:
        for_models = dict.fromkeys(field.name for field in fields(Task))
        return type(rules), repr(rules.keywords | for_models)

    return any(game(task) == game(make_task(id, **keywords)) for keywords in settings)


def _summary(dataset: Dataset) -> pd.DataFrame:
    tally = measures.of_dataset(dataset, tasks=as_played(dataset, need_scale=False).measured_by)
    by_person = pd.DataFrame(tally.pooled(dataset.participants()).by_person, columns=tally.names)
    summary = {"mean": by_person.mean(), "sd": by_person.std(), "people": by_person.count()}
    return pd.DataFrame(summary).dropna(subset="mean").rename_axis("measure")


def _figures(summary: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"low": summary["mean"], "high": summary["mean"], "sd": summary["sd"]})


def summarise_open_data() -> pd.DataFrame:
    """What people.csv holds."""
    from ils_experiments.data.open_data import SETS, open_data
    from ils_experiments.data.reading import read_dataset

    parts = []
    for study in OPEN_STUDIES:
        dataset = read_dataset(open_data(study.name), study.task)
        summary = _summary(first_trials(dataset, make_task(study.task).horizon)).round(4)
        credit = {"reference": SETS[study.name].citation, "licence": SETS[study.name].licence}
        parts.append(summary.reset_index().assign(data=study.name, **credit))
    return pd.concat(parts)


if __name__ == "__main__":
    to_file(summarise_open_data(), FILE)
