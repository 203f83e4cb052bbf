"""Excel workbooks."""

import warnings
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

import openpyxl
from openpyxl.xml.constants import SHEET_MAIN_NS

from ils_experiments.data.reading import limits
from ils_experiments.data.reading.text import spell
from ils_gym import InputError

_EXCEL_ROWS = 2**20
_FREED = (f"{SHEET_MAIN_NS} row", f"{SHEET_MAIN_NS} si")  # openpyxl empties these as each ends


def _shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:  # 7, shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return spell(cell.value)


def _rows(sheet: Any, name: str, cells_before: int) -> list[list[str]]:
    sheet.reset_dimensions()  # the stated ones are often wrong
    rows, width = [], 1
    for row in sheet.iter_rows():
        rows.append([_shown(cell) for cell in row])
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


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        plausible = max(path.stat().st_size * limits.MAX_PACKING, 10_000_000)
        room = min(plausible, limits.MAX_WORKBOOK_BYTES)
        limits.check_size(str(path), unpacked, room, "bytes when unpacked")
        for member in archive.infolist():
            if member.file_size > len("<c/>") * limits.MAX_WORKBOOK_ELEMENTS:
                with archive.open(member) as part:
                    _check_elements(part, str(path))


def read_workbook(path: Path) -> dict[str, list[list[str]]]:
    """Each sheet's rows, by its title."""
    try:
        _check_archive(path)
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and extensions
            path.open("rb") as file,
            closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            sheets, cells = {}, 0
            for sheet in book.worksheets:
                rows = sheets[sheet.title] = _rows(sheet, str(path), cells)
                cells += len(rows) * max([1, *map(len, rows)])
            return sheets
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise InputError(
            f"{path} cannot be read as an xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error
