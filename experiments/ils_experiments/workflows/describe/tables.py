"""People's measures as tables: by person, block, group and session."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset, Groups
from ils_experiments.evaluation.measures import Tally
from ils_experiments.workflows.describe import statistics

NAMES = ("measures", "blocks", "groups", "curves", "differences", "sessions", "changes")


@dataclass
class Description:
    dataset: Dataset
    groups: Groups
    tally: Tally
    notes: list[str]

    @cached_property
    def units(self) -> pd.DataFrame:
        """Each row of people's `participant` number, `group` and any `session`."""
        people = self.dataset.people
        units = pd.DataFrame(
            {"participant": self.dataset.participants(), "group": self.groups.labels}
        )
        if self.dataset.has_sessions:
            places = people.groupby("participant").cumcount().groupby(people["session"], sort=False)
            order = places.mean().sort_values(kind="stable").index
            units["session"] = pd.Categorical(people["session"], order)
        return units

    def _long(self, units: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
        wide = units.join(pd.DataFrame(values, units.index).add_prefix("_"))
        table = wide.melt(list(units), var_name="measure")
        codes = np.arange(values.shape[1]).repeat(len(units))
        return table.assign(measure=pd.Categorical.from_codes(codes, pd.Index(self.tally.names)))

    @cached_property
    def values(self) -> pd.DataFrame:
        """The `units`, with a row for each `measure` and its `value`."""
        return self._long(self.units, self.tally.by_person)

    @cached_property
    def _reached(self) -> tuple[np.ndarray, ...]:
        return np.nonzero(self.tally.counts.any(axis=2))

    @cached_property
    def block_values(self) -> pd.DataFrame:
        """As `values`, for each `block` that a person reached."""
        row, block = self._reached
        units = self.units.iloc[row].reset_index(drop=True).assign(block=block + 1)
        return self._long(units, self.tally.by_block[row, block])

    def _beside(self, people: pd.DataFrame, results: dict[str, Any]) -> pd.DataFrame:
        renamed = people.rename(columns={name: f"participant_{name}" for name in results})
        return renamed.reset_index(drop=True).assign(**results)

    def measures(self) -> pd.DataFrame:
        data = self.dataset
        shown = dict.fromkeys([*data.identities, *data.carried, "n_trials", "n_missed"])
        results = dict(zip(self.tally.names, self.tally.by_person.T, strict=True))
        return self._beside(data.people[list(shown)], results)

    def blocks(self) -> pd.DataFrame:
        row, block = self._reached
        shown = dict.fromkeys([*self.dataset.identities, *self.groups.columns])
        results = dict(zip(self.tally.names, self.tally.by_block[row, block].T, strict=True))
        places = {"block": block + 1, "first_trial": block * self.tally.block + 1}
        return self._beside(self.dataset.people[list(shown)].iloc[row], places | results)

    def differences(self) -> pd.DataFrame:
        pairs = list(combinations(self.groups.labels.cat.categories, 2))
        return _compared(self.values, ["measure"], "group", pairs)

    def changes(self) -> pd.DataFrame:
        """Each later session less the first, within each group."""
        first, *later = self.units["session"].cat.categories
        return _compared(self.values, ["measure", "group"], "session", [(s, first) for s in later])

    def tables(self) -> dict[str, Any]:
        sessions = self.dataset.has_sessions
        by_session = ["measure", "group", "session"]
        return {
            "measures": self.measures,
            "blocks": self.blocks,
            "groups": lambda: statistics.means(self.values, ["measure", "group"]),
            "curves": lambda: statistics.means(self.block_values, ["measure", "group", "block"]),
            "differences": self.differences if self.groups.labels.nunique() > 1 else None,
            "sessions": (lambda: statistics.means(self.values, by_session)) if sessions else None,
            "changes": self.changes if sessions else None,
        }


def _compared(
    values: pd.DataFrame, within: list[str], across: str, pairs: Iterable[tuple[Any, Any]]
) -> pd.DataFrame:
    rows = []
    for keys, own in values.groupby(within, observed=True):
        each = own.pivot_table("value", "participant", across, observed=True)
        for one, other in pairs:
            if one in each and other in each:
                found = statistics.difference(each[one], each[other])
                rows.append((*keys, one, other, *found.values()))
    table = pd.DataFrame(rows, columns=[*within, across, "minus", *statistics.DIFFERENCE])
    return table.assign(p_holm=statistics.holm(table["p"].astype(float)))
