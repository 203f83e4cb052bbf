"""The reader that serves every command."""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset
from ils_experiments.data.published import CONDITION_TASKS, TASK_CONDITIONS
from ils_experiments.data.reading import people as persons
from ils_experiments.data.reading.actions import check_labels, decode
from ils_experiments.data.reading.notes import Notes, count
from ils_experiments.data.reading.parts import Part, Request, understand
from ils_experiments.data.reading.provenance import recorded_settings
from ils_experiments.data.reading.roles import chosen_columns, find_column, missing
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.sources import Source, long_sheets
from ils_experiments.data.reading.text import Text
from ils_experiments.output.destinations import PathLike, check_file
from ils_experiments.output.files import write_table
from ils_gym import InputError, make_task, task_id
from ils_gym.checks import unknown

logger = logging.getLogger(__name__)

_NEVER_BLANK = ("win", "loss", "net", "income", "investment")


@dataclass
class Trials:
    people: pd.DataFrame  # participant, task, n_trials, n_missed, and the `carried` columns
    # A row per answered trial, by person and trial: person (a row of `people`), trial, action,
    # win and loss or else net, the landslide task's income and investment, file and line.
    table: pd.DataFrame
    carried: list[str]
    notes: list[str]
    settings: dict[str, Any]  # the task's keywords: the user's, over any that the data records


def _parts(
    sheets: list[Sheet], request: Request, actions: Sequence[object] | None, notes: Notes
) -> list[Part]:
    for role in request.chosen:
        if role not in request.roles:
            raise unknown("column role", role, request.roles)
    labels = None if actions is None else check_labels(actions, request.rules)
    for role, name in request.chosen.items():
        if name and not any(find_column(s, name) for s in sheets):
            raise missing(sheets[0], f"column {name!r}", role)
    parts = [understand(sheet, request, notes) for sheet in sheets]
    if not any(len(part.answers) for part in parts):
        raise missing(sheets[0], "answered trials", "action")
    labelled = [part for part in parts if len(part.answers) and "action" not in part.values]
    choices = [(part.answers, part.roles["action"]) for part in labelled]
    for part, decoded in zip(labelled, decode(choices, request.rules, labels, notes), strict=True):
        part.values["action"] = decoded
    return parts


def _answers(parts: Sequence[Part], request: Request, notes: Notes) -> dict[str, Any]:
    """The answered trials' values, in `simulate`'s order."""
    parts = [part for part in parts if len(part.answers)]
    if any("net" in part.values for part in parts):
        for values in (part.values for part in parts if "win" in part.values):
            values["net"] = values.pop("win") - values.pop("loss")
    columns: dict[str, Any] = {}
    for name in ("action", "net", *request.info, "response_time"):
        lacking = [part for part in parts if name not in part.values]
        if len(lacking) == len(parts):
            continue
        if lacking and name in _NEVER_BLANK:
            notes.closing.append(f"Left out {name}, which {lacking[0].sheet.name} lacks.")
        else:
            pieces = [p.values.get(name, np.broadcast_to(np.nan, len(p.answers))) for p in parts]
            columns[name] = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
    files = Text.join([Text.repeat(part.sheet.name, len(part.answers)) for part in parts])
    columns["file"] = pd.Categorical.from_codes(files.codes, pd.Index(files.values))
    return columns | {"line": np.concatenate([part.answers.lines for part in parts])}


