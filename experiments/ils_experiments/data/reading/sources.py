"""From files, folders and DataFrames to long sheets that hold trials."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ils_experiments.data.reading import limits, names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.sheets import Sheet, load_sheets
from ils_experiments.data.reading.wide import lengthen_all, series_of
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError

Source: TypeAlias = PathLike | pd.DataFrame | Sequence[PathLike | pd.DataFrame]
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".xls")


def _holds_trials(sheet: Sheet, chosen: Mapping[str, str]) -> bool:
    """Generous, so that a faulty file of trials gets an error and is not passed over."""
    roles = {names.role_of(column, chosen) for column in sheet.columns}
    outcomes = ("trial" in roles and roles & set(names.OUTCOMES)) or {"win", "loss"} <= roles
    return len(sheet) > 0 and bool(roles & {*names.CHOICES} or outcomes or series_of(sheet, chosen))


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.suffix.lower() in SUFFIXES and path.is_file() and not hidden:
            yield path


def _file_sheets(path: Path, label: str, chosen: Mapping[str, str]) -> list[Sheet]:
    sheets = load_sheets(path, chosen)
    roles = [{names.role_of(column, chosen) for column in sheet.columns} for sheet in sheets]
    if any({"participant", "trial", "action"} <= found for found in roles):
        # Beside such a sheet, one with neither ids nor trials sums it up, and is nobody's game.
        for place, sheet in enumerate(sheets):
            if not roles[place] & {"participant", "trial"} and not series_of(sheet, chosen):
                sheets[place] = sheet.take(np.arange(0))
    useful = [sheet for sheet in sheets if _holds_trials(sheet, chosen)]
    if len(useful) == 1:  # several keep the titles that they have in their workbook
        useful[0].label = label
    return sheets


def _sheets_in(item: object, frame_name: str, chosen: Mapping[str, str]) -> list[Sheet]:
    if isinstance(item, pd.DataFrame):
        return load_sheets(item, chosen, frame_name)
    if not isinstance(item, str | os.PathLike):
        raise InputError(f"Give paths or DataFrames to read, not {type(item).__name__}.")
    path = Path(item)
    if not path.is_dir():
        return _file_sheets(path, path.stem, chosen)
    labels = {file: file.relative_to(path).with_suffix("").as_posix() for file in _files(path)}
    return [sheet for file, label in labels.items() for sheet in _file_sheets(file, label, chosen)]


def long_sheets(source: Source, chosen: Mapping[str, str], notes: Notes) -> list[Sheet]:
    many = isinstance(source, Iterable) and not isinstance(source, str | bytes | pd.DataFrame)
    items: list[object] = list(source) if many else [source]  # type: ignore[arg-type]
    if not items:
        raise InputError("There is nothing to read. Give at least one file.")
    long: list[Sheet] = []
    wide: list[Sheet] = []
    rows = 0
    for number, item in enumerate(items, 1):
        name = f"table {number}" if len(items) > 1 else "table"
        sheets = _sheets_in(item, name, chosen)
        if not any(map(len, sheets)):
            shown = item if isinstance(item, str | os.PathLike) else name
            raise InputError(f"{shown} holds no rows of data. Give a CSV, TSV or xlsx table.")
        useful = [_holds_trials(sheet, chosen) for sheet in sheets]
        for sheet, holds_trials in zip(sheets, useful, strict=True):
            if not holds_trials and (any(useful) or not len(sheet)):
                notes.say(sheet.name, "passed over, as it holds no trials.")
            else:
                (wide if series_of(sheet, chosen) else long).append(sheet)
            rows += len(sheet)
            limits.check_size("The data", rows, limits.MAX_ROWS, "rows")
    return long + lengthen_all(wide, chosen, notes)
