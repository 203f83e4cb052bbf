"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ils_experiments.data.reading import limits
from ils_experiments.data.reading.tables import (
    SEARCHED_ROWS,
    TEXT,
    NotATable,
    Table,
    columns_of,
    find_header,
    lacks_header,
    typed,
    with_header,
)
from ils_experiments.output.files import restore
from ils_gym import InputError

_EXTRA = "has more cells than the header. Put quotes around any cell that holds {!r}."
_OPEN_QUOTE = "opens a quote that does not close in its cell. Delete the quote, or close it."
_QUOTED = re.compile('^"(.*)"$')

Row = tuple[list[str], int]  # with the line on which it ends


def _rows(lines: list[str], separator: str, quotes: bool = True) -> Iterator[Row]:
    quoting: Any = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    if separator == " ":
        lines = [line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
    with suppress(csv.Error):  # an endless cell, from the wrong separator or an open quote
        for row in reader:
            yield list(map(str.strip, row)), reader.line_num


def _separator(top: list[str], chosen: Mapping[str, str]) -> tuple[str, list[Row]]:
    """The one that gives the most known names, and then the most columns, with its rows."""
    found: dict[str, list[Row]] = {}
    scores: dict[str, tuple[int, int]] = {}
    sample = "".join(top)
    for separator in [*(separator for separator in "\t;,|" if separator in sample), " "]:
        if separator != " " or all(known == 1 for known, _ in scores.values()):
            found[separator] = list(islice(_rows(top, separator), 2 * SEARCHED_ROWS))
            scores[separator] = find_header([row for row, _ in found[separator]], chosen)[1:]
    is_even = list(found) == [" "] and len({len(row) for row, _ in found[" "]}) == 1
    if " " in scores and scores[" "][0] <= 2 and not is_even:  # any sentence has spaces
        del scores[" "]
    best = max(scores, key=scores.__getitem__, default=",")
    return best, found.get(best) or list(_rows(top, best))


def _even_rows(data: bytes, separator: str, width: int, lines: int) -> list[Any] | None:
    """The columns, if each line is one row of that many cells. Most files are so."""
    # Arrow takes a quote after a space for a letter. Two in a row are inside a cell.
    spaced_quote = f'[{separator}] +"(?!"[^{separator}\r\n])'.encode()
    if separator == " " or (b' "' in data and re.search(spaced_quote, data)):
        return None
    places = list(map(str, range(width)))
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=places, use_threads=False, block_size=2**24),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, TEXT)),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != lines:
        return None
    padded = not data.isascii() or b" " in data or b"\t" in data
    return [pc.utf8_trim_whitespace(column) if padded else column for column in table.columns]


def _uneven_rows(
    path: Path, text: str, separator: str, width: int, first_line: int, quotes: bool = True
) -> tuple[list[Any], np.ndarray]:
    """The columns, and the line on which each row starts.

    Two stray quotes make one cell of all between them. Such a cell starts and ends on lines that
    each have a whole row's separators.
    """
    lines = [*io.StringIO(text, newline=""), "\n"]  # one more shows if the last quote has closed
    usual = max(mode([line.count(separator) for line in lines if separator in line] or [0]), 2)
    starts, batches, rows = [0], [], []
    for row, end in _rows(lines, separator, quotes):
        start = starts[-1]
        if end > start + 1:
            swallows = lines[start].count(separator) == lines[end - 1].count(separator) == usual
            if swallows or end == len(lines):
                break
        if any(row[width:]):
            raise InputError(f"{path}, line {first_line + start} {_EXTRA.format(separator)}")
        rows.append(row[:width] if quotes else [_QUOTED.sub(r"\1", cell) for cell in row[:width]])
        starts.append(end)
        if len(rows) == 50_000:  # Python's strings take far more memory than Arrow's
            batches.append(columns_of(rows, width))
            rows = []
    if starts[-1] < len(lines):
        if separator == "\t" and quotes:  # most programs write tabs with no quoting
            return _uneven_rows(path, text, separator, width, first_line, quotes=False)
        raise InputError(f"{path}, line {first_line + starts[-1]} {_OPEN_QUOTE}")
    batches.append(columns_of(rows, width))
    columns = [pa.chunked_array(pieces)[:-1] for pieces in zip(*batches, strict=True)]
    return columns, first_line + np.array(starts[:-2], int)


def read_delimited(path: Path, text: str, chosen: Mapping[str, str]) -> Table:
    if not text or text.isspace():
        return Table(str(path), path.stem)
    top = list(islice(io.StringIO(text[:1_000_000], newline=""), 3 * SEARCHED_ROWS))
    separator, found = _separator(top, chosen)
    if not found:
        raise InputError(f"{path}, line 1 {_OPEN_QUOTE}")
    rows = [row for row, _ in found]
    index, known, _ = find_header(rows, chosen)
    header, header_end = found[index]
    if lacks_header(header):
        raise NotATable(f"{path} has no header. Add a first line that names each column.")
    widths = set(map(len, rows[index + 1 :])) - {0}
    if known < 2 and path.suffix.lower() == ".txt" and len(widths) > 1:
        return Table(str(path), path.stem)  # prose
    width = max([len(header), *widths])
    text = text[sum(map(len, top[:header_end])) :]
    count = text.count("\n") or text.count("\r")
    count += text[-1:] not in "\r\n"
    limits.check_table(path, count, width)
    lines = header_end + 1 + np.arange(count)
    columns = _even_rows(text.encode(errors="replace"), separator, width, count)
    if columns is None:
        usual_limit = csv.field_size_limit(limits.MAX_BYTES)  # a cell may hold a whole web page
        try:
            columns, lines = _uneven_rows(path, text, separator, width, header_end + 1)
        finally:
            csv.field_size_limit(usual_limit)

    for place in reversed(range(len(header), width)):
        beyond = typed(columns[place])
        row_names = [name for name in columns[0].to_pylist() if name] if beyond.any() else []
        if (
            place == len(header)
            and beyond.sum() > len(lines) / 10
            and len(set(row_names)) == len(row_names)
        ):
            header = ["", *header]  # R writes its header one short of its row names
        elif beyond.any():
            raise InputError(f"{path}, line {lines[beyond.argmax()]} {_EXTRA.format(separator)}")
    for place, column in enumerate(columns if "'" in text else []):
        if pc.any(pc.starts_with(column, "'")).as_py():
            columns[place] = pa.array(map(restore, column.to_pylist()), TEXT)
    return Table(str(path), path.stem, with_header(header, columns), lines, separator)