def _read(
    source: Source, request: Request, actions: Sequence[object] | None, include_unfinished: bool
) -> Trials:
    notes = Notes()
    sheets = long_sheets(source, request.chosen, notes)
    if recorded := recorded_settings(sheets, request.task):
        request = replace(request, settings={**recorded, **request.settings})
        notes.closing.append(f"The data records the task settings {json.dumps(recorded)}.")
    parts = _parts(sheets, request, actions, notes)
    del sheets
    roster = persons.sort_into_people(parts, request, notes)
    answered = np.concatenate([part.answered for part in parts])
    n_trials = np.bincount(roster.person[answered], minlength=len(roster.first_rows))
    n_missed = np.bincount(roster.person) - n_trials + persons.missed_before(parts, roster)

    kept = n_trials > 0
    if not kept.all():
        notes.closing.append(
            f"Left out {count((~kept).sum(), 'person', 'people')} with no answers."
        )
    unfinished = kept & ~persons.who_finished(parts, roster)
    if unfinished.any() and not include_unfinished:
        kept &= ~unfinished
        who = f"{count(unfinished.sum(), 'person', 'people')} who did not finish"
        if not kept.any():
            raise InputError(f"The data holds only {who}. To keep them: --include-unfinished.")
        notes.closing.append(f"Left out {who}. To keep them: --include-unfinished.")

    carried = persons.carried_columns(parts, roster, request)
    if not (include_unfinished and unfinished.any()):
        carried = {name: text for name, text in carried.items() if name.lower() != "finished"}
    if "condition" not in carried and any(roster.condition.used()):
        notes.closing.append("The condition changes within people, so it is not carried.")
        if own := TASK_CONDITIONS.get(request.task or ""):
            carried = {"condition": Text.repeat(own, len(kept))} | carried
    first_rows = roster.first_rows[kept]
    tasks = roster.condition[first_rows].recode(
        lambda c: request.task or CONDITION_TASKS.get(c, "")
    )
    people = pd.DataFrame(
        {
            "participant": roster.participant[first_rows].strings(),
            "task": tasks.strings(),
            "n_trials": n_trials[kept],
            "n_missed": n_missed[kept],
            **{name: text[kept].strings() for name, text in carried.items()},
        }
    )
    columns = {"person": (np.cumsum(kept) - 1)[roster.person[answered]]}
    columns |= {"trial": roster.trial[answered], **_answers(parts, request, notes)}
    rows = roster.order[(answered & kept[roster.person])[roster.order]]
    if len(rows) < len(answered) or (rows[1:] < rows[:-1]).any():
        among_answers = (np.cumsum(answered) - 1)[rows]
        for name in columns:
            columns[name] = columns[name][among_answers]
    last_trials = columns["trial"][np.cumsum(n_trials[kept]) - 1]
    if gaps := np.sum(last_trials > (n_trials + n_missed)[kept]):
        notes.closing.append(f"Trial numbers have gaps for {count(gaps, 'person', 'people')}.")
    notes.closing.append(persons.describe(people, list(carried)))
    # Amounts are in bins by now.
    settings = {name: value for name, value in request.settings.items() if name != "continuous"}
    table = pd.DataFrame(columns, copy=False)
    trials = Trials(people, table, list(carried), notes.lines(), settings)
    for note in trials.notes:
        logger.info("%s", note)
    return trials


def _request(
    task: str | None,
    settings: Mapping[str, Any] | None,
    columns: Mapping[str, str] | None,
    need: Collection[str],
    everything: bool,
) -> Request:
    chosen = chosen_columns(columns)
    return Request(task and task_id(task), settings or {}, chosen, need, everything)


def read_trials(
    source: Source,
    task: str | None = None,
    *,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[object] | None = None,
    include_unfinished: bool = False,
    need: Collection[str] = ("action", "outcome"),
) -> Trials:
    """People and their trials, for an analysis that will `need` action, outcome or investment."""
    request = _request(task, task_settings, columns, need, everything=False)
    return _read(source, request, actions, include_unfinished)


def read(
    source: Source,
    task: str | None = None,
    *,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[object] | None = None,
    include_unfinished: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """The answered trials in files, folders or DataFrames, in the columns of `simulate`.

    `columns` names a column for each role that is not recognised, and `actions` lists the labels
    of the choices in the task's order. A landslide `condition` column can stand in for `task`.
    """
    check_file(out, overwrite)
    request = _request(task, task_settings, columns, ("action", "outcome"), everything=True)
    trials = _read(source, request, actions, include_unfinished)
    per_person = trials.carried + ["n_missed"] * bool(trials.people.n_missed.any())
    people = trials.people[["participant", *per_person]].take(trials.table.person.to_numpy())
    people = people.reset_index(drop=True)
    per_trial = trials.table.drop(columns=["person", "file", "line"])
    table = pd.concat([people[["participant"]], per_trial, people[per_person]], axis=1)
    if "response_time" in table:  # after all of `simulate`'s columns, as `export` has it
        table["response_time"] = table.pop("response_time")
    if out is not None:
        write_table(table, out)
    return table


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
    request = _request(task, task_settings, columns, need, everything="outcome" in need)
    trials = _read(source, request, actions, include_unfinished)
    trials.people.insert(2, "task_settings", json.dumps(trials.settings))
    trials.table.insert(2, "game_trial", trials.table["trial"])
    labels = make_task(trials.people["task"].iloc[0], **trials.settings).action_labels
    return Dataset(trials.people, trials.table, labels, trials.carried, [], trials.notes)
