"""From files, folders and DataFrames to long sheets that hold trials."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ils_experiments.data.reading import formats, limits, names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.tables import NotATable, Table
from ils_experiments.data.reading.wide import is_index, lengthen_all, series_in
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError

Source: TypeAlias = PathLike | pd.DataFrame | Sequence[PathLike | pd.DataFrame]
_FOLDER_OR_COPY = re.compile(r".*/|^copy of |( -)?[ _]copy( ?\d+)?$| ?\(\d+\)$", re.I)


def _roles(table: Table, chosen: Mapping[str, str]) -> set[str]:
    return {names.role_of(column, chosen) for column in table.cells.column_names}


def _is_wide(table: Table, chosen: Mapping[str, str]) -> bool:
    return bool(series_in(table.name, table.label, table.cells.column_names, chosen))


def _holds_trials(table: Table, chosen: Mapping[str, str]) -> bool:
    """Generous, so that a faulty file of trials gets an error and is not passed over."""
    roles = _roles(table, chosen)
    outcomes = ("trial" in roles and roles & set(names.OUTCOMES)) or {"win", "loss"} <= roles
    choices = roles & set(names.CHOICES)
    return len(table.cells) > 0 and bool(choices or outcomes or _is_wide(table, chosen))


def _file_tables(path: Path, label: str, chosen: Mapping[str, str], notes: Notes) -> list[Table]:
    tables = formats.load(path, chosen)
    if hidden := [table.name for table in tables if table.hidden]:
        notes.say(hidden, "passed over, as it is hidden. To read it, unhide it in Excel.")
        tables = [table for table in tables if not table.hidden]
    if len(tables) == 1:
        return [tables[0]._replace(label=label)]
    if any({"participant", "trial", "action"} <= _roles(table, chosen) for table in tables):
        # Beside such a sheet, one with neither ids nor trials sums it up, and is nobody's game.
        for place, table in enumerate(tables):
            if not _roles(table, chosen) & {"participant", "trial"} and not _is_wide(table, chosen):
                tables[place] = Table(table.name, table.label)
    if sum(_holds_trials(table, chosen) for table in tables) > 1:
        return tables  # they keep the titles that they have in their workbook
    return [t._replace(label=label) if _holds_trials(t, chosen) else t for t in tables]


def _folder_tables(folder: Path, chosen: Mapping[str, str], notes: Notes) -> list[Table]:
    tables: list[Table] = []
    others = {}
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        hidden = any(part.startswith((".", "~$")) for part in inside.parts)
        if path.suffix.lower() in formats.SUFFIXES and path.is_file() and not hidden:
            try:
                tables += _file_tables(path, inside.with_suffix("").as_posix(), chosen, notes)
            except NotATable as error:
                others[str(path)] = error
    if others and not any(_holds_trials(table, chosen) for table in tables):
        raise next(iter(others.values()))
    for name, reason in others.items():
        notes.say(name, f"passed over, as it{str(reason).removeprefix(name)}")
    return tables


def _tables_in(item: object, name: str, chosen: Mapping[str, str], notes: Notes) -> list[Table]:
    if isinstance(item, pd.DataFrame):
        tables = formats.load(item, chosen, name)
    elif isinstance(item, str | os.PathLike):
        name, path = str(item), Path(item)
        if path.is_dir():
            tables = _folder_tables(path, chosen, notes)
        else:
            tables = _file_tables(path, path.stem, chosen, notes)
    else:
        raise InputError(f"Give paths or DataFrames to read, not {type(item).__name__}.")
    useful = [table for table in tables if _holds_trials(table, chosen)]
    useful += [table for table in tables if is_index(table, useful)]
    useful = useful or [table for table in tables if len(Sheet.of([table]))]
    if not useful:
        raise InputError(f"{name} holds no rows of data. Give a CSV, TSV or xlsx table.")
    kept = {table.name for table in useful}
    if passed_over := [table.name for table in tables if table.name not in kept]:
        notes.say(passed_over, "passed over, as it holds no trials.")
    return useful


def _without_copies(tables: list[Table], notes: Notes) -> list[Table]:
    """Files with the same cells and the same name, but for the ending, the folder or "copy"."""
    originals: dict[str, list[Table]] = defaultdict(list)
    copies = set()
    for place, table in sorted(enumerate(tables), key=lambda pair: len(pair[1].label)):
        namesakes = originals[_FOLDER_OR_COPY.sub("", table.label)]
        if any(table.cells.equals(other.cells) for other in namesakes):
            notes.say(table.name, "passed over, as it is a copy of another file.")
            copies.add(place)
        else:
            namesakes.append(table)
    return [table for place, table in enumerate(tables) if place not in copies]


def long_sheets(source: Source, chosen: Mapping[str, str], notes: Notes) -> list[Sheet]:
    """Files with the same header make one sheet."""
    many = isinstance(source, Iterable) and not isinstance(source, str | bytes | pd.DataFrame)
    items: list[object] = list(source) if many else [source]  # type: ignore[arg-type]
    if not items:
        raise InputError("There is nothing to read. Give at least one file.")
    tables: list[Table] = []
    rows = 0
    for number, item in enumerate(items, 1):
        found = _tables_in(item, f"table {number}" if len(items) > 1 else "table", chosen, notes)
        rows += sum(len(table.cells) for table in found)
        limits.check_size("The data", rows, limits.MAX_ROWS, "rows")
        tables += found
    alike, wide = defaultdict(list), []
    for table in _without_copies(tables, notes):
        if _is_wide(table, chosen) or is_index(table, tables):
            wide.append(Sheet.of([table]))
        else:
            alike[table.separator, *table.cells.column_names].append(table)
    sheets = [*map(Sheet.of, alike.values()), *lengthen_all(wide, chosen, notes)]
    if not any(map(len, sheets)):
        raise InputError(f"{sheets[0].name} holds no rows of data. Give a CSV, TSV or xlsx table.")
    return [sheet for sheet in sheets if len(sheet)]
