"""A Dataset made ready for fitting: who is who, and what the models know of the task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ils_agents import Context
from ils_experiments.data.dataset import Dataset, GroupColumns, Groups
from ils_experiments.data.played import Played, as_played
from ils_experiments.inference.layout import Layout
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.soundness import uses_max_total
from ils_experiments.workflows.fit.covariates import Term, terms_of
from ils_gym import InputError

MOST_GROUPS = 12  # that are shown one by one


@dataclass(frozen=True)
class Study:
    """Arrays have an entry for each row of `data.people`: a person, or a person's session."""

    data: Dataset
    played: Played
    groups: Groups
    participant: np.ndarray  # from 0
    sessions: list[str]  # in order; none unless someone has more than one
    terms: list[Term]
    doubt: str  # why it is unknown whether the rows are different people, if it is

    @classmethod
    def of(cls, data: Dataset, group: GroupColumns, covariates: Sequence[str]) -> Self:
        data = _with_free_choices(data)
        try:
            participant, doubt = data.participants(), ""
        except InputError as error:
            participant, doubt = np.arange(len(data.people)), str(error)
        groups, sessions = _groups(data, group, participant), _sessions(data)
        cells = groups.labels.astype(str) + "\n" + (data.people["session"] if sessions else "")
        terms = terms_of(data, covariates, pd.factorize(cells)[0])
        return cls(data, as_played(data), groups, participant, sessions, terms, doubt)

    @property
    def group_names(self) -> list[str]:
        return list(self.groups.labels.cat.categories)

    @property
    def group_sizes(self) -> "pd.Series[int]":
        return pd.Series(self.participant).groupby(self.groups.labels).nunique()

    @property
    def has_few_groups(self) -> bool:
        return 1 < len(self.group_names) <= MOST_GROUPS

    def cohorts(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each group in each session, and which rows it has. No person is in one twice."""
        labels = self.groups.labels if self.has_few_groups else self.data.groups("none").labels
        for group in labels.cat.categories:
            members = (labels == group).to_numpy()
            if not self.sessions:
                yield group, members
            for session in self.sessions:
                attended = (self.data.people["session"] == session).to_numpy()
                yield f"{group}, session {session}", members & attended

    @cached_property
    def cues(self) -> dict[str, np.ndarray]:
        """The data's cues, and those that a task's settings fix and the data leaves out."""
        table, cues = self.data.table, self.data.cues
        for setup in self.data.setups():
            task = setup.task()
            if task is None:
                continue
            own = table["person"].isin(setup.rows).to_numpy()
            for name, values in task.scheduled_cues(
                table["game_trial"].to_numpy()[own] - 1
            ).items():
                if name not in self.data.cue_names:
                    cues.setdefault(name, np.full(len(table), np.nan))[own] = values
        return cues

    @cached_property
    def context(self) -> Context:
        task, played = self.played.measured_by[0], self.played
        no_task = Context(len(self.data.action_labels), ordered_actions=False)
        return replace(
            Context.of(task) if task else no_task,
            outcome_scale=played.outcome_scale,
            initial_expectancy=played.initial_expectancy,
            max_total=_known(np.fmax.reduce(played.max_total)),
            cues=tuple(name for name in self.cues if name != "trial"),
        )

    def context_of(self, row: int) -> Context:
        own = _known(self.played.max_total[row])
        return self.context if own is None else replace(self.context, max_total=own)

    @cached_property
    def sample(self) -> Sample:
        return self._sample(None)

    def sample_for(self, problem: Problem) -> Sample:
        """People in different contexts cannot share a batch, so split them only where it counts."""
        if len(np.unique(self.played.max_total)) == 1 or not uses_max_total(problem, self.cues):
            return self.sample
        return self._sample([self.context_of(row) for row in range(len(self.participant))])

    def _sample(self, contexts: list[Context] | None) -> Sample:
        data, sessions, terms = self.data, self.sessions, self.terms
        layout = Layout(
            self.groups.labels.cat.codes.to_numpy(int),
            self.participant,
            data.people["session"].map(sessions.index).to_numpy(int) if sessions else None,
            np.column_stack([term.values for term in terms]) if terms else None,
            [term.name for term in terms],
        )
        return Sample.from_rows(
            data.table["action"].to_numpy(int),
            data.wins,
            data.losses,
            data.people["n_trials"].to_numpy(int),
            layout,
            game=data.games,
            forced=data.forced,
            cues=self.cues,
            contexts=contexts,
        )


def _known(amount: float) -> float | None:
    return None if np.isnan(amount) else float(amount)


def _with_free_choices(data: Dataset) -> Dataset:
    if data.forced is None:
        return data
    chose = np.bincount(data.table["person"], ~data.forced) > 0
    if not chose.any():
        raise InputError("Every trial is forced, so there is no choice to fit. Check that column.")
    if chose.all():
        return data
    left_out = ", ".join(data.people["participant"][~chose])
    return replace(data.select(chose), notes=[*data.notes, f"Left out {left_out}: no free choice."])


def _groups(data: Dataset, wanted: GroupColumns, participant: np.ndarray) -> Groups:
    groups = data.groups(wanted)
    moves = groups.labels.groupby(participant).transform("nunique").to_numpy() > 1
    if not moves.any():
        return groups
    if not wanted:
        return data.groups("none")  # a condition that changes with the session is no group
    raise InputError(
        f"Participant {data.people['participant'][moves].iloc[0]!r} changes "
        f"{' or '.join(groups.columns)} between sessions, so that cannot make groups. "
        "Give it as --covariate."
    )


def _sessions(data: Dataset) -> list[str]:
    if not data.has_sessions:
        return []
    values, people = data.values("session"), data.people
    order = values if values.dtype.kind == "f" else people.groupby("participant").cumcount()
    places = order.groupby(people["session"], sort=False).mean()
    return list(places.sort_values(kind="stable").index)
