"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.parsers import expat

import openpyxl
import xlrd
from openpyxl.xml.constants import SHEET_MAIN_NS

from ils_experiments.data.notation import UNSAVED, spell
from ils_experiments.data.reading import limits
from ils_experiments.output.files import restore

_EXCEL_ROWS = 2**20
_FREED = (f"{SHEET_MAIN_NS} row", f"{SHEET_MAIN_NS} si")  # openpyxl empties these as each ends
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
_EMPTY_RESULT = "\0"  # a formula's saved result can be an empty text


class Worksheet(NamedTuple):
    title: str
    rows: list[list[str]]
    hidden: bool


def _shown(cell: Any, empty_result: str) -> str:
    if cell.value is None:
        return empty_result if cell.data_type == "str" else ""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:  # 7, shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return restore(spell(cell.value))


def _rows(sheet: Any, name: str, cells_before: int, empty_result: str) -> list[list[str]]:
    sheet.reset_dimensions()  # the stated ones are often wrong
    rows, width = [], 1
    for row in sheet.iter_rows():
        rows.append([_shown(cell, empty_result) for cell in row])
        width = max(width, len(row))
        limits.check_size(name, len(rows), _EXCEL_ROWS, "rows in a sheet")
        limits.check_size(name, len(row), limits.MAX_COLUMNS, "columns")
        limits.check_size(
            name, cells_before + len(rows) * width, limits.MAX_WORKBOOK_CELLS, "cells"
        )
    return rows


def _check_elements(part: IO[bytes], name: str) -> None:
    """openpyxl builds a whole row before it can be measured, so count what it would hold."""
    held, at_starts = 0, []

    def start(tag: str, attributes: object) -> None:
        nonlocal held
        held += 1
        at_starts.append(held)
        limits.check_size(name, held, limits.MAX_WORKBOOK_ELEMENTS, "XML elements at once")

    def end(tag: str) -> None:
        nonlocal held
        at_start = at_starts.pop()
        held = at_start if tag in _FREED else held

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler, parser.EndElementHandler = start, end
    with suppress(expat.ExpatError):  # a picture, or damage that openpyxl will report
        parser.ParseFile(part)


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    plausible = max(path.stat().st_size * limits.MAX_PACKING, 10_000_000)
    room = min(plausible, limits.MAX_WORKBOOK_BYTES)
    limits.check_size(str(path), unpacked, room, "bytes when unpacked")
    for member in archive.infolist():
        if member.file_size > len("<c/>") * limits.MAX_WORKBOOK_ELEMENTS:
            with archive.open(member) as part:
                _check_elements(part, str(path))


def _mark_unsaved(file: IO[bytes], sheets: list[Worksheet], no_result: tuple[str, ...]) -> None:
    """openpyxl gives either formulas or their results, so this takes a second pass."""
    with closing(openpyxl.load_workbook(file, read_only=True)) as book:
        for formulas, sheet in zip(book.worksheets, sheets, strict=True):
            formulas.reset_dimensions()
            for cells, row in zip(formulas.iter_rows(), sheet.rows, strict=True):
                for place, cell in enumerate(cells):
                    if cell.data_type == "f" and row[place] in no_result:
                        row[place] = UNSAVED
                    elif row[place] == _EMPTY_RESULT:
                        row[place] = ""


def read_xlsx(path: Path) -> list[Worksheet]:
    with zipfile.ZipFile(path) as archive:
        _check_archive(archive, path)
        has_formulas = any(_FORMULA.search(archive.read(name)) for name in archive.namelist())
        # A program that calculates nothing may save 0 for each result, and ask Excel to do so.
        asks_excel = has_formulas and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions
        path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        sheets, cells = [], 0
        for sheet in book.worksheets:
            rows = _rows(sheet, str(path), cells, _EMPTY_RESULT if has_formulas else "")
            sheets.append(Worksheet(sheet.title, rows, sheet.sheet_state != "visible"))
            cells += len(rows) * max([1, *map(len, rows)])
        if has_formulas:
            _mark_unsaved(file, sheets, ("", "0") if asks_excel else ("",))
        return sheets


def read_xls(path: Path) -> list[Worksheet]:
    def shown(cell: Any) -> str:  # an error such as #DIV/0! is stored as a small number
        is_error = cell.ctype == xlrd.XL_CELL_ERROR
        return (
            str(xlrd.error_text_from_code[cell.value]) if is_error else restore(spell(cell.value))
        )

    with xlrd.open_workbook(path, logfile=io.StringIO(), ragged_rows=True) as book:
        cells = sum(sheet.nrows * sheet.ncols for sheet in book)
        limits.check_size(str(path), cells, limits.MAX_WORKBOOK_CELLS, "cells")
        return [
            Worksheet(sheet.name, [list(map(shown, row)) for row in sheet], sheet.visibility > 0)
            for sheet in book
        ]
