"""Who plays which game, and how a choice becomes a stored trial."""

import json
import math
import secrets
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import numpy as np

from ils_experiments.collection.database import connect, fix_design
from ils_experiments.collection.game import Game, game_type
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError, make_task, task_id

MAX_STARTS_A_MINUTE = 600
_GAMES_IN_MEMORY = 1_000  # any other is replayed from its stored actions when it is next needed
_SEEDS = 10**15  # spreadsheets keep 15 digits


class Refusal(Exception):
    """Why a participant's request was not carried out, in words for that participant."""

    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.CONFLICT) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Player:
    id: int
    participant: str
    completion_code: str
    game: Game


class Study:
    """A `browser` is the hash of a secret that one browser holds, and the only key to a game."""

    def __init__(
        self,
        tasks: Sequence[str],
        data: PathLike,
        task_settings: Mapping[str, Any] | None = None,
        completion_code: str | None = None,
        seed: int | None = None,
    ) -> None:
        self._settings = dict(task_settings or {})
        self._tasks = {id: make_task(id, **self._settings) for id in sorted(map(task_id, tasks))}
        if not tasks or len(self._tasks) < len(tasks):
            raise InputError("Name one task or more, each of them once.")
        if not self._settings.get("continuous", True):
            raise InputError("People always type an amount. Leave out the `continuous` setting.")
        self._game_types = {id: game_type(task) for id, task in self._tasks.items()}
        self._completion_code, self._seed = completion_code, seed
        self._game = lru_cache(_GAMES_IN_MEMORY)(self._new_game)
        self._database = connect(data, create=True)
        try:
            fix_design(self._database, list(self._tasks), self._settings)
        except (InputError, sqlite3.Error) as error:
            self.close()
            raise InputError(f"Cannot use {data}. {error}") from None
        self.id: str = self._one("SELECT id FROM study")["id"]

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that happens inside is on the disk at the end, or else none of it has happened."""
        try:
            with self._database:
                self._database.execute("BEGIN")
                yield
        except Exception:
            self._game.cache_clear()  # envs may be a step ahead of the file
            raise

    def _one(self, query: str, *values: object) -> Any:
        return self._database.execute(query, values).fetchone()

    def _new_game(self, id: int, task: str, seed: int) -> Game:
        return self._game_types[task](task, self._settings, seed)

    def has_game(self, browser: str) -> bool:
        return self._one("SELECT 1 FROM games WHERE browser = ?", browser) is not None

    def find(self, browser: str, participant: str | None) -> Player | None:
        """The browser's game, unless the link names someone else. None means a newcomer."""
        row = self._one("SELECT * FROM games WHERE browser = ?", browser)
        if row and participant in (None, row["participant"]):
            return Player(row["id"], row["participant"], row["completion_code"], self._resume(row))
        if self._one("SELECT 1 FROM games WHERE participant = ?", participant):
            raise Refusal(
                "This participant id has already been used. To go on with your game, open the "
                "link in the browser where you began. If you cannot, contact the researcher.",
                HTTPStatus.FORBIDDEN,
            )
        return None

    def _resume(self, row: sqlite3.Row) -> Game:
        game = self._game(row["id"], row["task"], row["seed"])
        query = "SELECT action, info FROM trials WHERE game = ? AND trial > ? ORDER BY trial"
        for action, info in self._database.execute(query, (row["id"], game.played)).fetchall():
            replayed, stored = game.step(action), json.loads(info)
            if not all(math.isclose(replayed[name], stored[name]) for name in ("win", "loss")):
                self._game.cache_clear()
                raise Refusal("The task has changed since you began. Contact the researcher.")
        return game

    def start(self, browser: str, participant: str | None) -> None:
        """Give a newcomer one of the tasks that have had the fewest players, and a seed."""
        now = time.time()
        query = "SELECT started FROM games ORDER BY id DESC LIMIT 1 OFFSET ?"
        if (oldest := self._one(query, MAX_STARTS_A_MINUTE - 1)) and 0 <= now - oldest[0] < 60:
            raise Refusal(
                "Too many people are starting just now. Try again in a minute.",
                HTTPStatus.TOO_MANY_REQUESTS,
            )
        query = "SELECT count(*) FROM games WHERE task = ?"
        players = {task: self._one(query, task)[0] for task in self._tasks}
        chance = np.random.default_rng(
            None if self._seed is None else [self._seed, sum(players.values())]
        )
        task = min(players, key=lambda task: (players[task], chance.random()))
        self._database.execute(
            "INSERT INTO games VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (
                participant or f"anonymous-{secrets.token_hex(5)}",
                browser,
                task,
                int(chance.integers(_SEEDS)),
                self._tasks[task].horizon,
                self._completion_code or _new_code(),
                now,
            ),
        )

    def play(self, player: Player, trial: str, choice: str, response_time: float | None) -> None:
        """Play the trial that the person's page asked about, if it is still to be played."""
        game = player.game
        if game.finished or trial != str(game.played + 1):
            raise Refusal("That turn had already been played. This is where you are now.")
        try:
            action = game.action_for(choice)
        except InputError as error:
            raise Refusal(str(error), HTTPStatus.UNPROCESSABLE_ENTITY) from None
        info = game.step(action)
        self._database.execute(
            "INSERT INTO trials VALUES (?, ?, ?, ?, ?)",
            (player.id, game.played, action, json.dumps(info), response_time),
        )


def _new_code() -> str:
    """Letters that are hard to mistake, and that no spreadsheet reads as a number or a date."""
    return "".join(secrets.choice("BCDFGHJKMNPQRTVWXZ") for _ in range(8))
