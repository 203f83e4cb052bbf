"""The reader that serves every command."""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset
from ils_experiments.data.reading import doubts
from ils_experiments.data.reading.actions import Labels, decode
from ils_experiments.data.reading.notes import Notes, count
from ils_experiments.data.reading.parts import Part, understand, with_made_columns
from ils_experiments.data.reading.people import (
    by_person,
    carried_columns,
    people_table,
    who_is_kept,
)
from ils_experiments.data.reading.request import EXTRAS, Request, find_tasks
from ils_experiments.data.reading.roles import chosen_columns, find_column, missing
from ils_experiments.data.reading.roster import Roster, sort_into_people
from ils_experiments.data.reading.sheets import number_groups
from ils_experiments.data.reading.sources import Source, long_sheets
from ils_experiments.output.destinations import PathLike, claim_file
from ils_experiments.output.files import run_record, write_table
from ils_experiments.output.result import Contents, Result
from ils_gym import InputError, condition_of, task_id
from ils_gym.checks import as_list, unknown

logger = logging.getLogger(__name__)

_NEVER_BLANK = ("win", "loss", "net", "income", "investment", "share")
_OWN_COLUMNS: tuple[str, ...] = (
    "participant",
    "session",
    "person",
    "trial",
    "game",
    "game_trial",
    "action",
)
_OWN_COLUMNS += ("forced", "win", "loss", "net", "file", "line", "task", "task_settings")
_JUDGED_TRIALS = 20_000  # of each sheet: enough to tell what its columns hold


def _parts(source: Source, request: Request, notes: Notes) -> tuple[list[Part], Labels]:
    if taken := [cue for cue in request.cues if cue in _OWN_COLUMNS]:
        raise InputError(
            f"A cue cannot be called {taken[0]!r}. Copy that column under another name."
        )
    sheets = [with_made_columns(s, request) for s in long_sheets(source, request.chosen, notes)]
    find_tasks(sheets, request, notes)
    for role, name in request.chosen.items():
        if role not in request.roles:
            raise unknown("column role", role, request.roles)
        for column in name.split(",") if role == "as_is" else [name]:
            if column not in ("", "condition") and not any(find_column(s, column) for s in sheets):
                raise missing(sheets[0], f"column {column!r}", role)
    parts = [understand(sheet, request, notes) for sheet in sheets]
    for role, name in request.chosen.items():
        if (
            name == "condition"
            and not any(role in part.roles for part in parts)
            and role != "as_is"
        ):
            raise missing(sheets[0], f"column {name!r}", role)
    if not any(len(part.answers) for part in parts):
        raise missing(sheets[0], "answered trials", "action")
    labelled = [part for part in parts if len(part.answers) and "action" not in part.values]
    labels, decoded = decode([(p.answers, p.roles["action"]) for p in labelled], request, notes)
    for part, actions in zip(labelled, decoded, strict=True):
        part.values["action"] = actions
    return parts, labels


def _answers(parts: Sequence[Part], request: Request, actions: int, notes: Notes) -> pd.DataFrame:
    """Every part's answered trials, with columns in `simulate`'s order."""
    parts = [part for part in parts if len(part.answers)]
    tables = [pd.DataFrame(part.values, copy=False) for part in parts]
    if any("net" in table for table in tables):
        for table in (table for table in tables if "win" in table):
            table["net"] = table.pop("win") - table.pop("loss")
    for name in _NEVER_BLANK:
        lacking = [part for part, table in zip(parts, tables, strict=True) if name not in table]
        if 0 < len(lacking) < len(parts):
            notes.closing.append(f"Left out {name}, which {lacking[0].answers.name} lacks.")
            tables = [table.drop(columns=name, errors="ignore") for table in tables]
    answers = pd.concat(tables, ignore_index=True)
    if "forced" in answers:
        answers["forced"] = answers["forced"].eq(True)
    for name in answers.columns[answers.dtypes == "object"].difference(list(request.cues)):
        answers[name] = answers[name].astype(float)  # a flag that some files lack
    for cue in request.cues:
        if answers[cue].dtype != float:
            codes, labels = answers[cue].astype(str).factorize(sort=True)
            answers[cue] = codes.astype(float)
            coded = ", ".join(f"{label} is {code}" for code, label in enumerate(labels[:20]))
            notes.closing.append(f"In the cue {cue}, {coded}.")
    payoffs = [f"payoff_{action + 1}" for action in range(actions)]
    payoffs *= set(payoffs) <= set(answers) and f"payoff_{actions + 1}" not in answers
    order = ["action", "forced", "net", *request.info, "share", *request.task_cues, *request.cues]
    return answers.filter(list(dict.fromkeys([*order, *payoffs, *EXTRAS])))


