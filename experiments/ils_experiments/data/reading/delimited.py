"""CSV and its kin. Python reads the top, to find the header, and Arrow all that is below it."""

import csv
import io
import re
from collections.abc import Mapping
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
    find_header,
    lacks_header,
    typed,
    with_header,
)
from ils_experiments.output.files import restore
from ils_gym import InputError

_EXTRA = "has more cells than the header. Put quotes around any cell that holds {!r}."
_OPEN_QUOTE = "opens a quote that does not close in its cell. Delete the quote, or close it."
_LAST_LINE = 'end"'  # a row of its own, unless it closes a quote that was left open

Row = tuple[list[str], int]  # with the line on which it ends


def _rows(top: list[str], separator: str) -> list[Row]:
    if separator == " ":
        top = [line.replace("\t", " ").strip() + "\n" for line in top]
    reader, rows = csv.reader(top, delimiter=separator, skipinitialspace=True), []
    with suppress(csv.Error):  # an endless cell, from the wrong separator or an open quote
        for row in islice(reader, 2 * SEARCHED_ROWS):
            rows.append((list(map(str.strip, row)), reader.line_num))
    return rows


def _separator(top: list[str], chosen: Mapping[str, str]) -> tuple[str, list[Row]]:
    """The one that gives the most known names, and then the most columns, with its rows."""
    found: dict[str, list[Row]] = {}
    scores: dict[str, tuple[int, int]] = {}
    sample = "".join(top)
    for separator in [*(separator for separator in "\t;,|" if separator in sample), " "]:
        if separator != " " or all(known == 1 for known, _ in scores.values()):
            found[separator] = _rows(top, separator)
            scores[separator] = find_header([row for row, _ in found[separator]], chosen)[1:]
    is_even = list(found) == [" "] and len({len(row) for row, _ in found[" "]}) == 1
    if " " in scores and scores[" "][0] <= 2 and not is_even:  # any sentence has spaces
        del scores[" "]
    best = max(scores, key=scores.__getitem__, default=",")
    return best, found.get(best) or _rows(top, best)


def _parse(path: Path, text: str, separator: str, width: int, quotes: bool) -> Any:
    """Rows of another width are set aside, padded, and put back in their places."""
    uneven = []

    def set_aside(row: Any) -> str:
        uneven.append(row)
        return "skip"

    places = list(map(str, range(width)))
    table = arrow_csv.read_csv(
        pa.py_buffer(text.encode(errors="replace")),
        arrow_csv.ReadOptions(column_names=places, use_threads=False, block_size=2**26),
        arrow_csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if quotes else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, TEXT)),
    )
    if not uneven:
        return table
    is_uneven = np.zeros(len(table) + len(uneven), bool)
    is_uneven[[row.number - 1 for row in uneven]] = True
    width = max(row.actual_columns for row in uneven)
    limits.check_table(path, len(is_uneven), width)
    text = "".join(row.text + separator * (width - row.actual_columns) + "\n" for row in uneven)
    padded = _parse(path, text, separator, width, quotes)
    table = pa.concat_tables([table, padded], promote_options="default")
    return table.take(is_uneven.argsort(kind="stable").argsort(kind="stable"))


def _lines(columns: list[Any], text: str, separator: str) -> tuple[np.ndarray, np.ndarray]:
    """The line on which each row starts, and the lines on which a quote strays.

    Two stray quotes make one cell of all between them. Such a cell starts and ends on lines that
    each have a whole row's separators.
    """
    if len(columns[0]) == text.count("\n") + 1:
        return np.arange(len(columns[0])), np.arange(0)
    breaks = sum(np.asarray(pc.count_substring(column, "\n")) for column in columns)
    last = np.cumsum(breaks + 1) - 1
    first = last - breaks
    separators = np.array([line.count(separator) for line in text.split("\n")])
    is_whole = separators == max(np.bincount(separators, separators > 0).argmax(), 2)
    return first, first[(breaks > 0) & (is_whole[first] & is_whole[last] | (last == last[-1]))]


def _body(
    path: Path, text: str, separator: str, width: int, first_line: int
) -> tuple[list[Any], np.ndarray]:
    """The columns, and each row's line. Most rows are `width` cells long."""
    for quotes in (True, False) if separator == "\t" else (True,):  # tabs seldom come with quoting
        place = f"{path}, line {first_line} or a later one,"
        with suppress(pa.ArrowInvalid):  # a cell longer than one of Arrow's blocks
            table = _parse(path, text, separator, width, quotes)
            columns = [column.fill_null("") for column in table.columns]
            lines, strays = _lines(columns, text, separator)
            if not len(strays):
                break
            place = f"{path}, line {first_line + strays[0]}"
    else:
        raise InputError(f"{place} {_OPEN_QUOTE}")
    if not text.isascii() or " " in text or "\t" in text:
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    if not quotes:
        columns = [pc.replace_substring_regex(column, '^"(.*)"$', r"\1") for column in columns]
    return [column[:-1] for column in columns], first_line + lines[:-1]


def _tidy(text: str, separator: str) -> str:
    """Without the spaces that Arrow would take for cells, or for the start of an unquoted one."""
    if separator == " ":
        return re.sub(r"(?m)^ | $", "", re.sub(r"\t[ \t]*| [ \t]+", " ", text))
    spaced_quote = f'([{separator}\n]) +"(?!"[^{separator}\n])'  # two in a row are inside a cell
    return re.sub(spaced_quote, r'\1"', text) if ' "' in text else text


def read_delimited(path: Path, text: str, chosen: Mapping[str, str]) -> Table:
    if not text or text.isspace():
        return Table(str(path), path.stem)
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    top = list(islice(io.StringIO(text[:1_000_000]), 3 * SEARCHED_ROWS))
    separator, found = _separator(top, chosen)
    if not found:
        raise InputError(f"{path}, line 1 {_OPEN_QUOTE}")
    rows = [row for row, _ in found]
    index, known, _ = find_header(rows, chosen)
    header, header_end = found[index]
    if lacks_header(header):
        raise NotATable(f"{path} has no header. Add a first line that names each column.")
    widths = [len(row) for row in rows[index + 1 :] if row] or [len(header)]
    if known < 2 and path.suffix.lower() == ".txt" and len(set(widths)) > 1:
        return Table(str(path), path.stem)  # prose
    text = _tidy(text[sum(map(len, top[:header_end])) :], separator)
    limits.check_table(path, text.count("\n"), max(len(header), *widths))
    text += "\n" * (text[-1:] not in "\n") + _LAST_LINE + separator * (len(header) - 1)
    columns, lines = _body(path, text, separator, mode(widths), header_end + 1)

    for place in reversed(range(len(header), len(columns))):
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
