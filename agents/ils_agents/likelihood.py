"""The likelihood of people's choices, from the functions that a model plays with."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ils_agents.choice import log_probability
from ils_agents.model import Context, Cues, Model, State, Trial


@dataclass(frozen=True)
class Choices:
    """People's games as arrays of (trials, games), with filler past each game's length."""

    action: np.ndarray
    win: np.ndarray
    loss: np.ndarray
    lengths: np.ndarray
    games_each: np.ndarray | None = None  # by person, whose games are adjacent; by default one
    forced: np.ndarray | None = None  # trials that teach, and are not scored
    cues: Mapping[str, np.ndarray] = field(default_factory=dict)
    rows: np.ndarray | None = None  # each trial's row in the table that it came from
    context: Context | None = None  # these people's own, where people's differ

    @property
    def people(self) -> int:
        return len(self.lengths if self.games_each is None else self.games_each)

    @cached_property
    def player(self) -> np.ndarray:
        """The person who played each game."""
        return np.arange(self.people).repeat(1 if self.games_each is None else self.games_each)

    @cached_property
    def played(self) -> np.ndarray:
        return np.asarray(np.arange(len(self.action))[:, None] < self.lengths)

    @cached_property
    def scored(self) -> np.ndarray:
        return self.played if self.forced is None else self.played & ~self.forced

    def games_of(self, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These people's games, one person's after another's, and how many each has."""
        if self.games_each is None:
            return people, np.ones(len(people), int)
        counts = self.games_each[people]
        offsets = np.cumsum(self.games_each)[people] - np.cumsum(counts)
        return np.arange(counts.sum()) + offsets.repeat(counts), counts

    def of(self, people: np.ndarray) -> Self:
        """These people's choices. A person may be listed more than once."""
        games, counts = self.games_of(people)
        own = self.only(games)
        return own if self.games_each is None else replace(own, games_each=counts)

    def only(self, games: np.ndarray) -> Self:
        """These games, as if each were a person's only one."""
        lengths = self.lengths[games]
        longest = max(1, lengths.max())

        def cut(values: np.ndarray) -> np.ndarray:
            return values[:longest].take(games, 1)

        return type(self)(
            cut(self.action),
            cut(self.win),
            cut(self.loss),
            lengths,
            forced=None if self.forced is None else cut(self.forced),
            cues={name: cut(values) for name, values in self.cues.items()},
            rows=None if self.rows is None else cut(self.rows),
            context=self.context,
        )


class Step(NamedTuple):
    """A trial of every game, as a model needs it. Nothing in it depends on the parameters."""

    cues: Cues | None
    trial: Trial
    taken: np.ndarray  # the chosen actions' flat positions in the logits
    scored: np.ndarray | None  # None if all are


def steps(model: Model, choices: Choices) -> Iterator[Step]:
    """The last axis of `model.batch` is games. Axes before it are candidates for the parameters."""
    size, uses_cues = int(np.prod(model.batch)), model.uses_cues()
    positions = np.arange(size).reshape(model.batch)
    rows = zip(choices.action, choices.win, choices.loss, choices.scored, strict=True)
    complete = np.asarray(choices.scored.all(axis=1))
    for t, (action, win, loss, scored) in enumerate(rows, 1):
        shown = {name: values[t - 1] for name, values in choices.cues.items()}
        yield Step(
            Cues({"trial": t} | shown) if uses_cues else None,
            model.trial(t, action, win, loss),
            action * size + positions,
            None if complete[t - 1] else scored,
        )


def _follow(model: Model, steps: Iterable[Step]) -> Iterator[tuple[State, Step, np.ndarray]]:
    state = model.initial_state()
    for step in steps:
        if step.cues is not None:
            state = model.see_cues(state, step.cues)
        yield state, step, model.choice_logits(state, step.trial.t)
        state = model.update(state, step.trial)


def replay(model: Model, choices: Choices) -> Iterator[tuple[State, Trial, np.ndarray]]:
    """Each trial, with the model's state and logits before it."""
    for state, step, logits in _follow(model, steps(model, choices)):
        yield state, step.trial, logits


def log_probabilities(model: Model, choices: Choices | list[Step]) -> Iterator[np.ndarray]:
    """The log probability of each trial's choice, which is 0 where the trial is not scored.

    To score the same choices many times, list their `steps` once.
    """
    prepared = steps(model, choices) if isinstance(choices, Choices) else choices
    for _, step, logits in _follow(model, prepared):
        log_p = log_probability(logits, step.taken)
        yield log_p if step.scored is None else np.where(step.scored, log_p, 0)
