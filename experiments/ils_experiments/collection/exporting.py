"""`ils export` and `ils status`: what a study's database holds."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ils_experiments.collection.database import count_people, read_design, reading
from ils_experiments.output.destinations import PathLike, claim_file
from ils_experiments.output.files import run_record, write_table
from ils_experiments.output.result import Contents, Result, Tables
from ils_gym import InputError, task_id
from ils_gym.checks import unknown


def export(
    data: PathLike,
    *,
    task: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """A row for each trial in a file of `ils serve`, which may still be running.

    With `task`, only the people who were given that task. The other tables are `people`, which
    also has those who made no choice, and `texts`, the consent forms and instructions they saw.
    """
    if out is not None and Path(out).resolve() == Path(data).resolve():
        raise InputError(f"{out} is the study itself. Give --out another name, such as trials.csv.")
    with claim_file(out, overwrite):
        with reading(data) as database:
            design = read_design(database)
            games = _games(database, design, task)
            people = _people(games, design)
            trials, texts = _trials(database, games, people), _texts(database)
        if trials.empty:
            raise InputError(f"{data} holds no trials yet. Export once somebody has played.")
        if out is not None:
            write_table(trials, out, private=True)
    tables = {"trials": trials, "people": people, "texts": texts}
    record = run_record("export", {"data": data, "task": task})
    return Result.of(Contents("A study's trials", record, tables, _export_findings, private=True))


def status(data: PathLike) -> Result:
    """How many people have started and finished in each arm. The server may still be running."""
    with reading(data) as database:
        counts, texts, design = count_people(database), _texts(database), read_design(database)
        people = _people(_games(database, design, None), design)
    arms = pd.DataFrame([{"arm": arm, **count._asdict()} for arm, count in counts.items()])
    if arms.empty:
        raise InputError(f"{data} holds no study yet.")
    if "completed" in people:
        completed = people.groupby("arm")["completed"].sum().reindex(arms["arm"], fill_value=0)
        arms.insert(3, "completed", completed.to_numpy())
    record = run_record("status", {"data": data})
    tables = {"arms": arms, "texts": texts}
    return Result.of(Contents("A study's progress", record, tables, _status_findings))


def _export_findings(tables: Tables) -> list[str]:
    trials, people = tables["trials"], tables["people"]
    finished, played = people["finished"].sum(), trials["participant"].nunique()
    findings = [
        f"People: {finished:,} finished, {played - finished:,} part of the way, "
        f"{len(people) - played:,} yet to make a choice.",
        *_without_code(people),
    ]
    if early := trials["early"].sum():
        findings.append(
            f"{early:,} of {len(trials):,} choices were begun before the last result could be "
            "seen. The column `early` marks them."
        )
    return findings


def _status_findings(tables: Tables) -> list[str]:
    arms = tables["arms"]
    counts = f"People: {arms['started'].sum():,} started, {arms['finished'].sum():,} finished."
    return [counts, *_without_code(arms)]


def _without_code(table: pd.DataFrame) -> list[str]:
    waiting = table["finished"].sum() - table.get("completed", table["finished"]).sum()
    if not waiting:
        return []
    return [
        f"Of those who finished the game, {waiting:,} left the final questions unanswered so far, "
        "and got no completion code. The column `completed` leaves them out."
    ]


def _games(
    database: sqlite3.Connection, design: Mapping[str, Any], task: str | None
) -> list[sqlite3.Row]:
    games = database.execute("SELECT * FROM games ORDER BY id").fetchall()
    if task is None:
        return games
    tasks = {name: arm["task"] for name, arm in design["arm"].items()}
    if (wanted := task_id(task)) not in tasks.values():
        raise unknown("task for this study", task, dict.fromkeys(tasks.values()))
    return [game for game in games if tasks[game["arm"]] == wanted]


def _people(games: Sequence[sqlite3.Row], design: Mapping[str, Any]) -> pd.DataFrame:
    rows, links, answers = [], [], []
    for game in games:
        arm, finished = design["arm"][game["arm"]], game["played"] == game["horizon"]
        links.append(json.loads(game["link"]))
        answers.append(json.loads(game["answers"]))
        complete = finished and design["after"].keys() <= answers[-1].keys()
        rows.append(
            {
                "participant": game["participant"],
                "arm": game["arm"],
                "condition": arm["condition"],
                "finished": finished,
                **({"completed": complete} if design["after"] else {}),
                "completion_code": game["completion_code"] if complete else "",
                "started": pd.Timestamp(int(game["started"]), unit="s", tz="UTC").isoformat(),
                "task": arm["task"],
                "task_settings": json.dumps(arm["settings"]),
                "seed": game["seed"],
                "consent_version": game["consent"] or "",
                "instructions_version": game["instructions"] or "",
            }
        )
    parts = [
        pd.DataFrame(rows),
        pd.DataFrame(links).fillna("").add_prefix("link_"),
        pd.DataFrame(answers, columns=[*design["before"], *design["after"]]),
    ]
    return pd.concat(parts, axis="columns")


def _trials(
    database: sqlite3.Connection, games: Sequence[sqlite3.Row], people: pd.DataFrame
) -> pd.DataFrame:
    rows, owners, times, early = [], [], [], []
    for person, game in enumerate(games):
        query = "SELECT * FROM trials WHERE game = ? ORDER BY trial"
        for trial in database.execute(query, (game["id"],)):
            row = {"participant": game["participant"], "trial": trial["trial"]}
            row |= {"action": trial["action"], **json.loads(trial["info"])}
            rows.append(row | json.loads(trial["columns"]))
            owners.append(person)
            times.append(trial["response_time"])
            early.append(trial["early"])
    trials = pd.DataFrame(rows).assign(
        response_time=pd.Series(times, dtype=float), early=pd.Series(early, dtype="boolean")
    )
    own = people.iloc[owners, 1:].reset_index(drop=True)
    # A user's task may have an `arm` of its own.
    return trials.rename(columns={name: f"{name}_in_task" for name in own}).join(own)


def _texts(database: sqlite3.Connection) -> pd.DataFrame:
    queries = [
        f"SELECT '{kind}', version, count(*), text FROM games JOIN texts ON version = {kind} "
        "GROUP BY version ORDER BY min(id)"
        for kind in ("consent", "instructions")
    ]
    rows = [tuple(row) for query in queries for row in database.execute(query)]
    return pd.DataFrame(rows, columns=["kind", "version", "people", "text"])
