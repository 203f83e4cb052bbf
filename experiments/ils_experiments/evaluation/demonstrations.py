"""People's trials as an RL agent would have met them: observations, actions and rewards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ils_experiments.data.dataset import Dataset
from ils_experiments.data.played import as_played
from ils_experiments.data.reading import Source, read_dataset
from ils_gym import InputError, Task

_AMOUNTS = ("win", "loss", "income", "investment", "property")  # in the units of an outcome


class Demonstration(NamedTuple):
    """One game. There is one observation more than there are steps."""

    participant: str
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray  # set on the last step of a game that is shorter than the task
    forced: np.ndarray  # steps whose action the person did not choose


@dataclass(frozen=True)
class Replay:
    """Games as arrays of (steps, games), with filler past each game's length."""

    observations: np.ndarray  # before each step, and after the last
    actions: np.ndarray
    rewards: np.ndarray
    wins: np.ndarray
    losses: np.ndarray
    forced: np.ndarray
    lengths: np.ndarray
    person: np.ndarray  # each game's row of the dataset's people

    @classmethod
    def of(cls, dataset: Dataset, task: Task, rows: np.ndarray, unit: float) -> Self:
        """These rows of the table, which hold whole games. `unit` converts the file's amounts."""
        table = dataset.table.assign(win=dataset.wins, loss=dataset.losses).iloc[rows]
        by_game = table.groupby(_game_keys(dataset), sort=False, observed=True)
        step, game = by_game.cumcount().to_numpy(), by_game.ngroup().to_numpy()
        lengths = np.bincount(game)

        if not task.n_actions and "share" not in table:
            table = table.assign(share=table["investment"] / table["income"])
        games = {}
        for name, values in table.select_dtypes(["number", "bool"]).items():
            games[str(name)] = spread = np.zeros((lengths.max(), len(lengths)))
            spread[step, game] = values.to_numpy(float) * (unit if name in _AMOUNTS else 1)
        actions = games["action"].astype(int) if task.n_actions else games["share"]
        # A cue is recorded with the choice that it was for, and was seen after the one before.
        cues = {name: np.roll(games[name], -1, axis=0) for name in task.cues if name in games}
        seen, rewards = task.recorded(games | cues | {"action": actions})

        played = np.arange(1, len(actions) + 1)[:, None]
        later = np.nan_to_num(np.stack(np.broadcast_arrays(played, *seen), axis=-1))
        first = np.broadcast_to((0, *task.start()[1]), later[:1].shape)
        scales = np.array(list(task.observation_scales.values()), np.float32)
        # People's payoffs may be larger than the task's, whose observations stop at 1.
        observations = np.clip(np.concatenate([first, later]).astype(np.float32) / scales, 0, 1)
        forced = games.get("forced", np.zeros(actions.shape)).astype(bool)
        person = games["person"][0].astype(int)
        return cls(
            observations, actions, rewards, games["win"], games["loss"], forced, lengths, person
        )


def _game_keys(dataset: Dataset) -> list[str]:
    return ["person", "game"] if "game" in dataset.table else ["person"]


def unit_of(dataset: Dataset, task: Task) -> float:
    """What one unit of the file's outcomes is in the task's units."""
    return task.outcome_scale / as_played(dataset).outcome_scale


def demonstrations(
    source: Source,
    task: str | None = None,
    *,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[str] | None = None,
    include_unfinished: bool = False,
) -> list[Demonstration]:
    """Each game in people's trials, in the task's own spaces, for behaviour cloning or Minari.

    Missed trials are left out. A game that is longer than the task is shown as a task of its own
    length would show it.
    """
    dataset = read_dataset(
        source,
        task,
        task_settings=task_settings,
        columns=columns,
        actions=actions,
        include_unfinished=include_unfinished,
    )
    table, found = dataset.table, []
    by_game = table.groupby(_game_keys(dataset), sort=False, observed=True)
    game, length = by_game.ngroup().to_numpy(), by_game["game_trial"].transform("max").to_numpy()
    for setup in dataset.setups():
        if (usual := setup.task()) is None:
            raise InputError(
                "Observations belong to a task. Name the one that these people played."
            )
        theirs, unit = table["person"].isin(setup.rows).to_numpy(), unit_of(dataset, usual)
        horizon = np.maximum(length, usual.horizon)
        for trials in np.unique(horizon[theirs]):
            rows = np.flatnonzero(theirs & (horizon == trials))
            replay = Replay.of(dataset, usual.lasting(trials), rows, unit)
            for column, first in enumerate(rows[np.unique(game[rows], return_index=True)[1]]):
                own = _one_game(dataset, replay, column, finished=length[first] == trials)
                found.append((game[first], own))
    return [own for _, own in sorted(found, key=lambda pair: pair[0])]


def _one_game(dataset: Dataset, replay: Replay, game: int, finished: bool) -> Demonstration:
    steps = replay.lengths[game]
    last = np.arange(steps) == steps - 1
    actions = replay.actions[:steps, game].copy()
    return Demonstration(
        dataset.people["participant"].iloc[replay.person[game]],
        replay.observations[: steps + 1, game].copy(),
        actions if actions.dtype.kind == "i" else actions.astype(np.float32)[:, None],
        replay.rewards[:steps, game].copy(),
        last & finished,
        last & (not finished),
        replay.forced[:steps, game].copy(),
    )
