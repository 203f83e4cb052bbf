"""The behaviour measures that tasks declare, by person and block, for people and agents alike."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ils_experiments.data.dataset import Dataset
from ils_experiments.data.played import as_played
from ils_experiments.output.result import Lazy
from ils_gym import Task
from ils_gym.measures import Games, Measure, general_measures

MOST_BLOCKS = 30


@dataclass(frozen=True)
class Tally:
    """Arrays of (people, blocks, measures). A measure counts only the trials where it applies."""

    measures: dict[str, Measure]
    sums: np.ndarray
    counts: np.ndarray
    block: int  # trials in a block

    @property
    def names(self) -> list[str]:
        return list(self.measures)

    @property
    def by_person(self) -> np.ndarray:
        """(people, measures), NaN where a measure never applied."""
        return _mean(self.sums.sum(axis=1), self.counts.sum(axis=1))

    @property
    def by_block(self) -> np.ndarray:
        return _mean(self.sums, self.counts)

    def pooled(self, owner: np.ndarray) -> Self:
        """The trials of all rows that have one `owner`, as that row."""
        sums, counts = np.zeros((2, owner.max() + 1, *self.sums.shape[1:]))
        np.add.at(sums, owner, self.sums)
        np.add.at(counts, owner, self.counts)
        return replace(self, sums=sums, counts=counts)


def _mean(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def block_size(lengths: Any) -> int:
    """The customary size for games of these lengths: five rounds of 30, twenty trials of 100."""
    typical = int(np.median(lengths))
    customary = typical // (5 if typical % 6 else 6)
    return max(1, customary, math.ceil(np.max(lengths) / MOST_BLOCKS))


def of_play(
    task: Task,
    steps: Iterable[Mapping[str, np.ndarray]],
    block: int | None = None,
    *,
    lengths: np.ndarray | None = None,
) -> Tally:
    """From each trial's action and info. Each player counts for `lengths` trials, or for all."""
    played = list(steps)
    batch = np.broadcast_shapes(*(np.shape(step["action"]) for step in played))

    def stacked(name: str) -> np.ndarray:
        return np.array([np.broadcast_to(step[name], batch).ravel() for step in played])

    action, trial = stacked("action"), np.arange(len(played))
    if lengths is not None:
        action = np.where(trial[:, None] < lengths, action.astype(np.result_type(action, int)), -1)
    games = Lazy({name: partial(stacked, name) for name in played[0]} | {"action": action})
    block = block or block_size(len(played) if lengths is None else lengths)
    measures = {measure.name: measure for measure in task.measures}
    values = np.stack([measure(games) for measure in measures.values()], axis=-1)
    applies = ~np.isnan(values)
    sums = np.add.reduceat(np.where(applies, values, 0), trial[::block])
    counts = np.add.reduceat(applies, trial[::block], dtype=float)
    return Tally(measures, sums.swapaxes(0, 1), counts.swapaxes(0, 1), block)


def of_dataset(
    dataset: Dataset,
    block: int | None = None,
    *,
    tasks: Sequence[Task | None] | None = None,
    probabilities: np.ndarray | None = None,
) -> Tally:
    """A row for each row of `dataset.people`. Blocks go by the place in a game, and pool games.

    `tasks` has each person's, and is by default what `as_played` finds. With `probabilities`
    of (trials, actions), the measures are those that they predict, after the real history.
    """
    table, people = dataset.table, len(dataset.people)
    person, place = table["person"].to_numpy(), table["game_trial"].to_numpy() - 1
    by_game = table.groupby(["person", "game"] if "game" in table else "person", observed=True)
    game = by_game.ngroup().to_numpy()
    block = block or block_size(by_game["game_trial"].max())

    measures: dict[str, Measure] = {}
    values: dict[str, np.ndarray] = {}
    declared, kind = _declared(dataset, tasks or as_played(dataset, need_scale=False).measured_by)
    for rows, cells, games in _as_games(dataset, game, kind[person]):
        for measure in declared[kind[person[rows[0]]]]:
            if measure.name not in measures:
                measures[measure.name], values[measure.name] = measure, np.full(len(table), np.nan)
            if probabilities is None:
                values[measure.name][rows] = measure(games)[cells]
            else:
                each = enumerate(probabilities[rows].T)
                values[measure.name][rows] = sum(p * measure(games, a)[cells] for a, p in each)

    free = True if dataset.forced is None else ~dataset.forced
    blocks = place.max() // block + 1
    cell = person * blocks + place // block
    sums, counts = np.zeros((2, people * blocks, len(measures)))
    for column, value in enumerate(values.values()):
        applies = free & ~np.isnan(value)
        sums[:, column] = np.bincount(cell[applies], value[applies], len(sums))
        counts[:, column] = np.bincount(cell[applies], minlength=len(sums))
    shape = people, blocks, len(measures)
    return Tally(measures, sums.reshape(shape), counts.reshape(shape), block)


def _declared(
    dataset: Dataset, tasks: Sequence[Task | None]
) -> tuple[list[tuple[Measure, ...]], np.ndarray]:
    """The measures of each distinct task, and each person's place in that list."""
    general = general_measures(dataset.action_labels, dataset.wins - dataset.losses)
    declared = {id(task): task for task in tasks}
    places = {key: place for place, key in enumerate(declared)}
    measures = [task.measures if task else general for task in declared.values()]
    return measures, np.array([places[id(task)] for task in tasks])


def _as_games(
    dataset: Dataset, game: np.ndarray, kind: np.ndarray
) -> Iterator[tuple[np.ndarray, tuple[np.ndarray, np.ndarray], Games]]:
    """Rows of the table, their cells in arrays of (trials, games), and those arrays.

    Games of one `kind` and of like length go together, so that little of an array is filler.
    """
    table = dataset.table
    numbers = table.select_dtypes(["number", "bool"])
    columns = {str(name): values.to_numpy() for name, values in numbers.items()}
    columns |= {"win": dataset.wins, "loss": dataset.losses}
    place = table["game_trial"].to_numpy() - 1
    length = table["game_trial"].groupby(game).transform("max").to_numpy()
    for rows in table.groupby([kind, np.log(length) // np.log(4)]).indices.values():
        cells = place[rows], np.unique(game[rows], return_inverse=True)[1]
        spread = {name: partial(_spread, values, rows, cells) for name, values in columns.items()}
        action = np.nan_to_num(spread["action"](), nan=-1).astype(int)
        yield np.asarray(rows), cells, Lazy(spread | {"action": action})


def _spread(values: np.ndarray, rows: Any, cells: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    grid = np.full((cells[0].max() + 1, cells[1].max() + 1), np.nan)
    grid[cells] = values[rows]
    return grid
