"""Who plays which game, and how a choice or an answer comes to be stored."""

import hashlib
import json
import math
import secrets
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import numpy as np

from ils_experiments.collection.database import connect, count_people, fix_design, upgrade
from ils_experiments.collection.design import Arm, Design
from ils_experiments.collection.game import Game
from ils_experiments.collection.links import Link
from ils_experiments.collection.questions import Answer, Question
from ils_experiments.collection.refusal import Refusal
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError

MAX_STARTS_A_MINUTE = 600
_GAMES_IN_MEMORY = 1_000  # any other is replayed from its stored actions when it is next needed
_SEEDS = 10**15  # spreadsheets keep 15 digits
_ANONYMOUS = "anonymous-"
_GENERIC_CONSENT = """\
This is a study of how people make decisions. You will play a short game.

The study stores your choices and any answers, how long each choice took, when you took part, and \
the ids in your link, if it has any. It does not store your IP address. A cookie lets you come \
back to your game in this browser.

Taking part is voluntary. You can stop at any time by closing this page; what you have entered \
until then stays stored."""


@dataclass(frozen=True)
class Input:
    """A key press, click or typed amount, for one trial."""

    trial: int
    reply: str
    response_time: float | None = None
    early: bool | None = None
    id: str | None = None


@dataclass
class Player:
    id: int
    link: Link
    completion_code: str
    arm: Arm
    instructions: str
    answers: dict[str, Answer]
    in_doubt: bool  # whether the person at the browser may be somebody else
    game: Game