def _check_sequences(parts: Sequence[Part], roster: Roster, request: Request) -> None:
    start = 0
    for part in parts:
        own = roster["answered"] & (roster["answer"] >= start)
        rows = roster.rows.iloc[
            np.flatnonzero(own & (roster["answer"] < start + len(part.answers)))[:_JUDGED_TRIALS]
        ]
        order = rows["answer"].to_numpy() - start
        start += len(part.answers)
        if len(order) and part.values.keys() & {"win", "net"}:
            follows = (rows["person"].diff().eq(0) & rows["trial"].diff().eq(1)).to_numpy()
            sheet = part.answers.take(order)
            values = {name: values[order] for name, values in part.values.items()}
            doubts.check_sequence(sheet, part.roles, values, follows, request)
            doubts.check_stimuli(sheet, part.roles, follows, request)


def _describe(data: Dataset) -> str:
    people, table = data.people, data.table
    fewest, most = people["n_trials"].min(), people["n_trials"].max()
    each = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    who = count(len(people), "person", "people")
    if data.has_sessions:
        who = count(people["participant"].nunique(), "person", "people")
        who += f", {len(people):,} sessions"
    tasks = ", ".join(people["task"].unique())
    text = f"Read {who} and {count(len(table), 'trial')} ({each} each)"
    text += f" of {tasks}." if tasks else f", choosing among {', '.join(data.action_labels)}."
    if data.games is not None:
        games = number_groups(table["person"].to_numpy(), data.games).max() + 1
        text += f" They make {count(games, 'game')}."
    if data.forced is not None:
        text += f" {count(data.forced.sum(), 'trial is', 'trials are')} forced."
    if missed := people["n_missed"].sum():
        text += f" {count(missed, 'missed trial')} left out."
    return text + (f" Per-person columns: {', '.join(data.carried)}." if data.carried else "")


def _read(source: Source, request: Request, include_unfinished: bool) -> Dataset:
    notes = Notes()
    parts, labels = _parts(source, request, notes)
    answers = _answers(parts, request, len(labels), notes)
    roster = sort_into_people(parts, answers, request, notes)
    try:
        _check_sequences(parts, roster, request)
    except InputError as error:
        if "outcome" in request.need:
            raise
        notes.closing.append(f"Left out the outcomes. {error}")
        answers = answers.drop(columns=["win", "loss", "net"], errors="ignore")
    scored = roster["answered"]
    if "forced" in answers:
        scored = scored & ~answers["forced"].to_numpy()[roster["answer"]]
    kept, some_unfinished = who_is_kept(roster, scored, include_unfinished, notes)
    carried = carried_columns(roster, any("participant" in part.roles for part in parts), notes)
    carried = {n: v for n, v in carried.items() if n != "finished" or some_unfinished}
    people = people_table(roster, request, carried)

    played = roster.take(roster["answered"])
    table = played.rows[["person", "trial", "game_trial"]]
    if played.has("game") and by_person(played.labels, "game", played["person"]) is None:
        table.insert(2, "game", played.labels.cells["game"].array)
    if len(played.rows) < len(answers) or (np.diff(played["answer"]) < 0).any():
        answers = answers.iloc[played["answer"]].reset_index(drop=True)
    codes, files = pd.factorize(pd.Index(played.labels.files))
    table = pd.concat([table, answers], axis=1).assign(
        file=pd.Categorical.from_codes(codes[played.labels.file], files),
        line=played.labels.cells.index.to_numpy(),
    )
    cues = [cue for cue in dict.fromkeys([*request.task_cues, *request.cues]) if cue in table]
    about = people.columns[people.columns.get_loc("n_missed") :].tolist()[1:]
    data = Dataset(people, table, labels, about, cues)
    data = data if kept.all() else data.select(kept)
    people = data.people
    last_trials = data.table["trial"].to_numpy()[people["n_trials"].cumsum() - 1]
    if gaps := (last_trials > people["n_trials"] + people["n_missed"]).sum():
        notes.closing.append(f"Trial numbers have gaps for {count(gaps, 'person', 'people')}.")
    for setup in islice(data.setups(), 10 if people["task_settings"].ne("{}").any() else 0):
        if setup.settings.keys() - request.settings:
            arms = people["arm"].iloc[setup.rows].unique() if "arm" in people else []
            whose = f" for {' and '.join(arms)}" if len(arms) else ""
            notes.closing.append(
                f"The data records the settings {json.dumps(setup.settings):.200}{whose}."
            )
    data.notes.extend([*notes.lines(), _describe(data)])
    return data


