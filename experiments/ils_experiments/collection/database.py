"""The SQLite file that holds one study."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ils_experiments.collection.design import Design, design_of_tasks, label_of
from ils_experiments.collection.game import Game
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError, task_ids
from ils_gym.checks import unknown
from ils_gym.words import amount_of, figure

APPLICATION_ID = int.from_bytes(b"ILSG")
FORMAT = 2

# Times are Unix times.
_TABLES = """
CREATE TABLE study (
    id TEXT NOT NULL,
    design TEXT NOT NULL,  -- Design.record(), in JSON
    wording TEXT NOT NULL,  -- the lab's consent form, instructions and code, in JSON
    replace_after_minutes REAL
);
CREATE TABLE texts (version TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE games (
    id INTEGER PRIMARY KEY,
    participant TEXT NOT NULL UNIQUE,
    browser TEXT UNIQUE,  -- a hash of the secret in the player's cookie, until it is handed over
    arm TEXT NOT NULL,
    seed INTEGER NOT NULL,
    horizon INTEGER NOT NULL,
    completion_code TEXT NOT NULL,
    started REAL NOT NULL,
    active REAL NOT NULL,  -- when the player last did anything
    played INTEGER NOT NULL DEFAULT 0,
    in_doubt INTEGER NOT NULL DEFAULT 0,  -- somebody else's link was opened in that browser
    consent TEXT REFERENCES texts,  -- format 1 did not record the texts
    instructions TEXT REFERENCES texts,
    link TEXT NOT NULL DEFAULT '{}',  -- kept parameters, in JSON
    answers TEXT NOT NULL DEFAULT '{}'  -- in JSON, with null for a question that was skipped
);
CREATE TABLE trials (
    game INTEGER NOT NULL REFERENCES games,
    trial INTEGER NOT NULL,
    action NOT NULL,  -- as given to the env: an index, or a share of income
    info TEXT NOT NULL,  -- as returned by the env, in JSON
    response_time REAL,
    early INTEGER,
    input TEXT,  -- the page's name for the key press or click, which it may send many times
    columns TEXT NOT NULL DEFAULT '{}',  -- Game.columns(), in JSON
    PRIMARY KEY (game, trial)
) WITHOUT ROWID
"""


def connect(path: PathLike, *, create: bool = False) -> sqlite3.Connection:
    """A study's database, in which a commit is on the disk by the time it returns."""
    file = Path(path)
    if create and not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)  # ids are personal data
    with ExitStack() as on_failure:
        try:
            # A server may be set up in one thread and run in another, but never uses two at once.
            database = sqlite3.connect(
                f"{file.absolute().as_uri()}?mode=rw",
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
            on_failure.callback(database.close)
            database.execute("PRAGMA synchronous = FULL")
            database.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync stops at the cache
            if create and not file.stat().st_size:
                with database:
                    database.execute("BEGIN")
                    _create_tables(database)
                    database.execute(
                        "INSERT INTO study VALUES (lower(hex(randomblob(4))), ?, '{}', NULL)",
                        (json.dumps(Design({}).record()),),
                    )
            _check_format(database, file)
            if create:
                database.execute("PRAGMA journal_mode = WAL")  # an export then holds nobody up
        except sqlite3.Error as error:
            raise InputError(f"Cannot open {file} as a file of `ils serve`: {error}.") from None
        on_failure.pop_all()
    database.row_factory = sqlite3.Row
    return database


@contextmanager
def reading(path: PathLike) -> Iterator[sqlite3.Connection]:
    """The study at one moment, in today's format. The file stays as it is."""
    with closing(connect(path)) as database, closing(sqlite3.connect(":memory:")) as copy:
        try:
            if _format(database) == FORMAT:
                database.execute("BEGIN")
                yield database
            else:
                database.backup(copy)
                copy.row_factory = sqlite3.Row
                upgrade(copy)
                yield copy
        except sqlite3.Error as error:
            raise InputError(f"Cannot read {path}: {error}. Try a backup of it.") from None


def _create_tables(database: sqlite3.Connection) -> None:
    for statement in _TABLES.split(";"):  # executescript would commit the caller's transaction
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT}")


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _check_format(database: sqlite3.Connection, file: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{file} was not made by `ils serve`. Name another file.")
    if not 1 <= _format(database) <= FORMAT:
        raise InputError(
            f"{file} has format {_format(database)}, and this ils-gym reads formats up to "
            f"{FORMAT}. Upgrade ils-gym."
        )


def upgrade(database: sqlite3.Connection) -> None:
    """Bring a study of format 1 up to date, within the caller's transaction."""
    if _format(database) == FORMAT:
        return
    id, tasks, settings = database.execute("SELECT id, tasks, task_settings FROM study").fetchone()
    tasks = json.loads(tasks)
    for task in tasks:
        if task not in task_ids():  # any other name could run code
            raise unknown("task", task, task_ids())
    design = design_of_tasks(tasks, json.loads(settings)) if tasks else Design({})
    database.execute("DROP TABLE study")
    for table in ("games", "trials"):
        database.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    _create_tables(database)
    database.execute(
        "INSERT INTO study VALUES (?, ?, '{}', NULL)", (id, json.dumps(design.record()))
    )
    database.create_function("label_of", 1, label_of)
    database.execute(
        """INSERT INTO games (
            id, participant, browser, arm, seed, horizon, completion_code, started, active, played
        ) SELECT id, participant, browser, label_of(task), seed, horizon, completion_code, started,
            started, (SELECT count(*) FROM old_trials WHERE game = id) FROM old_games"""
    )
    database.execute(
        "INSERT INTO trials (game, trial, action, info, response_time) SELECT * FROM old_trials"
    )
    for table in ("trials", "games"):
        database.execute(f"DROP TABLE old_{table}")
    for id, arm, seed in database.execute("SELECT id, arm, seed FROM games").fetchall():
        if design.arms[arm].rules.invests:
            _recover_amounts(database, id, Game(design.arms[arm], seed))


def _recover_amounts(database: sqlite3.Connection, id: int, game: Game) -> None:
    """Format 1 kept only the share. A replay gives the income that the person was shown."""
    query = "SELECT trial, action FROM trials WHERE game = ? ORDER BY trial"
    for trial, share in database.execute(query, (id,)).fetchall():
        income = game.seen["income"]
        amount = amount_of(income, figure(income)) if share == 1 else share * income
        database.execute(
            "UPDATE trials SET columns = ? WHERE game = ? AND trial = ?",
            (json.dumps(game.columns(share, float(f"{amount:.14g}"))), id, trial),
        )
        game.step(share)


def read_design(database: sqlite3.Connection) -> dict[str, Any]:
    return dict(json.loads(database.execute("SELECT design FROM study").fetchone()[0]))


def fix_design(database: sqlite3.Connection, design: Design) -> None:
    """Record the arms and questions. Once anybody has started, they can no longer change."""
    new, old = design.record(), read_design(database)
    if new != old and database.execute("SELECT 1 FROM games").fetchone():
        raise InputError(
            f"It holds games of {_described(old, new)}. Give the same to go on, or another --data "
            "file for a new study."
        )
    database.execute(
        "UPDATE study SET design = ?, replace_after_minutes = ?",
        (json.dumps(new), design.replace_after_minutes),
    )


def _described(old: Any, new: Any) -> str:
    """The stored design: as a short command if it was one, and else by its first changed key."""
    arms = list(old["arm"].values())
    tasks, settings = [arm["task"] for arm in arms], arms[0]["settings"]
    if list(old["arm"]) == [arm["condition"] for arm in arms] and not old["before"] | old["after"]:
        options = [f"--task-set {key}={json.dumps(value)}" for key, value in settings.items()]
        return f"`{' '.join([*tasks, *options])}`"
    keys = []
    while isinstance(old, dict) and isinstance(new, dict):
        keys.append(next(key for key in old | new if old.get(key, ...) != new.get(key, ...)))
        old, new = old.get(keys[-1]), new.get(keys[-1])
    value = "absent" if old is None else json.dumps(old, ensure_ascii=False)
    return f"a study file in which {'.'.join(keys)} is {value}"


class People(NamedTuple):
    started: int = 0
    finished: int = 0  # played every trial
    playing: int = 0
    dropped_out: int = 0  # did nothing for `replace_after_minutes`


def count_people(database: sqlite3.Connection) -> dict[str, People]:
    """By arm, in the design's order."""
    (minutes,) = database.execute("SELECT replace_after_minutes FROM study").fetchone()
    counts = dict.fromkeys(read_design(database)["arm"], People())
    for arm, started, finished, playing in database.execute(
        """SELECT arm, count(*), sum(played = horizon), sum(played < horizon AND active >= ?)
        FROM games GROUP BY arm""",
        (time.time() - 60 * minutes if minutes else 0,),
    ):
        counts[arm] = People(started, finished, playing, started - finished - playing)
    return counts
