"""The reader that serves every command."""

import json
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset
from ils_experiments.data.reading import doubts
from ils_experiments.data.reading.actions import Labels, decode
from ils_experiments.data.reading.notes import count, count_people
from ils_experiments.data.reading.parts import Part, understand, with_made_columns
from ils_experiments.data.reading.people import by_person, people_table, who_is_kept
from ils_experiments.data.reading.request import EXTRAS, PLACES, Request, find_tasks
from ils_experiments.data.reading.roles import missing, named_column
from ils_experiments.data.reading.roster import sort_into_people
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.sources import Source, long_sheets
from ils_experiments.output.destinations import PathLike, claim_file
from ils_experiments.output.files import run_record, write_table
from ils_experiments.output.result import Contents, Result
from ils_gym import InputError, condition_of
from ils_gym.checks import unknown

logger = logging.getLogger(__name__)

_NEVER_BLANK = ("win", "loss", "net", "income", "investment", "share")
_OWN_COLUMNS = (*PLACES, "person", "action", "forced", "win", "loss", "net", "file", "line")
_JUDGED_TRIALS = 20_000  # of each sheet: enough to tell what its columns hold


def _parts(source: Source, request: Request) -> tuple[list[Part], Labels]:
    for cue in request.cues:
        if cue in (*_OWN_COLUMNS, "task", "task_settings"):
            raise InputError(f"A cue cannot be called {cue!r}. Copy it under another name.")
    sheets = long_sheets(source, request.chosen, request.notes)
    sheets = [with_made_columns(sheet, request) for sheet in sheets]
    find_tasks(sheets, request)
    for role, name in request.chosen.items():
        if role not in request.roles:
            raise unknown("column role", role, request.roles)
        for column in name.split(",") if role == "as_is" else [name]:
            if column and not any(named_column(s, role, column, request.chosen) for s in sheets):
                raise missing(sheets[0], f"column {column!r}", role)
    parts = [understand(sheet, request) for sheet in sheets]
    if not any(len(part.answers) for part in parts):
        raise missing(sheets[0], "answered trials", "action")
    labelled = [part for part in parts if len(part.answers) and "action" not in part.values]
    labels, decoded = decode([part.answers for part in labelled], request)
    for part, actions in zip(labelled, decoded, strict=True):
        part.values["action"] = actions
    return parts, labels


def _check_sequences(
    parts: Sequence[Part], played: Sheet, values: pd.DataFrame, request: Request
) -> None:
    start, answer = 0, played["answer"]
    for _, answers, own in parts:
        rows = np.flatnonzero((answer >= start) & (answer < start + len(answers)))[:_JUDGED_TRIALS]
        if len(rows) and "net" in own:
            steps = played.cells[["person", "trial"]].iloc[rows].diff()
            follows = (steps["person"].eq(0) & steps["trial"].eq(1)).to_numpy()
            sheet = answers.take(answer[rows] - start)
            doubts.check_sequence(sheet, values[list(own)].iloc[rows], follows, request)
            doubts.check_stimuli(sheet, follows, request)
        start += len(answers)


def _in_one_form(
    values: pd.DataFrame, played: Sheet, actions: int, request: Request
) -> pd.DataFrame:
    """What all the files can give, with columns in `simulate`'s order."""
    if "net" in values:
        has_wins = "win" in values and values["win"].count() == values["net"].count()
        values = values.drop(columns=["net"] if has_wins else ["win", "loss"], errors="ignore")
    for name in values.filter(_NEVER_BLANK).columns:
        if values[name].hasnans:
            lacking = played.files[played.file[values[name].isna().argmax()]]
            request.notes.closing.append(f"Left out {name}, which {lacking} lacks.")
            del values[name]
    if "forced" in values:
        values["forced"] = values["forced"].eq(True)
    for name in values.columns[values.dtypes == "object"].difference(list(request.cues)):
        values[name] = values[name].astype(float)  # a flag that some files lack
    for cue in request.cues:
        if values[cue].dtype != float:
            codes, labels = values[cue].astype(str).factorize(sort=True)
            values[cue] = codes.astype(float)
            coded = ", ".join(f"{label} is {code}" for code, label in enumerate(labels[:20]))
            request.notes.closing.append(f"In the cue {cue}, {coded}.")
    payoffs = [f"payoff_{action + 1}" for action in range(actions)]
    if not set(payoffs) <= set(values) or f"payoff_{actions + 1}" in values:
        payoffs = []
    order = ["action", "forced", "net", *request.info, "share", *request.task_cues, *request.cues]
    return values.filter(list(dict.fromkeys([*order, *payoffs, *EXTRAS])))


