"""People's choices, cut into parts for workers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ils_agents import Context
from ils_agents.likelihood import Choices
from ils_experiments.inference.layout import Layout

_PART_TRIALS = 35_000  # smaller parts would pay more for Python's loop over trials
_PART_PEOPLE = 500


@dataclass(frozen=True)
class Sample:
    """People whose games are of like length share a part, so that little of it is padding."""

    parts: list[tuple[np.ndarray, Choices]]  # who is in the part, and their choices
    lengths: np.ndarray  # each person's scored trials
    layout: Layout
    scored_rows: np.ndarray

    @property
    def group(self) -> np.ndarray:
        return self.layout.group

    @classmethod
    def from_rows(
        cls,
        action: np.ndarray,
        win: np.ndarray,
        loss: np.ndarray,
        lengths: np.ndarray,
        group: Layout | np.ndarray | None = None,
        *,
        game: np.ndarray | None = None,
        forced: np.ndarray | None = None,
        cues: Mapping[str, np.ndarray] | None = None,
        contexts: Sequence[Context] | None = None,
    ) -> Self:
        """From flat columns that hold one person's `lengths` trials after another's.

        `game` is a whole number that tells one person's games apart. They may be interleaved.
        `contexts` gives each person their own, in place of the problem's.
        """
        person = np.arange(len(lengths)).repeat(lengths)
        game = np.zeros(len(person), int) if game is None else game
        order = np.lexsort((game, person))
        is_new = (np.diff(person, prepend=-1) != 0) | (np.diff(game[order], prepend=0) != 0)
        starts = np.flatnonzero(is_new)
        game_lengths, player = np.diff(starts, append=len(order)), person[starts]
        games_each = np.bincount(player)
        longest = np.maximum.reduceat(game_lengths, np.cumsum(games_each) - games_each)

        numbers: dict[Context, int] = {}
        kind = [numbers.setdefault(context, len(numbers)) for context in contexts or ()]

        parts = []
        for who in _alike(longest, lengths, np.array(kind or [0] * len(lengths))):
            own = np.flatnonzero(np.isin(player, who))
            trial = np.arange(longest[who].max())[:, None]
            rows = order[starts[own] + np.minimum(trial, game_lengths[own] - 1)]
            # Filler pays nothing, so that it cannot carry anyone past a model's limit.
            played = trial < game_lengths[own]
            choices = Choices(
                action[rows],
                np.where(played, win[rows], 0),
                np.where(played, loss[rows], 0),
                game_lengths[own],
                games_each[who] if len(own) > len(who) else None,
                None if forced is None else forced[rows],
                {name: values[rows] for name, values in (cues or {}).items()},
                rows,
                contexts[who[0]] if contexts else None,
            )
            parts.append((who, choices))
        scored = np.arange(len(person)) if forced is None else np.flatnonzero(~forced)
        group = np.zeros(len(lengths), int) if group is None else group
        layout = group if isinstance(group, Layout) else Layout(group)
        return cls(parts, np.bincount(person[scored], minlength=len(lengths)), layout, scored)

    def take(self, people: np.ndarray) -> Self:
        """Only these people, who are listed in rising order."""
        parts = []
        for who, choices in self.parts:
            if (kept := np.flatnonzero(np.isin(who, people))).size:
                parts.append((np.searchsorted(people, who[kept]), choices.of(kept)))
        scored = np.isin(np.arange(len(self.lengths)), people).repeat(self.lengths)
        layout = self.layout.take(people)
        return type(self)(parts, self.lengths[people], layout, self.scored_rows[scored])

    def first(self, lengths: np.ndarray) -> Self:
        """Each person's trials, up to their first so many scored ones."""
        last_rows = self.scored_rows[np.cumsum(self.lengths) - self.lengths + lengths - 1]
        parts = []
        for who, choices in self.parts:
            kept = choices.played & (choices.rows <= last_rows[who][choices.player])
            parts.append((who, replace(choices, lengths=kept.sum(axis=0))))
        scored = self.scored_rows[self.scored_rows <= last_rows.repeat(self.lengths)]
        return replace(self, parts=parts, lengths=lengths, scored_rows=scored)

    def split(self, shared: tuple[Any, ...], *per_person: np.ndarray) -> list[tuple[Any, ...]]:
        """Each part's arguments: those shared, its choices, and its rows of the other arrays."""
        return [(*shared, choices, *(x[who] for x in per_person)) for who, choices in self.parts]

    def join(self, results: Sequence[np.ndarray]) -> np.ndarray:
        """The parts' results, with people back in their own order."""
        order = np.concatenate([who for who, _ in self.parts])
        return np.concatenate(results)[np.argsort(order)]


def _alike(longest_game: np.ndarray, trials: np.ndarray, kind: np.ndarray) -> Iterator[np.ndarray]:
    """The people of each part, in their own order. Different kinds never share a part."""
    order = np.lexsort((longest_game, kind))
    size_class = np.log(longest_game[order]) // np.log(4)
    differs = (np.diff(size_class) != 0) | (np.diff(kind[order]) != 0)
    for alike in np.split(order, np.flatnonzero(differs) + 1):
        count = np.ceil(max(trials[alike].sum() / _PART_TRIALS, len(alike) / _PART_PEOPLE))
        yield from map(np.sort, np.array_split(alike, min(int(count), len(alike))))
