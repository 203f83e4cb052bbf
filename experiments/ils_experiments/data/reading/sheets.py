"""A table of strings, before its columns have any meaning."""

import re
from collections import ChainMap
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


def first_rows(groups: np.ndarray) -> np.ndarray:
    """Of each group, as `Sheet.groups` numbers them."""
    numbers = np.arange(groups.max(initial=-1) + 1)
    return np.maximum.accumulate(groups).searchsorted(numbers) if len(numbers) > 1 else numbers


@dataclass
class Sheet:
    """The rows of one file, or of many alike. Work on a column is done once per distinct cell."""

    cells: pd.DataFrame  # indexed by line number
    files: list[str]  # for messages
    labels: list[str]  # the short name of each file or sheet
    file: np.ndarray  # each row's
    separator: str = ""
    roles: dict[str, str] = field(default_factory=dict)  # the column of each, once they are known
    _distinct: dict[str, tuple[np.ndarray, Distinct]] = field(default_factory=dict)

    @classmethod
    def of(cls, tables: Sequence[Table]) -> Self:
        """Tables with one header, without empty rows or empty unnamed columns."""
        file = np.arange(len(tables), dtype=np.int32).repeat([len(table.cells) for table in tables])
        files, labels = [table.name for table in tables], [table.label for table in tables]
        cells = pa.concat_tables(table.cells for table in tables)
        cells = cells.combine_chunks() if tables[1:] else cells  # many small pieces are slow
        unnamed = [column for column in cells.column_names if column.startswith(UNNAMED)]
        empty = [column for column in unnamed if not typed(cells[column]).any()]
        cells = cells.drop_columns(empty).to_pandas(use_threads=False)
        cells.index = np.concatenate([table.lines for table in tables])
        sheet = cls(cells, files, labels, file, tables[0].separator)
        return sheet.take(sheet.typed(*sheet.columns))

    @classmethod
    def stack(cls, sheets: Sequence[Self]) -> Self:
        """One below another. Columns that a sheet lacks are empty in its rows."""
        columns = list(dict.fromkeys(column for sheet in sheets for column in sheet.columns))
        starts = np.cumsum([0, *(len(sheet.files) for sheet in sheets[:-1])])
        return cls(
            pd.concat(sheet.cells.reindex(columns=columns, fill_value="") for sheet in sheets),
            [name for sheet in sheets for name in sheet.files],
            [label for sheet in sheets for label in sheet.labels],
            np.concatenate([s.file + start for s, start in zip(sheets, starts, strict=True)]),
            roles=dict(ChainMap(*(sheet.roles for sheet in sheets))),
        )

    def __contains__(self, column: str | None) -> bool:
        return column in self.cells

    def __getitem__(self, column: str) -> np.ndarray:
        return self.cells[column].to_numpy()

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

    def columns_for(self, *roles: str) -> list[str]:
        return [self.roles[role] for role in roles if role in self.roles]

    def take(self, rows: np.ndarray) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        return replace(self, cells=self.cells.iloc[rows], file=self.file[rows], _distinct={})

    def with_cells(self, columns: Mapping[str, Any]) -> Self:
        """The same rows, with other columns."""
        cells = pd.DataFrame(dict(columns), self.cells.index, copy=False)
        return replace(self, cells=cells, _distinct={})

    def assign(self, columns: Mapping[str, Any]) -> Self:
        unchanged = {c: distinct for c, distinct in self._distinct.items() if c not in columns}
        return replace(self, cells=self.cells.assign(**columns), _distinct=unchanged)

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
        return self.distinct(column)[0] if column and column in self else np.zeros(len(self), int)

    def groups(self, *keys: str | np.ndarray | None) -> np.ndarray:
        """Numbers each combination of columns or whole numbers, in the order of its first row."""
        groups = np.zeros(len(self), np.int64)
        for key in keys:
            if isinstance(key, str) and not groups.any():
                groups = self.codes(key)
            elif (codes := key if isinstance(key, np.ndarray) else self.codes(key)).any():
                groups = pd.factorize(groups * (int(codes.max()) + 1) + codes)[0]
        return groups

    def texts(self, column: str) -> list[str]:
        return self.distinct(column)[1].texts

    def map(self, column: str, function: Callable[[str], Any], dtype: type = bool) -> np.ndarray:
        return np.array(list(map(function, self.texts(column))), dtype).take(self.codes(column))

    def recode(self, column: str, function: Callable[[str], str]) -> Any:
        return pd.array(list(map(function, self.texts(column))), "str").take(self.codes(column))

    def respelled(self, column: str, key: Callable[[str], str]) -> Self:
        """Cells with the same key are all written in the commonest of their ways."""
        texts = self.texts(column) if column in self else []
        if len(set(map(key, texts))) == len(texts):
            return self
        usual: dict[str, str] = {}
        for code in np.argsort(-np.bincount(self.codes(column)), kind="stable"):
            usual.setdefault(key(texts[code]), texts[code])
        return self.assign({column: self.recode(column, lambda text: usual[key(text)])})

    def matches(self, column: str, pattern: str) -> np.ndarray:
        """Where a cell that is not a plain number matches as a whole, in any letter case."""
        codes, distinct = self.distinct(column)
        match = re.compile(pattern, re.I | re.S).fullmatch
        found = np.zeros(len(distinct.plain), bool)
        found[[place for place, word in distinct.words.items() if match(word)]] = True
        return found[codes] if found.any() else np.zeros(len(self), bool)

    def typed(self, *columns: str) -> np.ndarray:
        """Where anything at all was typed, even NA, in any of the columns."""
        found = np.zeros(len(self), bool)
        for column in columns:
            if not found.all():
                found |= typed(pa.array(self.cells[column].array, TEXT))
        return found

    def filled(self, *columns: str) -> np.ndarray:
        """Where any of the columns holds a value."""
        found = np.zeros(len(self), bool)
        for column in columns:
            found |= ~self.matches(column, notation.BLANK)
        return found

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
    """Every visible table in one source. `chosen` holds the user's column names, by role."""
    return [Sheet.of([table]) for table in formats.load(source, chosen) if not table.hidden]


def load_sheet(source: PathLike | pd.DataFrame) -> Sheet:
    """The table in one source. Of a workbook's sheets, the one with the most cells."""
    sheets = [sheet for sheet in load_sheets(source, {}) if sheet.columns]
    if not sheets:
        raise InputError(f"{'The table' if isinstance(source, pd.DataFrame) else source} is empty.")
    return max(sheets, key=lambda sheet: sheet.cells.size)