def _describe(data: Dataset) -> str:
    people, table = data.people, data.table
    fewest, most = people["n_trials"].min(), people["n_trials"].max()
    each = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    who = count_people(len(people))
    if data.has_sessions:
        who = f"{count_people(people['participant'].nunique())}, {len(people):,} sessions"
    tasks = ", ".join(people["task"].unique())
    text = f"Read {who} and {count(len(table), 'trial')} ({each} each)"
    text += f" of {tasks}." if tasks else f", choosing among {', '.join(data.action_labels)}."
    if "game" in table:
        text += f" They make {count(table.groupby(['person', 'game']).ngroups, 'game')}."
    if data.forced is not None:
        text += f" {count(data.forced.sum(), 'trial is', 'trials are')} forced."
    if missed := people["n_missed"].sum():
        text += f" {count(missed, 'missed trial')} left out."
    return text + (f" Per-person columns: {', '.join(data.carried)}." if data.carried else "")


def _closing_notes(data: Dataset, request: Request) -> Iterator[str]:
    people = data.people
    last_trials = data.table["trial"].to_numpy()[people["n_trials"].cumsum() - 1]
    if gaps := (last_trials > people["n_trials"] + people["n_missed"]).sum():
        yield f"Trial numbers have gaps for {count_people(gaps)}."
    for setup in islice(data.setups(), 10 if people["task_settings"].ne("{}").any() else 0):
        if setup.settings.keys() - request.settings:
            arms = people["arm"].iloc[setup.rows].unique() if "arm" in people else []
            whose = f" for {' and '.join(arms)}" if len(arms) else ""
            yield f"The data records the settings {json.dumps(setup.settings):.200}{whose}."
    yield _describe(data)


def _read(source: Source, request: Request, include_unfinished: bool) -> Dataset:
    parts, labels = _parts(source, request)
    values = pd.concat([pd.DataFrame(part.values, copy=False) for part in parts if part.values])
    trials = sort_into_people(Sheet.stack([part.trials for part in parts]), values, request)
    played = trials.take(trials["answered"])
    values = values.take(played["answer"]).reset_index(drop=True)
    try:
        _check_sequences(parts, played, values, request)
    except InputError as error:
        request.do_without_outcomes(error)
        values = values.drop(columns=["win", "loss", "net"], errors="ignore")
    values = _in_one_form(values, played, len(labels), request)

    free = played["person"][~values["forced"]] if "forced" in values else played["person"]
    kept, some_unfinished = who_is_kept(trials, free, include_unfinished, request.notes)
    people = people_table(trials, request, some_unfinished)
    table = played.cells.filter(["person", "trial", "game", "game_trial"]).reset_index(drop=True)
    if "game" in table and by_person(played, "game") is not None:
        del table["game"]
    codes, files = pd.factorize(pd.Index(played.files))
    table = pd.concat([table, values], axis=1).assign(
        file=pd.Categorical.from_codes(codes[played.file], files), line=played.cells.index
    )
    cues = [cue for cue in dict.fromkeys([*request.task_cues, *request.cues]) if cue in table]
    data = Dataset(people, table, labels, people.loc[:, "n_missed":].columns[1:].tolist(), cues)
    data = data if kept.all() else data.select(kept)
    data.notes.extend([*request.notes.lines(), *_closing_notes(data, request)])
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
    request = Request(task, task_settings, columns, actions, cues, need)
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
    request = Request(task, task_settings, columns, actions, cues, need=None)
    with claim_file(out, overwrite):
        data = _read(source, request, include_unfinished)
        table = _trial_table(data, task is not None)
        if out is not None:
            write_table(table, out)
    return Result.of(Contents("Trials", record, {"trials": table}, lambda _: data.notes))
