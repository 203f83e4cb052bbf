"""The table of people: who is kept, and the columns that describe them."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import DEFAULT_GROUPS
from ils_experiments.data.notation import UNSAVED, flag, label_key
from ils_experiments.data.reading.notes import Notes, count_people
from ils_experiments.data.reading.parts import SPARE
from ils_experiments.data.reading.request import Request
from ils_experiments.data.reading.sheets import Sheet, first_rows
from ils_gym import InputError, condition_of


def by_person(trials: Sheet, column: str) -> Any:
    """Each person's value, or None if someone has two. It may be typed once, and in any case."""
    person = trials["person"]
    first_few = trials.cells[column].iloc[: min(np.searchsorted(person, 1), 20)]
    if len(set(first_few)) > 4 or UNSAVED in trials.texts(column):  # spares most columns the work
        return None
    trials = trials.respelled(column, label_key)
    row = np.full(person[-1] + 1, -1)
    filled = np.flatnonzero(~trials.matches(column, "|#?n/?a|nan"))
    for rows in (np.flatnonzero(trials.typed(column)), filled):  # NA only if there is no more
        row[person[rows[::-1]]] = rows[::-1]
    folded = pd.factorize(np.array([text.casefold() for text in trials.texts(column)], object))[0]
    folded = folded[trials.codes(column)]
    if row.max() < 0 or (folded[filled] != folded[row[person[filled]]]).any():
        return None
    return trials.cells[column].array.take(row, allow_fill=True, fill_value="")


def _carried_columns(trials: Sheet, notes: Notes) -> dict[str, Any]:
    """By person, each column that says something of people and not of trials."""
    person = trials["person"]
    spellings: dict[str, str] = {"ntrials": "", "n_trials": ""}
    for column in trials.columns:  # files may differ in a name's letter case
        if column.startswith(SPARE) or column in ("condition", "group", "finished"):
            first = spellings.setdefault(column.removeprefix(SPARE).casefold(), column)
            if first not in ("", column):
                merged = np.where(trials.typed(first), trials.cells[first], trials.cells[column])
                trials = trials.assign({first: pd.array(merged, dtype="str")})
    for name, texts in trials.names_of_files.items():  # a file or folder may hold a group
        is_shared = name == "folder" or "participant" in trials.roles
        if is_shared and name not in spellings and 1 < len(set(texts)) < person[-1] + 1:
            trials, spellings[name] = trials.assign({name: trials.by_file(texts)}), name
    found = {c.removeprefix(SPARE): by_person(trials, c) for c in spellings.values() if c}
    for name in DEFAULT_GROUPS:
        column = spellings.get(name, "")
        if column and found[column.removeprefix(SPARE)] is None and trials.typed(column).any():
            notes.closing.append(f"The {name} changes within people, so it is not carried.")
    return {name: values for name, values in found.items() if values is not None}


def who_is_kept(
    trials: Sheet, free: np.ndarray, include_unfinished: bool, notes: Notes
) -> tuple[np.ndarray, bool]:
    """Also whether anyone kept did not finish. `free` holds the person of each free choice."""
    kept = np.bincount(free, minlength=trials["person"][-1] + 1) > 0
    if not kept.any():
        raise InputError(f"{trials.name} has only forced trials, and no free choice.")
    if not kept.all():
        notes.closing.append(f"Left out {count_people((~kept).sum())} with no answers.")
    if "finished" not in trials:
        return kept, False
    said = trials.map("finished", flag, float)  # it may be typed once for each person
    yes, no = (np.bincount(trials["person"], said == answer) > 0 for answer in (1, 0))
    unfinished = kept & no & ~yes
    if include_unfinished or not unfinished.any():
        return kept, bool(unfinished.any())
    who = f"{count_people(unfinished.sum())} who did not finish"
    if not (kept & ~unfinished).any():
        raise InputError(f"The data holds only {who}. To keep them: --include-unfinished.")
    notes.closing.append(f"Left out {who}. To keep them: --include-unfinished.")
    return kept & ~unfinished, False


def people_table(trials: Sheet, request: Request, some_unfinished: bool) -> pd.DataFrame:
    carried = _carried_columns(trials, request.notes)
    if not some_unfinished:
        carried.pop("finished", None)
    person, starts = trials["person"], first_rows(trials["person"])
    ids, settings, implied = [], [], []
    for id, own in request.setups:
        ids.append(id)
        # Amounts are in bins by now.
        settings.append(json.dumps({k: v for k, v in json.loads(own).items() if k != "continuous"}))
        implied.append(condition_of(id) or "")
    setup = trials["setup"][starts]
    if any(implied):
        given = np.asarray(carried.pop("condition", ""), object)
        carried = {"condition": np.where(given != "", given, np.take(implied, setup))} | carried
    who = [column for column in ("participant", "session") if column in trials]
    n_trials = np.bincount(person, trials["answered"]).astype(int)
    missed_before = trials["n_missed"][starts].clip(min=0)
    columns = {column: trials.cells[column].array.take(starts) for column in who}
    columns |= {"task": np.take(ids, setup), "task_settings": np.take(settings, setup)}
    columns |= {"n_trials": n_trials, "n_missed": np.bincount(person) - n_trials + missed_before}
    return pd.DataFrame(columns | {name: pd.array(x, dtype="str") for name, x in carried.items()})
