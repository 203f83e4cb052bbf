"""`ils export`: a table of the trials that people have played."""

import json
import logging
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from ils_experiments.collection.database import connect, read_design
from ils_experiments.data.published import TASK_CONDITIONS
from ils_experiments.output.destinations import PathLike, check_file
from ils_experiments.output.files import write_table
from ils_gym import InputError, make_task, task_id
from ils_gym.checks import unknown
from ils_gym.landslide import Landslide

logger = logging.getLogger(__name__)


def export(
    data: PathLike,
    *,
    task: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """A row for each trial in a file of `ils serve`, which may still be running.

    With `task`, only the people who were given that task.
    """
    if out is not None and Path(out).resolve() == Path(data).resolve():
        raise InputError(f"{out} is the study itself. Give --out another name, such as trials.csv.")
    check_file(out, overwrite)
    with closing(connect(data)) as database:
        try:
            database.execute("BEGIN")  # all queries see the same moment
            tasks, settings = read_design(database)
            if task is not None and task_id(task) not in tasks:
                raise unknown("task for this study", task, tasks)
            games = [
                game
                for game in database.execute("SELECT * FROM games").fetchall()
                if task is None or game["task"] == task_id(task)
            ]
            table = _table(database, games, settings)
        except sqlite3.Error as error:
            raise InputError(f"Cannot read {data}: {error}. Try a backup of it.") from None
    if table.empty:
        raise InputError(f"{data} holds no trials yet. Export once somebody has played.")

    finished = table.loc[table["finished"], "participant"].nunique()
    logger.info(
        "People: %d finished, %d part of the way, %d yet to make a choice.",
        finished,
        (played := table["participant"].nunique()) - finished,
        len(games) - played,
    )
    if out is not None:
        write_table(table, out)
    return table


def _table(
    database: sqlite3.Connection, games: list[sqlite3.Row], settings: Mapping[str, Any]
) -> pd.DataFrame:
    rules = {id: make_task(id, **settings) for id in {game["task"] for game in games}}
    rows, people = [], []
    for game in games:
        query = "SELECT * FROM trials WHERE game = ? ORDER BY trial"
        trials = database.execute(query, (game["id"],)).fetchall()
        finished = len(trials) == game["horizon"]
        person = {
            "condition": TASK_CONDITIONS.get(game["task"], game["task"]),
            "finished": finished,
            "completion_code": game["completion_code"] if finished else "",
            "started": pd.Timestamp(int(game["started"]), unit="s", tz="UTC").isoformat(),
            "task": game["task"],
            "task_settings": json.dumps(settings),
            "seed": game["seed"],
        }
        people += [person] * len(trials)
        for trial in trials:
            row = {"participant": game["participant"], "trial": trial["trial"]}
            row |= {"action": trial["action"], **json.loads(trial["info"])}
            if isinstance(task := rules[game["task"]], Landslide):
                row |= {"action": int(task.bin_of(trial["action"])), "share": trial["action"]}
            rows.append(row | {"response_time": trial["response_time"]})
    return pd.concat([pd.DataFrame(rows), pd.DataFrame(people)], axis="columns")