class Study:
    """A `browser` is the hash of a secret that one browser holds, and the only key to a game."""

    def __init__(self, design: Design, data: PathLike, seed: int | None = None) -> None:
        self.design, self._seed = design, seed
        self.notes: list[str] = []  # for the researcher
        for arm in design.arms.values():
            Game(arm, seed=0).step(0)  # a faulty task fails now, and not in front of somebody
        self._game = lru_cache(_GAMES_IN_MEMORY)(self._new_game)
        self._database = connect(data, create=True)
        try:
            with self.transaction():
                upgrade(self._database)
                fix_design(self._database, design)
                self._wording = self._settle_wording()
                self.consent = self._wording.get("consent", _GENERIC_CONSENT)
                self.consent_version = self._store_text(self.consent)
        except (InputError, sqlite3.Error) as error:
            self.close()
            raise InputError(f"Cannot use {data}. {error}") from None
        self.shared_code = self._wording.get("completion code")
        self.id: str = self._one("SELECT id FROM study")["id"]

    def _settle_wording(self) -> dict[str, str]:
        """Once anybody has started, what a restart leaves out stays as it was."""
        given = {"consent": self.design.consent, "completion code": self.design.completion_code}
        for name, arm in self.design.arms.items():
            given[f"instructions of arm {name}"] = arm.instructions
        started = self._one("SELECT 1 FROM games")
        stored = json.loads(self._one("SELECT wording FROM study")[0]) if started else {}
        wording = stored | {name: text for name, text in given.items() if text}
        for name, text in wording.items():
            if not given[name]:
                self.notes.append(f"Keeping the study's stored {name}.")
            elif stored.get(name, text) != text:
                self.notes.append(f"Newcomers get the new {name}.")
        if "consent" not in wording:
            self.notes.append("People get a generic consent form. Real studies need their own.")
        self._database.execute("UPDATE study SET wording = ?", (json.dumps(wording),))
        return wording

    def _instructions(self, arm: str, game: Game) -> str:
        own = self._wording.get(f"instructions of arm {arm}")
        return own or "\n\n".join(game.task.instructions())

    def _store_text(self, text: str) -> str:
        """Returns its version: letters, so that no spreadsheet reads it as a number."""
        version = _letters(hashlib.sha256(text.encode()).digest())
        self._database.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", (version, text))
        return version

    def close(self) -> None:
        # Closing alone would leave the newest trials in the side file while an export is open.
        with suppress(sqlite3.Error):
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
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

    def _new_game(self, id: int, arm: str, seed: int) -> Game:
        return Game(self.design.arms[arm], seed)

    def game_in(self, browser: str) -> int | None:
        row = self._one("SELECT id FROM games WHERE browser = ?", browser)
        return row["id"] if row else None

    def find(self, browser: str, participant: str | None) -> Player | None:
        """The browser's game, unless the link names someone else. None means a newcomer."""
        query = "SELECT * FROM games LEFT JOIN texts ON version = instructions WHERE browser = ?"
        row = self._one(query, browser)
        if row and participant in (None, row["participant"]):
            return self._player(row)
        if self._one("SELECT 1 FROM games WHERE participant = ?", participant):
            raise Refusal(
                "This participant id has already been used. To go on with your game, open the "
                "link in the browser where you began. If you cannot, contact the researcher.",
                HTTPStatus.FORBIDDEN,
            )
        # Format 1 did not know SONA's ids, so this link may be the one that began the game.
        if row and row["consent"] is None and row["participant"].startswith(_ANONYMOUS):
            return self._player(row)
        return None

    def _player(self, row: sqlite3.Row) -> Player:
        game = self._resume(row)
        return Player(
            row["id"],
            Link(row["participant"], json.loads(row["link"])),
            row["completion_code"],
            self.design.arms[row["arm"]],
            row["text"] or self._instructions(row["arm"], game),
            json.loads(row["answers"]),
            bool(row["in_doubt"]),
            game,
        )

    def _resume(self, row: sqlite3.Row) -> Game:
        game = self._game(row["id"], row["arm"], row["seed"])
        query = "SELECT action, info FROM trials WHERE game = ? AND trial > ? ORDER BY trial"
        for action, info in self._database.execute(query, (row["id"], game.played)).fetchall():
            replayed, stored = game.step(action), json.loads(info)
            if not all(math.isclose(replayed[name], stored[name]) for name in ("win", "loss")):
                self._game.cache_clear()
                raise Refusal("The task has changed since you began. Contact the researcher.")
        return game

    def start(self, browser: str, link: Link) -> None:
        """Give a newcomer a seed, and one of the arms with the fewest people but for dropouts."""
        now = time.time()
        query = "SELECT started FROM games ORDER BY id DESC LIMIT 1 OFFSET ?"
        if (oldest := self._one(query, MAX_STARTS_A_MINUTE - 1)) and 0 <= now - oldest[0] < 60:
            raise Refusal(
                "Too many people are starting just now. Try again in a minute.",
                HTTPStatus.TOO_MANY_REQUESTS,
            )
        counts = count_people(self._database)
        earlier = sum(count.started for count in counts.values())
        chance = np.random.default_rng(None if self._seed is None else [self._seed, earlier])
        arm = min(counts, key=lambda a: (counts[a].finished + counts[a].playing, chance.random()))
        seed = int(chance.integers(_SEEDS))
        (id,) = self._one("SELECT coalesce(max(id), 0) + 1 FROM games")
        game = self._game(id, arm, seed)
        self.hand_over(browser)
        self._database.execute(
            """INSERT INTO games (
                id, participant, browser, arm, seed, horizon, completion_code, started, active,
                consent, instructions, link
            ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                id,
                link.participant or _ANONYMOUS + secrets.token_hex(5),
                browser,
                arm,
                seed,
                game.task.horizon,
                self.shared_code or _letters(secrets.token_bytes()),
                now,
                now,
                self.consent_version,
                self._store_text(self._instructions(arm, game)),
                json.dumps(link.parameters),
            ),
        )

    def hand_over(self, browser: str) -> None:
        """From now on, nobody can open the browser's game."""
        self._database.execute("UPDATE games SET browser = NULL WHERE browser = ?", (browser,))

    def expect_another(self, browser: str) -> None:
        """A newcomer is at this browser, and must not land in the last person's pages."""
        if player := self.find(browser, None):
            if player.game.finished and not self.questions_for(player):
                self.hand_over(browser)
            else:
                self.set_doubt(player, True)

    def set_doubt(self, player: Player, in_doubt: bool) -> None:
        self._database.execute("UPDATE games SET in_doubt = ? WHERE id = ?", (in_doubt, player.id))

    def questions_for(self, player: Player) -> Sequence[Question]:
        """Those that are to be answered now."""
        questions = self.design.after if player.game.finished else self.design.before
        return [question for question in questions if question.name not in player.answers]

    def answer(self, player: Player, form: Mapping[str, str]) -> None:
        answers = {}
        for question in self.questions_for(player):
            try:
                answers[question.name] = question.answer(form.get(question.field, ""))
            except InputError as error:
                message = f"“{question.text}” {error}"
                raise Refusal(message, HTTPStatus.UNPROCESSABLE_ENTITY) from None
        player.answers |= answers
        self._database.execute(
            "UPDATE games SET answers = ?, active = ? WHERE id = ?",
            (json.dumps(player.answers), time.time(), player.id),
        )

    def play(self, player: Player, given: Input) -> None:
        """Play the trial that an input was meant for, unless that input has played it already."""
        game = player.game
        query = "SELECT 1 FROM trials WHERE game = ? AND trial = ? AND input = ?"
        if given.trial <= game.played and self._one(query, player.id, given.trial, given.id):
            return
        if game.finished:
            raise Refusal("The game was over, so your last choice did not count.")
        if given.trial != game.played + 1 or self.questions_for(player):
            raise Refusal("That turn had already been played. This is where you are now.")
        try:
            action, columns = game.read(given.reply)
        except InputError as error:
            raise Refusal(str(error), HTTPStatus.UNPROCESSABLE_ENTITY) from None
        info = game.step(action)
        self._database.execute(
            "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(player.id, game.played, action, json.dumps(info)),
                *(given.response_time, given.early, given.id, json.dumps(columns)),
            ),
        )
        self._database.execute(
            "UPDATE games SET played = ?, active = ? WHERE id = ?",
            (game.played, time.time(), player.id),
        )


def _letters(source: bytes) -> str:
    """Eight that are hard to mistake, and that no spreadsheet reads as a number or a date."""
    alphabet = "BCDFGHJKMNPQRTVWXZ"
    return "".join(alphabet[byte % len(alphabet)] for byte in source[:8])
