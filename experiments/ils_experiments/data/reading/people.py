"""Sorting every sheet's trials into people."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ils_experiments.data.reading import limits, names
from ils_experiments.data.reading.headers import UNNAMED
from ils_experiments.data.reading.notes import Notes, count
from ils_experiments.data.reading.parts import Part, Request, person_codes, place_in_group
from ils_experiments.data.reading.text import Text
from ils_gym import InputError
from ils_gym.checks import MAX_COPIES, MAX_TRIALS

_RESERVED = ("task", "ntrials", "trialtype", "trialindex")
_TASK_MACHINERY = re.compile(r"^deck|(^|\.)this[a-z]+$|\.(ran|order|started|stopped)$", re.I)


@dataclass
class Roster:
    """Whose trial each row is. Rows are those of all parts, one part after another."""

    person: np.ndarray
    trial: np.ndarray
    order: np.ndarray  # by person, then trial
    first_rows: np.ndarray  # of each person
    participant: Text
    condition: Text


def _sort(person: np.ndarray, trial: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order of the rows, and the places in it of rows that the next one repeats."""
    keys = person << 32 | trial
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    return order, np.flatnonzero(keys[1:] == keys[:-1])


def _block_number(label: str) -> float:
    match = re.fullmatch(r"\D*(\d{1,9})(\.0)?", label)
    return int(match[1]) if match else np.nan


def _blocks(part: Part) -> np.ndarray:
    if "block" not in part.roles:
        return np.zeros(len(part.sheet))
    return part.sheet.text(part.roles["block"]).map(_block_number, float)


def _where(parts: Sequence[Part], row: int) -> str:
    for part in parts:
        if row < len(part.sheet):
            break
        row -= len(part.sheet)
    return part.sheet.where(row)


def sort_into_people(parts: Sequence[Part], request: Request, notes: Notes) -> Roster:
    ids = Text.join([part.participant for part in parts])
    condition = Text.join([part.condition for part in parts])
    trial = np.concatenate([part.trial for part in parts])

    person = person_codes(ids, condition, request.task is None)
    order, repeats = _sort(person, trial)
    if repeats.size:  # an id may have played once in each condition
        split = np.isin(person, person[order[repeats]]) | (request.task is None)
        person = person_codes(ids, condition, split)
        order, repeats = _sort(person, trial)
    if repeats.size:  # or trials may count afresh in each block
        block = np.concatenate([_blocks(part) for part in parts])
        restarts = np.isin(person, person[order[repeats]])
        block = np.nan_to_num(block * restarts)
        order = np.lexsort([trial, block, person])
        same = [np.diff(values[order]) == 0 for values in (person, block, trial)]
        for place in np.flatnonzero(np.all(same, axis=0))[:1]:
            first, again = order[place : place + 2]
            raise InputError(
                f"{_where(parts, again)}: participant {ids.at(again)!r} has trial {trial[again]} "
                f"twice (also {_where(parts, first)}). Give each sitting its own id, or name the "
                "column that tells them apart: --column participant=NAME for people, "
                "condition=NAME for separate sittings, or block=NAME for parts of one sitting."
            )
        trial[order] = np.where(restarts[order], place_in_group(person[order]) + 1, trial[order])
        notes.closing.append("Trials count afresh in each block, so they were numbered through.")

    sizes = np.bincount(person)
    limits.check_size("The data", len(sizes), MAX_COPIES, "people")
    first_rows = order[np.cumsum(sizes) - sizes]
    longest = f"Participant {ids.at(first_rows[sizes.argmax()])!r}"
    limits.check_size(longest, sizes.max(), MAX_TRIALS, "trials")
    if (from_zero := trial[first_rows] == 0).any():
        trial += from_zero[person]
        notes.closing.append("Trials that count from 0 now count from 1.")
    return Roster(person, trial, order, first_rows, ids, condition)


def _may_describe_people(column: str, request: Request) -> bool:
    role, plain = names.usual_role(column)[0], names.key(column)
    if plain in (*_RESERVED, *map(names.key, request.roles)) or column.startswith(UNNAMED):
        return False
    if role in request.roles and role not in ("participant", "trial", "block"):
        return False
    return not _TASK_MACHINERY.search(column)


def carried_columns(parts: Sequence[Part], roster: Roster, request: Request) -> dict[str, Text]:
    """By person, the columns that keep their first value, or are left empty below it."""
    spare: dict[str, dict[int, str]] = {}
    for index, part in enumerate(parts):
        for column in part.sheet.columns:
            unused = column not in part.roles.values() and _may_describe_people(column, request)
            if unused or column == part.roles.get("finished"):
                spare.setdefault(column.casefold(), {}).setdefault(index, column)
    candidates = {"condition": roster.condition}
    for columns in spare.values():
        cells = [parts[index].sheet.columns[column] for index, column in columns.items()]
        floats = (values for values in cells if not isinstance(values, Text))
        if all(len(pd.unique(values)) <= len(roster.first_rows) for values in floats):
            candidates[next(iter(columns.values()))] = Text.join(
                [
                    part.sheet.text(columns[i])
                    if i in columns
                    else Text.repeat("", len(part.sheet))
                    for i, part in enumerate(parts)
                ]
            )
    carried = {}
    for name, text in candidates.items():
        by_person, folded = text[roster.first_rows], text.recode(str.casefold)
        same = folded.codes[roster.first_rows][roster.person] == folded.codes
        if (same | text.map("".__eq__)).all() and any(by_person.used()):
            carried[name] = by_person
    return carried


def who_finished(parts: Sequence[Part], roster: Roster) -> np.ndarray:
    advice = "Or pass --column finished= to ignore this column."
    flags = [
        part.sheet.flags(part.roles["finished"], blanks=True, advice=advice)
        if "finished" in part.roles
        else np.ones(len(part.sheet), bool)
        for part in parts
    ]
    said = np.concatenate(flags)  # it may be typed only once for each person
    yes, no = (np.bincount(roster.person, said == answer) > 0 for answer in (1, 0))
    return np.asarray(yes | ~no)


def missed_before(parts: Sequence[Part], roster: Roster) -> np.ndarray:
    """By person, the missed trials that an earlier reading counted and left out."""
    counts = np.zeros(len(roster.person))
    start = 0
    for part in parts:
        if column := part.roles.get("n_missed"):
            missed = np.nan_to_num(part.sheet.numbers(column, blanks=True))
            part.sheet.refuse((missed < 0) | (missed % 1 != 0), column, "Give a count.")
            counts[start : start + len(missed)] = missed
        start += len(part.sheet)
    return np.asarray(counts[roster.first_rows], int)


def describe(people: pd.DataFrame, carried: Sequence[str]) -> str:
    fewest, most = people.n_trials.min(), people.n_trials.max()
    each = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    tasks = ", ".join(people.task.unique())
    text = (
        f"Read {count(len(people), 'person', 'people')} and "
        f"{count(people.n_trials.sum(), 'trial')} ({each} each) of {tasks}."
    )
    if missed := people.n_missed.sum():
        text += f" {count(missed, 'missed trial')} left out."
    return text + (f" Per-person columns: {', '.join(carried)}." if carried else "")
