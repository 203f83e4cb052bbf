"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.parsers import expat

import openpyxl
import xlrd
from openpyxl.xml.constants import SHEET_MAIN_NS

from ils_experiments.data.notation import UNSAVED, spell
from ils_experiments.data.reading import limits
from ils_experiments.data.reading.limits import check_size
from ils_experiments.output.files import restore

_EXCEL_ROWS = 2**20
_FREED = (f"{SHEET_MAIN_NS} row", f"{SHEET_MAIN_NS} si")  # openpyxl empties these as each ends
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


class Worksheet(NamedTuple):
    title: str
    rows: list[list[str]]
    hidden: bool


def _shown(cell: Any) -> str:
    if type(cell.value) is int and set(cell.number_format) == {"0"}:  # 7, shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else restore(spell(cell.value))


def _rows(results: Any, formulas: Any, no_result: tuple[object, ...]) -> Iterator[list[str]]:
    """A formula's saved result can be an empty text, which has the type "str"."""
    for row, written in zip_longest(results, formulas or (), fillvalue=()):
        texts = list(map(_shown, row))
        for place, (cell, formula) in enumerate(zip(row, written, strict=False)):
            if formula.data_type == "f" and cell.value in no_result and cell.data_type != "str":
                texts[place] = UNSAVED
        yield texts


def _worksheets(data: bytes, results: bool) -> list[Any]:
    """openpyxl gives either formulas or their results."""
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # the stated ones are often wrong
    return list(book.worksheets)


def _check_elements(part: IO[bytes], path: Path) -> None:
    """openpyxl builds a whole row before it can be measured, so count what it would hold."""
    held, at_starts = 0, []

    def start(tag: str, attributes: object) -> None:
        nonlocal held
        held += 1
        at_starts.append(held)
        check_size(path, held, limits.MAX_WORKBOOK_ELEMENTS, "XML elements at once")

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
    check_size(path, unpacked, room, "bytes when unpacked")
    for member in archive.infolist():
        if member.file_size > len("<c/>") * limits.MAX_WORKBOOK_ELEMENTS:
            with archive.open(member) as part:
                _check_elements(part, path)


def read_xlsx(path: Path) -> list[Worksheet]:
    with zipfile.ZipFile(path) as archive:
        _check_archive(archive, path)
        has_formulas = any(_FORMULA.search(archive.read(name)) for name in archive.namelist())
        # A program that calculates nothing may save 0 for each result, and ask Excel to do so.
        asks_excel = has_formulas and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    data, sheets, cells = path.read_bytes(), [], 0
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        formulas = _worksheets(data, results=False) if has_formulas else []
        for sheet, written in zip_longest(_worksheets(data, results=True), formulas):
            rows, width = [], 1
            for row in _rows(sheet, written, (None, 0) if asks_excel else (None,)):
                rows.append(row)
                width = max(width, len(row))
                check_size(path, len(rows), _EXCEL_ROWS, "rows in a sheet")
                check_size(path, width, limits.MAX_COLUMNS, "columns")
                check_size(path, cells + len(rows) * width, limits.MAX_WORKBOOK_CELLS, "cells")
            sheets.append(Worksheet(sheet.title, rows, sheet.sheet_state != "visible"))
            cells += len(rows) * width
    return sheets


def read_xls(path: Path) -> list[Worksheet]:
    def shown(cell: Any) -> str:  # an error such as #DIV/0! is stored as a small number
        is_error = cell.ctype == xlrd.XL_CELL_ERROR
        return restore(spell(xlrd.error_text_from_code[cell.value] if is_error else cell.value))

    with xlrd.open_workbook(path, logfile=io.StringIO(), ragged_rows=True) as book:
        cells = sum(sheet.nrows * sheet.ncols for sheet in book)
        check_size(path, cells, limits.MAX_WORKBOOK_CELLS, "cells")
        return [
            Worksheet(sheet.name, [list(map(shown, row)) for row in sheet], sheet.visibility > 0)
            for sheet in book
        ]
