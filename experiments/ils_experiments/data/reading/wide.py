"""Wide tables, with a row per person and a column per trial, in one sheet or one for each role."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ils_experiments.data.notation import UNSAVED, spell
from ils_experiments.data.reading import limits, names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import find_roles
from ils_experiments.data.reading.rows import without_clutter
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.tables import UNNAMED, Table
from ils_gym import InputError

_BARE_STEMS = ("", "v", "x")  # 1, Trial 1, and what R calls them
_SHORT_NAMES = {"wi": "win", "lo": "loss"}  # in the files of Steingroever et al. (2015)
_PER_PERSON = ("participant", "condition", "session", "game", "finished", "trial", "block", "")


def _word_role(word: str, chosen: Mapping[str, str]) -> str:
    role = _SHORT_NAMES.get(word) or names.role_of(word, chosen)
    return "" if role in _PER_PERSON else role


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", label.lower())


def series_in(
    name: str, label: str, columns: Iterable[str], chosen: Mapping[str, str]
) -> dict[str, dict[int, str]]:
    """By stem and trial, the columns of a wide table. Nothing for a long one."""
    if {names.role_of(column, chosen) for column in columns} & {"trial", *names.CHOICES}:
        return {}
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for column in columns:
        if parts := names.numbered(column):
            stem, trial = parts
            if stem in _BARE_STEMS:  # then the name of the file or sheet says what it holds
                stem = next((word for word in _words(label)[::-1] if _word_role(word, chosen)), "")
            if stem and _word_role(stem, chosen):
                stem = _SHORT_NAMES.get(stem, stem)
                if series[stem].setdefault(trial, column) != column:
                    raise InputError(f"{name} has two columns for {stem} {trial}. Keep one.")
    return {stem: by_trial for stem, by_trial in series.items() if len(by_trial) > 1}


def series_of(sheet: Sheet, chosen: Mapping[str, str]) -> dict[str, dict[int, str]]:
    return series_in(sheet.name, sheet.labels[0], sheet.columns, chosen)


def is_index(table: Table, others: Sequence[Table]) -> bool:
    """Whether it describes a wide file's people, row for row, as index_95 does choice_95's."""
    stem, found, rest = table.label.rpartition("index_")
    partner = (f"{stem}choice_{rest}", len(table.cells))
    return bool(found) and any((other.label, len(other.cells)) == partner for other in others)


def _lengthen(sheet: Sheet, chosen: Mapping[str, str], notes: Notes) -> Sheet:
    """A row per person and trial, with the columns `participant`, `trial` and one for each stem."""
    series = series_of(sheet, chosen)
    first = sheet.columns[0]
    id_column = find_roles(sheet, chosen, ["participant"]).get("participant")
    id_column = id_column or (first if first.startswith(UNNAMED) else None)
    sheet = without_clutter(sheet, {"participant": id_column or first}, notes)
    if not id_column:
        notes.say(sheet.name, "no id column, so people are numbered by row.")
    ids = sheet.cells[id_column].array if id_column else np.arange(1, len(sheet) + 1).astype(str)
    about = sheet.cells.drop(columns=[c for columns in series.values() for c in columns.values()])
    if id_column and "participant" not in chosen:
        del about[id_column]
    trials = sorted({trial for columns in series.values() for trial in columns})
    rows = len(sheet) * len(trials)
    limits.check_table(sheet.name, rows, about.shape[1] + len(series))
    if str(len(trials)) in _words(sheet.labels[0]):  # choice_95 is the set who played 95 trials
        about["n_trials"] = str(len(trials))

    people, places = np.divmod(np.arange(rows), len(trials))
    long = sheet.with_cells({**about, "participant": ids}).take(people)
    columns = {"trial": pd.array(list(map(str, trials)), dtype="str").take(places)}
    for stem, by_trial in series.items():
        grid = sheet.cells.reindex(columns=[by_trial.get(t, t) for t in trials], fill_value="")
        cells = pd.concat(column for _, column in grid.items()).astype("str")
        columns[stem] = cells.array.take(places * len(sheet) + people)
    long = long.assign(columns)
    # Blanks after someone's last trial only pad the row.
    filled = long.filled(*series).reshape(-1, len(trials))
    return long.take(np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1].ravel())


def _join(main: Sheet, other: Sheet) -> Sheet:
    """Adds the other sheet's columns, matching rows by participant and trial."""
    key = ["participant", "trial"]
    key += [c for c in other.columns if c in main and names.usual_role(c)[0] == "session"]
    other.refuse(other.cells.duplicated(key).to_numpy(), "participant", "It has two rows.")
    absent = ~other.cells["participant"].isin(main.texts("participant")).to_numpy()
    other.refuse(absent, "participant", f"{main.name} has nobody with that id.")
    outcomes = [c for c in other.columns if names.usual_role(c)[0] in names.OUTCOMES]
    for column in outcomes:  # read here, so that an error names the right file
        other.refuse(other.matches(column, UNSAVED), column, "That formula has no saved value.")
        codes, amounts = pd.factorize(other.numbers(column, blanks=True))
        texts = pd.array([*map(spell, amounts.tolist()), ""], dtype="str")
        other = other.assign({column: texts.take(codes)})
    matched = main.cells[key].merge(other.cells, "left", key).fillna("")
    for column in outcomes:
        if column in main:  # as from the same file in another format
            differs = main.cells[column].array != matched[column].array
            main.refuse(np.asarray(differs), column, f"{other.name} has another value. Keep one.")
    added = {column: matched[column].array for column in other.columns if column not in main}
    name = f"{main.name} + {other.labels[0]}" if added else main.name
    return replace(main.assign(added), files=[name], separator="")


def lengthen_all(sheets: list[Sheet], chosen: Mapping[str, str], notes: Notes) -> list[Sheet]:
    """Long sheets from wide ones. Wins and losses in sheets of their own join their choices."""
    mains: list[Sheet] = []
    companions: list[Sheet] = []
    stems = {sheet.name: series_of(sheet, chosen) for sheet in sheets}
    indexes = {s.labels[0].replace("index_", "choice_"): s for s in sheets if not stems[s.name]}
    for sheet in (sheet for sheet in sheets if stems[sheet.name]):
        if index := indexes.get(sheet.labels[0]):
            about = [column for column in index.columns if not names.role_of(column, chosen)]
            sheet = sheet.assign({column: index.cells[column].array for column in about})
        has_choices = any(_word_role(stem, chosen) in names.CHOICES for stem in stems[sheet.name])
        notes.say(sheet.name, "a row per person and a column per trial.")
        (mains if has_choices else companions).append(_lengthen(sheet, chosen, notes))

    def family(sheet: Sheet) -> list[str]:
        return [word for word in _words(sheet.labels[0]) if not _word_role(word, chosen)]

    for other in companions:
        partners = [i for i, m in enumerate(mains) if len(mains) == 1 or family(m) == family(other)]
        if not partners:
            raise InputError(
                f"{other.name} holds no choices, and no file of choices goes with it. "
                "Give the files together, named alike: choice_1.csv, win_1.csv, loss_1.csv."
            )
        for partner in partners:
            mains[partner] = _join(mains[partner], other)
    return mains