def read_dataset(
    source: Source | Dataset,
    task: str | None = None,
    *,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[object] | None = None,
    cues: str | Sequence[str] = (),
    include_unfinished: bool = False,
    need: Collection[str] = ("action", "outcome"),
) -> Dataset:
    """People and their trials, for an analysis that will `need` action, outcome or investment."""
    if isinstance(source, Dataset):
        return source
    chosen = chosen_columns(columns)
    request = Request(
        task and task_id(task), task_settings or {}, chosen, actions, as_list(cues), need
    )
    data = _read(source, request, include_unfinished)
    for note in data.notes:
        logger.info("%s", note)
    return data


def _trial_table(data: Dataset, task_given: bool) -> pd.DataFrame:
    """With all that it takes to read the same Dataset back."""
    people = data.people.assign(action_labels=json.dumps(data.action_labels))
    has_task, has_settings = people["task"].ne("").any(), people["task_settings"].ne("{}").any()
    implied = people["task"].map({id: condition_of(id) for id in people["task"].unique()})
    goes_without_saying = task_given or implied.eq(people.get("condition", "")).all()
    wanted = {
        "n_missed": people["n_missed"].any(),
        "task": has_task and (has_settings or "share" in data.table or not goes_without_saying),
        "task_settings": has_settings,
        "action_labels": not has_task,
    }
    first = list(people.filter(["participant", "session"]))
    last = [name for name in data.carried if name not in data.table.columns[:-2]]
    last += [name for name in wanted if wanted[name]]
    people = people[first + last].take(data.table["person"].to_numpy()).reset_index(drop=True)
    internal = ["person", "file", "line", *["game_trial"] * ("game" not in data.table)]
    table = pd.concat([people[first], data.table.drop(columns=internal), people[last]], axis=1)
    if "response_time" in table:  # after all of `simulate`'s columns, as `export` has it
        table["response_time"] = table.pop("response_time")
    return table


def read(
    source: Source,
    task: str | None = None,
    *,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[object] | None = None,
    cues: str | Sequence[str] = (),
    include_unfinished: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """The answered trials in files, folders or DataFrames, in the columns of `simulate`.

    `columns` names a column for each role that is not recognised, and `actions` lists the labels
    of the choices in order. `task` may be left out where the data names it, or has none.
    """
    record = run_record("read", locals())
    need = ("action", "outcome")
    chosen = chosen_columns(columns)
    request = Request(
        task and task_id(task), task_settings or {}, chosen, actions, as_list(cues), need, True
    )
    with claim_file(out, overwrite):
        data = _read(source, request, include_unfinished)
        table = _trial_table(data, task is not None)
        if out is not None:
            write_table(table, out)
    return Result.of(Contents("Trials", record, {"trials": table}, lambda _: data.notes))
