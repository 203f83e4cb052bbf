"""Wide tables, with a row per person and a column per trial, in one sheet or one for each role."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ils_experiments.data.reading import limits, names
from ils_experiments.data.reading.headers import UNNAMED
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import find_roles
from ils_experiments.data.reading.rows import without_clutter
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.text import Text
from ils_gym import InputError

_BARE_STEMS = ("", "v", "x")  # 1, Trial 1, and what R calls them
_SHORT_NAMES = {"wi": "win", "lo": "loss"}  # in the files of Steingroever et al. (2015)
_PER_PERSON = ("participant", "condition", "finished", "trial", "block", "")


def _word_role(word: str, chosen: Mapping[str, str]) -> str:
    role = _SHORT_NAMES.get(word) or names.role_of(word, chosen)
    return "" if role in _PER_PERSON else role


def _words(sheet: Sheet) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", sheet.label.lower())


def series_of(sheet: Sheet, chosen: Mapping[str, str]) -> dict[str, dict[int, str]]:
    """By stem and trial, the columns of a wide sheet. Nothing for a long one."""
    plain = {names.role_of(column, chosen) for column in sheet.columns}
    if plain & {"trial", *names.CHOICES}:
        return {}
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for column in sheet.columns:
        if parts := names.numbered(column):
            stem, trial = parts
            if stem in _BARE_STEMS:  # then the name of the file or sheet says what it holds
                stem = next((word for word in _words(sheet) if _word_role(word, chosen)), "")
            if stem and _word_role(stem, chosen):
                stem = _SHORT_NAMES.get(stem, stem)
                if series[stem].setdefault(trial, column) != column:
                    raise InputError(f"{sheet.name} has two columns for {stem} {trial}. Keep one.")
    return {stem: columns for stem, columns in series.items() if len(columns) > 1}


def _lengthen(sheet: Sheet, chosen: Mapping[str, str], notes: Notes) -> Sheet:
    """A row per person and trial, with the columns `participant`, `trial` and one for each stem."""
    series = series_of(sheet, chosen)
    per_trial = {column for columns in series.values() for column in columns.values()}
    first = next(iter(sheet.columns))
    id_column = find_roles(sheet, chosen, ["participant"]).get("participant")
    id_column = id_column or (first if first.startswith(UNNAMED) else None)
    sheet = without_clutter(sheet, {"participant": id_column or first}, notes)
    if id_column:
        ids = sheet.text(id_column)
    else:
        ids = Text(np.arange(len(sheet)), [str(row + 1) for row in range(len(sheet))])
        notes.say(sheet.name, "no id column, so people are numbered by row.")
    trials = sorted({trial for columns in series.values() for trial in columns})
    rows, width = len(sheet) * len(trials), len(sheet.columns) - len(per_trial) + len(series)
    limits.check_size(sheet.name, rows, limits.MAX_ROWS, "trials")
    limits.check_size(sheet.name, rows * width, limits.MAX_CELLS, "cells")
    people, places = np.divmod(np.arange(rows), len(trials))
    columns: dict[str, Text | np.ndarray] = {
        name: cells[people]
        for name, cells in sheet.columns.items()
        if name not in per_trial and (name != id_column or "participant" in chosen)
    }
    columns |= {"participant": ids[people], "trial": np.array(trials, float)[places]}
    blank = Text.repeat("", len(sheet))
    for stem, by_trial in series.items():
        stacked = Text.join([sheet.text(by_trial[t]) if t in by_trial else blank for t in trials])
        columns[stem] = stacked[places * len(sheet) + people]
    long = replace(sheet, columns=columns, lines=sheet.lines[people])
    # Blanks after someone's last trial only pad the row.
    filled = np.any([long.filled(stem) for stem in series], axis=0).reshape(-1, len(trials))
    return long.take(np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1].ravel())


def _join(main: Sheet, other: Sheet) -> Sheet:
    """Adds the other sheet's columns, matching rows by participant and trial."""
    ids = Text.join([main.text("participant"), other.text("participant")])
    trials = np.concatenate([main.parse("trial"), other.parse("trial")])
    keys, others = np.split(ids.codes * (trials.max(initial=0) + 1) + trials, [len(main)])
    order = np.argsort(others, kind="stable")
    other.take(order[1:]).refuse(np.diff(others[order]) == 0, "participant", "It has two rows.")
    absent = ~np.isin(ids.codes[len(main) :], ids.codes[: len(main)])
    other.refuse(absent, "participant", f"{main.name} has nobody with that id.")
    found = np.isin(keys, others)
    rows = np.where(found, np.append(order, 0)[np.searchsorted(others[order], keys)], len(other))
    columns = dict(main.columns)
    for name in [name for name in other.columns if name not in columns]:
        if names.usual_role(name)[0] in names.OUTCOMES:  # so that an error names the right file
            columns[name] = np.append(other.numbers(name, blanks=True), np.nan)[rows]
        else:
            columns[name] = Text.join([other.text(name), Text.repeat("", 1)])[rows]
    return replace(main, name=f"{main.name} + {other.label}", columns=columns)


def lengthen_all(sheets: list[Sheet], chosen: Mapping[str, str], notes: Notes) -> list[Sheet]:
    """Long sheets from wide ones. Wins and losses in sheets of their own join their choices."""
    mains: list[Sheet] = []
    companions: list[Sheet] = []
    for sheet in sheets:
        has_choices = any(_word_role(s, chosen) in names.CHOICES for s in series_of(sheet, chosen))
        notes.say(sheet.name, "a row per person and a column per trial.")
        (mains if has_choices else companions).append(_lengthen(sheet, chosen, notes))

    def family(sheet: Sheet) -> list[str]:
        return [word for word in _words(sheet) if not _word_role(word, chosen)]

    for other in companions:
        partners = [i for i, m in enumerate(mains) if len(mains) == 1 or family(m) == family(other)]
        if len(partners) != 1:
            raise InputError(
                f"{other.name} holds no choices, and no one file of choices goes with it. "
                "Give the files together, named alike: choice_1.csv, win_1.csv, loss_1.csv."
            )
        mains[partners[0]] = _join(mains[partners[0]], other)
    return mains
