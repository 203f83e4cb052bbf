"""A table of strings, before its columns have any meaning."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ils_experiments.data import notation
from ils_experiments.data.notation import Distinct
from ils_experiments.data.reading import formats
from ils_experiments.data.reading.tables import TEXT, UNNAMED, Table, typed
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError
from ils_gym.checks import MAX_AMOUNT


def number_groups(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Numbers each combination of these whole numbers, from 0, in the order of its first row."""
    groups = pd.factorize(first)[0] if first.any() else first
    for other in others:
        if other.any():
            groups = pd.factorize(groups * (int(other.max()) + 1) + other)[0]
    return np.asarray(groups)


def first_rows(groups: np.ndarray) -> np.ndarray:
    """Of each group, as `number_groups` numbers them."""
    count = groups.max(initial=-1) + 1
    return (
        np.maximum.accumulate(groups).searchsorted(range(count)) if count > 1 else np.arange(count)
    )


@dataclass
class Sheet:
    """The rows of one file, or of many alike. Work on a column is done once per distinct cell."""

    cells: pd.DataFrame  # indexed by line number
    files: list[str]  # for messages
    labels: list[str]  # the short name of each file or sheet
    file: np.ndarray  # each row's
    separator: str = ""
    _distinct: dict[str, tuple[np.ndarray, Distinct]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, tables: Sequence[Table]) -> Self:
        """Tables with one header, without empty rows or empty unnamed columns."""
        file = np.arange(len(tables), dtype=np.int32).repeat([len(table.cells) for table in tables])
        files, labels = [table.name for table in tables], [table.label for table in tables]
        cells = pa.concat_tables(table.cells for table in tables)
        cells = cells.combine_chunks() if tables[1:] else cells  # many small pieces are slow
        cells = cells.to_pandas(use_threads=False).set_axis(
            np.concatenate([t.lines for t in tables])
        )
        sheet = cls(cells, files, labels, file, tables[0].separator)
        used = np.zeros(len(sheet), bool)
        for column in sheet.columns:
            if column.startswith(UNNAMED) and not sheet.typed(column).any():
                del cells[column]
            elif not used.all():
                used |= sheet.typed(column)
        return sheet.take(used)

    @classmethod
    def stack(cls, sheets: Sequence[Self]) -> Self:
        """One below another. Columns that a sheet lacks are empty in its rows."""
        if len(sheets) == 1:
            return sheets[0]
        starts = np.cumsum([0, *(len(sheet.files) for sheet in sheets[:-1])])
        return cls(
            pd.concat([sheet.cells for sheet in sheets]).fillna(""),
            [name for sheet in sheets for name in sheet.files],
            [label for sheet in sheets for label in sheet.labels],
            np.concatenate([s.file + start for s, start in zip(sheets, starts, strict=True)]),
        )

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def name(self) -> str:
        return self.files[0]

    @property
    def columns(self) -> list[str]:
        return self.cells.columns.tolist()

    @property
    def names_of_files(self) -> dict[str, list[str]]:
        """What can stand in for a column: each file's folder, and its own short name."""
        return {"folder": [Path(name).parent.name for name in self.files], "file": self.labels}

    def take(self, rows: np.ndarray) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        return replace(self, cells=self.cells.iloc[rows], file=self.file[rows])

    def assign(self, columns: Mapping[str, Any]) -> Self:
        return replace(self, cells=self.cells.assign(**columns)) if columns else self

    def by_file(self, texts: Sequence[str]) -> Any:
        """A column that holds a text for each file."""
        return pd.array(texts, dtype="str").take(self.file)

    def distinct(self, column: str) -> tuple[np.ndarray, Distinct]:
        """Each row's place among the column's distinct cells, and those cells."""
        if column not in self._distinct:
            self._distinct[column] = Distinct.of(self.cells[column])
        return self._distinct[column]

    def codes(self, column: str | None) -> np.ndarray:
        """A number for each distinct cell. All are 0 if there is no such column."""
        there = column is not None and column in self.cells
        return self.distinct(str(column))[0] if there else np.zeros(len(self), int)

    def texts(self, column: str) -> list[str]:
        return self.distinct(column)[1].texts

    def map(self, column: str, function: Callable[[str], Any], dtype: type = bool) -> np.ndarray:
        results: np.ndarray = np.array([function(text) for text in self.texts(column)], dtype)
        return np.asarray(results[self.codes(column)])

    def recode(self, column: str, function: Callable[[str], str]) -> Any:
        texts = [function(text) for text in self.texts(column)]
        return pd.array(texts, dtype="str").take(self.codes(column))

    def respelled(self, column: str, key: Callable[[str], str]) -> Self:
        """Cells with the same key are all written in the commonest of their ways."""
        if column not in self.cells or len(set(map(key, self.texts(column)))) == len(
            self.texts(column)
        ):
            return self
        usual: dict[str, str] = {}
        for code in np.argsort(-np.bincount(self.codes(column)), kind="stable"):
            usual.setdefault(key(self.texts(column)[code]), self.texts(column)[code])
        return self.assign({column: self.recode(column, lambda text: usual[key(text)])})

    def matches(self, column: str, pattern: str) -> np.ndarray:
        """Where a cell that is not a plain number matches as a whole, in any letter case."""
        codes, distinct = self.distinct(column)
        match = re.compile(pattern, re.I | re.S).fullmatch
        found = np.zeros(len(distinct.plain), bool)
        found[[place for place, word in distinct.words.items() if match(word)]] = True
        return found[codes] if found.any() else np.zeros(len(self), bool)

    def typed(self, column: str) -> np.ndarray:
        """Where anything at all was typed, even NA."""
        return typed(pa.array(self.cells[column].array, TEXT))

    def filled(self, column: str) -> np.ndarray:
        return ~self.matches(column, notation.BLANK)

    def parse(self, column: str) -> np.ndarray:
        """Floats: NaN for a blank cell, and infinite for one that is not a clear number."""
        codes, distinct = self.distinct(column)
        neighbours = (text for other in self.columns for text in self.texts(other)[:1000])
        return np.asarray(distinct.numbers(neighbours, self.separator != ";")[codes])

    def numbers(self, column: str, blanks: bool = False) -> np.ndarray:
        """A column of numbers. With `blanks`, a cell may be empty, and is then NaN."""
        values = self.parse(column)
        if not (np.abs(values) <= MAX_AMOUNT).all():
            unclear = "Its mark could be for decimals or thousands. Write 1250, or 1.25 or 1.2500."
            self.refuse(values == notation.AMBIGUOUS, column, unclear)
            wrong = np.isinf(values) if blanks else ~np.isfinite(values)
            self.refuse(wrong, column, "Give a number.")
            self.refuse(np.abs(values) > MAX_AMOUNT, column, f"The limit is {MAX_AMOUNT:g}.")
        return values

    def flags(self, column: str, blanks: bool = False, advice: str = "") -> np.ndarray:
        """A column of booleans. With `blanks`, a cell may be empty, and then they are floats."""
        values = self.map(column, notation.flag, float)
        wrong = np.isinf(values) if blanks else ~np.isfinite(values)
        self.refuse(wrong, column, f"Give true or false, or 1 or 0. {advice}".strip())
        return values if np.isnan(values).any() else values.astype(bool)

    def where(self, row: int) -> str:
        return f"{self.files[self.file[row]]}, line {self.cells.index[row]}"

    def refuse(self, wrong: np.ndarray, column: str, advice: str) -> None:
        """Raise an error about the first row that is `wrong`, if any is."""
        if wrong.any():
            row = int(wrong.argmax())
            cell = self.cells[column].iloc[row]
            shown = repr(cell[:60]) if cell else "empty"
            raise InputError(f"{self.where(row)}: {column} is {shown}. {advice}")


def load_sheets(source: PathLike | pd.DataFrame, chosen: Mapping[str, str]) -> list[Sheet]:
    """Every table in one source. `chosen` holds the user's column names, by role."""
    return [Sheet.of([table]) for table in formats.load(source, chosen)]


def load_sheet(source: PathLike | pd.DataFrame) -> Sheet:
    """The table in one source. Of a workbook's sheets, the one with the most cells."""
    sheets = [sheet for sheet in load_sheets(source, {}) if sheet.columns]
    if not sheets:
        raise InputError(f"{'The table' if isinstance(source, pd.DataFrame) else source} is empty.")
    return max(sheets, key=lambda sheet: sheet.cells.size)
