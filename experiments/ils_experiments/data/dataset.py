"""People's trials, with or without a task. Reading makes a Dataset, and analyses take one."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from ils_experiments.data.notation import numbers_or_text
from ils_gym import InputError, Task, make_task
from ils_gym.checks import unknown

SIMULATED_PREFIX = "sim-"
DEFAULT_GROUPS = ("arm", "group", "condition")

GroupColumns: TypeAlias = str | Sequence[str] | None


class Setup(NamedTuple):
    """A task with its settings, and who played it."""

    task_id: str  # "" where no task is named
    settings: dict[str, Any]
    rows: np.ndarray  # of `people`

    def task(self) -> Task | None:
        return make_task(self.task_id, **self.settings) if self.task_id else None


class Groups(NamedTuple):
    columns: list[str]  # none where everyone is in the one group "all"
    labels: "pd.Series[Any]"  # categorical, with a label for each row of `people`


@dataclass(frozen=True)
class Dataset:
    """`people` has a row for each person, or for each person and session:

    - `participant`, and `session` if the data has sessions
    - `task` (an id, or "") and `task_settings` (a JSON object)
    - `n_trials` (answered, with forced ones) and `n_missed`
    - the `carried` columns, as text

    `table` has a row for each answered trial, by person and then in the order played:

    - `person`, a row of `people`
    - `trial`, from 1 through all of that row's games, and `game_trial`, from 1 in each game.
      Both count missed trials.
    - `action`, from 0
    - `win` and `loss`, both zero or more, or else `net`
    - if the data has them: `game`, `forced`, the cues, `payoff_1` and so on (what each action
      would have paid), the task's other info, and `response_time`
    - `file` and `line`
    """

    people: pd.DataFrame
    table: pd.DataFrame
    action_labels: tuple[str, ...]
    carried: list[str] = field(default_factory=list)
    cue_names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the reader understood and left out

    @property
    def net_only(self) -> bool:
        return "net" in self.table

    @property
    def wins(self) -> np.ndarray:
        """Each trial's win. Where there are only nets, the part above zero."""
        if self.net_only:
            return self.table["net"].to_numpy(float).clip(min=0)
        return self.table["win"].to_numpy(float)

    @property
    def losses(self) -> np.ndarray:
        if self.net_only:
            return (0 - self.table["net"]).to_numpy(float).clip(min=0)
        return self.table["loss"].to_numpy(float)

    @property
    def games(self) -> np.ndarray | None:
        """For each trial, a whole number that tells one person's games apart."""
        return pd.factorize(self.table["game"])[0] if "game" in self.table else None

    @property
    def forced(self) -> np.ndarray | None:
        return self.table["forced"].to_numpy(bool) if "forced" in self.table else None

    @property
    def cues(self) -> dict[str, np.ndarray]:
        """What models see before each choice. As in play, their `trial` counts from 1."""
        shown = {name: self.table[name].to_numpy(float) for name in self.cue_names}
        return {"trial": self.table["game_trial"].to_numpy()} | shown

    @property
    def payoffs(self) -> np.ndarray | None:
        """(trials, actions): what each action would have paid, if the data says."""
        names = [f"payoff_{action + 1}" for action in range(len(self.action_labels))]
        return self.table[names].to_numpy(float) if names[-1] in self.table else None

    def setups(self) -> Iterator[Setup]:
        """Each distinct task and settings, in the order in which they first occur."""
        alike = self.people.groupby(["task", "task_settings"], sort=False).ngroup().to_numpy()
        for rows in (np.flatnonzero(alike == number) for number in range(alike.max() + 1)):
            first = self.people.iloc[rows[0]]
            yield Setup(first["task"], json.loads(first["task_settings"]), rows)

    @property
    def settings(self) -> dict[str, Any]:
        """The task keywords that everyone shares."""
        first, *others = (setup.settings for setup in self.setups())
        return {k: v for k, v in first.items() if all(k in o and o[k] == v for o in others)}

    @property
    def identities(self) -> pd.DataFrame:
        """The columns that tell the rows of `people` apart, to start a table of results with."""
        return self.people.filter(["participant", "session", "condition"])

    @property
    def has_sessions(self) -> bool:
        """Whether anyone has more than one session."""
        return "session" in self.people and bool(self.people["participant"].duplicated().any())

    def participants(self) -> np.ndarray:
        """For each row of `people`, its participant's number, from 0.

        Whatever treats rows as independent, or as repeated measures, must go by this. It raises
        an error where an id is in two conditions and nothing says whether that is one person.
        """
        ids = self.people["participant"]
        again = self.people.filter(["participant", "session"]).duplicated()
        if again.any():
            raise InputError(
                f"Participant {ids[again].iloc[0]!r} is in more than one condition. If each id is "
                "one person, pass --column session=condition. If ids start again in each "
                "condition, pass --column sample=condition."
            )
        return np.asarray(pd.factorize(ids)[0])

    @property
    def simulated(self) -> np.ndarray:
        """For each row of `people`, whether its id is one that `simulate` gives."""
        return self.people["participant"].str.contains(f"(?:^|/){SIMULATED_PREFIX}").to_numpy(bool)

    def column(self, name: str) -> str:
        """The per-person column that a user means by `name`."""
        columns = [*self.carried, *self.people.filter(["session"])]
        for column in sorted(columns, key=name.__ne__):
            if column.casefold() == name.strip().casefold():
                return column
        raise unknown("per-person column", name, [*columns, "none"])

    def values(self, name: str) -> "pd.Series[Any]":
        """A per-person column: floats if it holds numbers, and otherwise text. Blanks are NaN."""
        return numbers_or_text(self.people[self.column(name)])

    def groups(self, wanted: GroupColumns = None) -> Groups:
        """By one per-person column or several, or "none". By default: arm, group or condition."""
        if wanted is None or not len(wanted):
            found = {column.casefold() for column in self.carried}
            names = [name for name in DEFAULT_GROUPS if name in found]
            names = [name for name in names if not self._tells_sessions_apart(name)][:1]
        else:
            names = [wanted] if isinstance(wanted, str) else list(wanted)
            names = [
                n for name in names for n in ([name] if name in self.carried else name.split(","))
            ]
        columns = [self.column(name) for name in names if name.casefold() != "none"]
        parts = [self.people[column].replace("", "(blank)") for column in dict.fromkeys(columns)]
        labels = parts[0] if parts else pd.Series("all", self.people.index)
        for part in parts[1:]:
            labels = labels + " / " + part
        return Groups(list(dict.fromkeys(columns)), labels.astype("category").rename("group"))

    def _tells_sessions_apart(self, name: str) -> bool:
        by_participant = self.people.groupby("participant")[self.column(name)]
        return self.has_sessions and bool(by_participant.nunique().max() > 1)

    def select(self, rows: np.ndarray) -> Self:
        """Only these rows of `people` (a mask, or their numbers), in their present order."""
        kept = np.zeros(len(self.people), bool)
        kept[rows] = True
        table = self.table[kept[self.table["person"]]].reset_index(drop=True)
        table["person"] = (np.cumsum(kept) - 1)[table["person"]]
        return replace(self, people=self.people[kept].reset_index(drop=True), table=table)
