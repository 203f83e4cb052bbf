"""The SQLite file that holds one study."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ils_experiments.output.destinations import PathLike
from ils_gym import InputError

APPLICATION_ID = int.from_bytes(b"ILSG")
FORMAT = 1

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE study (id TEXT NOT NULL, tasks TEXT NOT NULL, task_settings TEXT NOT NULL);
INSERT INTO study VALUES (lower(hex(randomblob(4))), '[]', '{{}}');
CREATE TABLE games (
    id INTEGER PRIMARY KEY,
    participant TEXT NOT NULL UNIQUE,
    browser TEXT NOT NULL UNIQUE,  -- a hash of the secret in the player's cookie
    task TEXT NOT NULL,
    seed INTEGER NOT NULL,
    horizon INTEGER NOT NULL,
    completion_code TEXT NOT NULL,
    started REAL NOT NULL  -- Unix time
);
CREATE INDEX games_by_task ON games (task);
CREATE TABLE trials (
    game INTEGER NOT NULL REFERENCES games,
    trial INTEGER NOT NULL,
    action NOT NULL,  -- as given to the env: an index, or a share of income
    info TEXT NOT NULL,  -- as returned by the env, in JSON
    response_time REAL,
    PRIMARY KEY (game, trial)
) WITHOUT ROWID;
COMMIT;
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
            if create and not file.stat().st_size:
                database.executescript(_SCHEMA)
            _check_format(database, file)
            if create:
                database.execute("PRAGMA journal_mode = WAL")  # an export then holds nobody up
            database.execute("PRAGMA synchronous = FULL")
        except sqlite3.Error as error:
            raise InputError(f"Cannot open {file} as a file of `ils serve`: {error}.") from None
        on_failure.pop_all()
    database.row_factory = sqlite3.Row
    return database


def _check_format(database: sqlite3.Connection, file: Path) -> None:
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION_ID:
        raise InputError(f"{file} was not made by `ils serve`. Name another file.")
    if version != FORMAT:
        raise InputError(
            f"{file} has format {version}, and this ils-gym reads format {FORMAT}. Upgrade ils-gym."
        )


def read_design(database: sqlite3.Connection) -> tuple[list[str], dict[str, Any]]:
    """The study's tasks, and their settings."""
    tasks, settings = database.execute("SELECT tasks, task_settings FROM study").fetchone()
    return json.loads(tasks), json.loads(settings)


def fix_design(
    database: sqlite3.Connection, tasks: Sequence[str], settings: Mapping[str, Any]
) -> None:
    """Record the tasks and settings. Once anybody has started, they can no longer change."""
    database.execute(
        "UPDATE study SET tasks = ?, task_settings = ? WHERE NOT EXISTS (SELECT 1 FROM games)",
        (json.dumps(sorted(tasks)), json.dumps(settings)),
    )
    old_tasks, old_settings = read_design(database)
    if (old_tasks, old_settings) != (sorted(tasks), json.loads(json.dumps(settings))):
        options = [f"--task-set {key}={json.dumps(value)}" for key, value in old_settings.items()]
        raise InputError(
            f"This file holds games of `{' '.join([*old_tasks, *options])}`. "
            "Give the same tasks and settings to go on, or another --data file for a new study."
        )
