"""One table from a text file, a workbook or a DataFrame, before its columns have any meaning."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.reading import limits, notation
from ils_experiments.data.reading.delimited import read_delimited
from ils_experiments.data.reading.headers import UNNAMED, column_names, find_header
from ils_experiments.data.reading.names import numbered
from ils_experiments.data.reading.text import Text, spell
from ils_experiments.output.destinations import PathLike
from ils_experiments.output.files import restore
from ils_gym import InputError
from ils_gym.checks import MAX_AMOUNT


@dataclass
class Sheet:
    name: str  # for messages
    label: str  # the id of its participant, if no column gives one
    columns: dict[str, Text | np.ndarray]  # floats stay floats
    lines: np.ndarray
    dot_first: bool = True  # false where the separator suggests that 1.250 may be 1250

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every cell as text, indexed by line number."""
        return pd.DataFrame({name: self.text(name).strings() for name in self.columns}, self.lines)

    def take(self, rows: np.ndarray) -> "Sheet":
        if rows.dtype == bool and rows.all():
            return self
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def text(self, column: str) -> Text:
        cells = self.columns[column]
        return cells if isinstance(cells, Text) else Text.of(cells)

    def map(self, column: str, function: Callable[[str], Any], dtype: type = bool) -> np.ndarray:
        """The function's value for each cell."""
        return self.text(column).map(function, dtype)

    def filled(self, column: str, test: Callable[[str], bool] = notation.is_blank) -> np.ndarray:
        cells = self.columns[column]
        return ~(cells.map(test) if isinstance(cells, Text) else np.isnan(cells))

    def typed(self, column: str) -> np.ndarray:
        """Where anything at all was typed, even NA."""
        return self.filled(column, "".__eq__)

    def parse(self, column: str) -> np.ndarray:
        """Floats: NaN for a blank cell, and infinite for one that is not a clear number."""
        cells = self.columns[column]
        if not isinstance(cells, Text):
            return cells
        values = notation.parse(cells.values, self._some_cells, self.dot_first)
        return np.asarray(np.array(values, float)[cells.codes])

    def _some_cells(self) -> Iterator[str]:
        for cells in self.columns.values():
            yield from cells.values[:1000] if isinstance(cells, Text) else ["0.5"]

    def numbers(self, column: str, blanks: bool = False) -> np.ndarray:
        """A column of numbers. With `blanks`, a cell may be empty, and is then NaN."""
        values = self.parse(column)
        if not (np.abs(values) <= MAX_AMOUNT).all():
            unclear = "Its mark could be for decimals or thousands. Write 1250, or 1.25 or 1.2500."
            self.refuse(values == notation.AMBIGUOUS, column, unclear)
            self.refuse(
                np.isinf(values) | np.isnan(values) & (not blanks), column, "Give a number."
            )
            self.refuse(np.abs(values) > MAX_AMOUNT, column, f"The limit is {MAX_AMOUNT:g}.")
        return values

    def flags(self, column: str, blanks: bool = False, advice: str = "") -> np.ndarray:
        """A column of booleans. With `blanks`, a cell may be empty, and then they are floats."""
        values = self.text(column).map(notation.flag, float)
        wrong = np.isinf(values) if blanks else ~np.isfinite(values)
        self.refuse(wrong, column, f"Give true or false, or 1 or 0. {advice}".strip())
        return values if np.isnan(values).any() else values.astype(bool)

    def where(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def refuse(self, wrong: np.ndarray, column: str, advice: str) -> None:
        """Raise an error about the first row that is `wrong`, if any is."""
        if wrong.any():
            row = int(wrong.argmax())
            cell = self.take(np.array([row])).text(column).at(0)
            shown = repr(cell[:60]) if cell else "empty"
            raise InputError(f"{self.where(row)}: {column} is {shown}. {advice}")


def _sheet(
    name: str, label: str, header: Sequence[str], body: pd.DataFrame, *, written: bool = True
) -> Sheet:
    if header and numbered(header[0]) and not header[-1]:
        # R's header is one short of its row names, and a spreadsheet pads it at the wrong end.
        past_names = body.iloc[:, sum(map(bool, header))]
        if Text.of(past_names).map(bool).sum() > len(body) / 10:
            header = ["", *header[:-1]]
    columns: dict[str, Text | np.ndarray] = {}
    for column, (_, cells) in zip(column_names(header), body.items(), strict=False):
        if cells.dtype.kind == "f":
            columns[column] = cells.to_numpy(float, copy=True, na_value=np.nan)
        else:
            columns[column] = Text.of(cells).recode(restore) if written else Text.of(cells)
    sheet = Sheet(name, label, columns, body.index.to_numpy())
    used = np.zeros(len(sheet), bool)
    for column in list(columns):
        if column.startswith(UNNAMED) and not sheet.typed(column).any():
            del columns[column]
        elif not used.all():
            used |= sheet.typed(column)
    return sheet.take(used)


def _frame_sheet(frame: pd.DataFrame, name: str) -> Sheet:
    limits.check_size(name, len(frame), limits.MAX_ROWS, "rows")
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        labels = [level or "" for level in frame.index.names]
        labels = ["" if level in frame.columns else level for level in labels]
        frame = frame.reset_index(names=labels, allow_duplicates=True)
    header = [
        " ".join(map(spell, column)) if isinstance(column, tuple) else spell(column)
        for column in frame.columns
    ]
    # Lines are numbered as in the CSV file that the table would make.
    return _sheet(name, name, header, frame.set_axis(np.arange(len(frame)) + 2), written=False)


def _workbook_sheets(path: Path, chosen: Mapping[str, str]) -> Iterator[Sheet]:
    from ils_experiments.data.reading.workbooks import read_workbook

    tables = {title: rows for title, rows in read_workbook(path).items() if any(map(any, rows))}
    for title, rows in tables.items():
        index = find_header(rows, chosen)[0]
        width = max(map(len, rows))
        header, *below = (row + [""] * (width - len(row)) for row in rows[index:])
        body = pd.DataFrame(below, range(index + 2, len(rows) + 1), range(width), dtype=object)
        yield _sheet(f"{path} [{title}]" if len(tables) > 1 else str(path), title, header, body)


def load_sheets(
    source: PathLike | pd.DataFrame, chosen: Mapping[str, str], frame_name: str = "table"
) -> list[Sheet]:
    """Every table in one source. `chosen` holds the user's column names, by role."""
    if isinstance(source, pd.DataFrame):
        return [_frame_sheet(source, frame_name)]
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    limits.check_size(str(path), path.stat().st_size, limits.MAX_BYTES, "bytes")
    with path.open("rb") as file:
        if file.read(4) == b"PK\3\4":
            return list(_workbook_sheets(path, chosen))
    header, body, separator = read_delimited(path, chosen)
    sheet = _sheet(str(path), path.stem, header, body)
    sheet.dot_first = separator != ";"
    return [sheet]


def load_sheet(source: PathLike | pd.DataFrame) -> Sheet:
    """The table in one source. Of a workbook's sheets, the one with the most cells."""
    sheets = [sheet for sheet in load_sheets(source, {}) if sheet.columns]
    if not sheets:
        raise InputError(f"{'The table' if isinstance(source, pd.DataFrame) else source} is empty.")
    return max(sheets, key=lambda sheet: len(sheet) * len(sheet.columns))
