"""The table of people: who is kept, and the columns that describe them."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import DEFAULT_GROUPS
from ils_experiments.data.notation import UNSAVED, flag, label_key
from ils_experiments.data.reading.notes import Notes, count
from ils_experiments.data.reading.parts import SPARE
from ils_experiments.data.reading.request import Request
from ils_experiments.data.reading.roster import Roster
from ils_experiments.data.reading.sheets import Sheet, first_rows
from ils_gym import InputError, condition_of


def by_person(labels: Sheet, column: str, person: np.ndarray) -> Any:
    """Each person's value, or None if someone has two. It may be typed once, and in any case."""
    first_few = labels.cells[column].iloc[: min(np.searchsorted(person, 1), 20)]
    if len(set(first_few)) > 4 or UNSAVED in labels.texts(column):  # spares most columns the work
        return None
    labels = labels.respelled(column, label_key)
    row = np.full(person[-1] + 1, -1)
    filled = np.flatnonzero(~labels.matches(column, "|#?n/?a|nan"))
    for rows in (np.flatnonzero(labels.typed(column)), filled):  # NA only if there is no more
        row[person[rows[::-1]]] = rows[::-1]
    folded = pd.factorize(np.array([text.casefold() for text in labels.texts(column)], object))[0]
    folded = folded[labels.codes(column)]
    if row.max() < 0 or (folded[filled] != folded[row[person[filled]]]).any():
        return None
    return labels.cells[column].array.take(row, allow_fill=True, fill_value="")


def carried_columns(roster: Roster, with_ids: bool, notes: Notes) -> dict[str, Any]:
    """By person, each column that says something of people and not of trials."""
    labels, person = roster.labels, roster["person"]
    spellings: dict[str, str] = {"ntrials": "", "n_trials": ""}
    for column in labels.columns:  # files may differ in a name's letter case
        if column.startswith(SPARE) or column in ("condition", "group", "finished"):
            first = spellings.setdefault(column.removeprefix(SPARE).casefold(), column)
            if first not in ("", column):
                merged = np.where(labels.typed(first), labels.cells[first], labels.cells[column])
                labels = labels.assign({first: pd.array(merged, dtype="str")})
    for name, texts in labels.names_of_files.items():  # a file or folder may hold a group
        if (
            name not in spellings
            and 1 < len(set(texts)) < person[-1] + 1
            and (with_ids or name == "folder")
        ):
            labels, spellings[name] = labels.assign({name: labels.by_file(texts)}), name
    found = {c.removeprefix(SPARE): by_person(labels, c, person) for c in spellings.values() if c}
    for name in DEFAULT_GROUPS:
        column = spellings.get(name, "")
        if column and found[column.removeprefix(SPARE)] is None and labels.typed(column).any():
            notes.closing.append(f"The {name} changes within people, so it is not carried.")
    return {name: values for name, values in found.items() if values is not None}


def who_is_kept(
    roster: Roster, scored: np.ndarray, include_unfinished: bool, notes: Notes
) -> tuple[np.ndarray, bool]:
    """Also whether anyone kept did not finish."""
    kept = np.bincount(roster["person"], scored) > 0
    if not kept.any():
        raise InputError(f"{roster.labels.name} has only forced trials, and no free choice.")
    if not kept.all():
        notes.closing.append(
            f"Left out {count((~kept).sum(), 'person', 'people')} with no answers."
        )
    if not roster.has("finished"):
        return kept, False
    said = roster.labels.map("finished", flag, float)  # it may be typed once for each person
    yes, no = (np.bincount(roster["person"], said == answer) > 0 for answer in (1, 0))
    unfinished = kept & no & ~yes
    if include_unfinished or not unfinished.any():
        return kept, bool(unfinished.any())
    who = f"{count(unfinished.sum(), 'person', 'people')} who did not finish"
    if not (kept & ~unfinished).any():
        raise InputError(f"The data holds only {who}. To keep them: --include-unfinished.")
    notes.closing.append(f"Left out {who}. To keep them: --include-unfinished.")
    return kept & ~unfinished, False


def people_table(roster: Roster, request: Request, carried: dict[str, Any]) -> pd.DataFrame:
    person, starts = roster["person"], first_rows(roster["person"])
    ids, settings, implied = [], [], []
    for id, own in request.setups:
        ids.append(id)
        # Amounts are in bins by now.
        settings.append(json.dumps({k: v for k, v in json.loads(own).items() if k != "continuous"}))
        implied.append(condition_of(id) or "")
    setup = roster["setup"][starts]
    if any(implied):
        given = np.asarray(carried.pop("condition", ""), object)
        carried = {"condition": np.where(given != "", given, np.take(implied, setup))} | carried
    who = [column for column in ("participant", "session") if roster.has(column)]
    n_trials = np.bincount(person, roster["answered"]).astype(int)
    missed_before = np.nan_to_num(roster["n_missed"][starts]).astype(int)
    columns = {column: roster.labels.cells[column].array.take(starts) for column in who}
    columns |= {"task": np.take(ids, setup), "task_settings": np.take(settings, setup)}
    columns |= {"n_trials": n_trials, "n_missed": np.bincount(person) - n_trials + missed_before}
    return pd.DataFrame(columns | {name: pd.array(x, dtype="str") for name, x in carried.items()})
