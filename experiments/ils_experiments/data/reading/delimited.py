"""CSV and its kin."""

import csv
import io
import re
import warnings
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit

from ils_experiments.data.reading import limits
from ils_experiments.data.reading.headers import SEARCHED_ROWS, find_header
from ils_experiments.data.reading.text import Text
from ils_gym import InputError

_SAMPLE_CHARACTERS = 1_000_000
_LONG_FLOAT = re.compile(r"\d\.\d{10}")
# From 3.1, pandas rounds floats correctly by itself, and warns about this keyword.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_EXTRA_CELLS = "has more cells than the header. Put quotes around any cell that holds {!r}."


def _first_rows(sample: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, 2 * SEARCHED_ROWS):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    except csv.Error:  # an endless cell, from the wrong separator or a quote that never closes
        pass
    return rows, ends


def _separator(sample: str, chosen: Mapping[str, str]) -> str:
    scores = {
        separator: find_header(_first_rows(sample, separator)[0], chosen)[1:]
        for separator in "\t;,|"
        if separator in sample
    }
    best = max(scores, key=lambda separator: scores[separator], default=",")
    if scores.get(best, (1, 1))[0] > 1:
        return best
    return " " if find_header(_first_rows(sample, " ")[0], chosen)[1] > 2 else best


def read_delimited(path: Path, chosen: Mapping[str, str]) -> tuple[list[str], pd.DataFrame, str]:
    """The header, the rows below it by line number, and the separator."""
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if not text or text.isspace():
        return [], pd.DataFrame(), ","
    if "\0" in text or text[:1000].lstrip()[:2] in ("[{", '{"', "[\n", "{\n"):
        raise InputError(f"{path} is not a CSV, TSV or xlsx table. Save it as CSV (UTF-8) or xlsx.")
    sample = text[:_SAMPLE_CHARACTERS]
    separator = _separator(sample[:100_000], chosen)
    rows, ends = _first_rows(sample, separator)
    if not rows:
        raise InputError(f"{path}, line 1 never ends. Close its quote, or save the file as CSV.")
    index, known, _ = find_header(rows, chosen)
    header, below, first_line = rows[index], rows[index + 1 :], ends[index] + 1
    if known < 2 and path.suffix.lower() == ".txt" and len(set(map(len, below)) - {0}) > 1:
        return header, pd.DataFrame(columns=range(len(header))), separator  # prose
    width = max(map(len, rows[index:])) + 1  # room for a stray separator further down
    lines = max(text.count("\n"), text.count("\r"))
    limits.check_size(str(path), width - 1, limits.MAX_COLUMNS, "columns")
    limits.check_size(str(path), lines - first_line, limits.MAX_ROWS, "rows")
    limits.check_size(str(path), lines * width, limits.MAX_CELLS, "cells")

    # A program's long floats hardly repeat, so as text they would take ten times the memory.
    floats = {place for row in below for place, cell in enumerate(row) if _LONG_FLOAT.search(cell)}
    top = "".join(islice(io.StringIO(sample, newline=""), ends[index]))
    # A first row of letters stops pandas from turning the category 007 into the number 7.
    letters = separator.join("" if place in floats else "x" for place in range(width))
    if separator == " ":
        letters, floats = " ".join("x" * width), set()
    text = text.replace(top, f"{letters}\n", 1)
    data = text.encode(errors="replace")
    del text
    blanks: dict[Any, list[str]] = {place: [""] for place in floats}
    kind = "category" if lines > 5000 else object  # categories cost time to set up
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            parsed: Any = pd.read_csv(
                io.BytesIO(data),
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                dtype={place: kind for place in range(width) if place not in floats},
                keep_default_na=False,
                na_values=blanks,
                skip_blank_lines=False,
                skipinitialspace=True,
                **_EXACT_FLOATS,
            )
    except pd.errors.ParserError as error:
        if long_row := re.search(r"in line (\d+), saw", str(error)):
            where = f"line {first_line + int(long_row[1]) - 2}"
            raise InputError(f"{path}, {where} {_EXTRA_CELLS.format(separator)}") from None
        if open_quote := re.search(r"starting at row (\d+)", str(error)):
            where = f"line {first_line + int(open_quote[1]) - 1}"
            raise InputError(f"{path}, {where} opens a quote that never closes.") from None
        raise InputError(f"{path} is not a table ({error}). Save it as CSV or xlsx.") from None
    body: pd.DataFrame = parsed.iloc[1:]
    body.index = first_line + np.arange(len(body))
    if lines > ends[index] + len(body):
        body.index += _line_breaks_above(body)
    return _fit_header(header, body, path, separator), body, separator


def _line_breaks_above(body: pd.DataFrame) -> np.ndarray:
    """How far line breaks inside quoted cells have pushed each row down."""
    inside = np.zeros(len(body), int)
    for _, cells in body.select_dtypes(exclude="number").items():
        inside += Text.of(cells).map(lambda cell: cell.count("\n"), int)
    return np.asarray(np.cumsum(inside) - inside)


def _fit_header(header: list[str], body: pd.DataFrame, path: Path, separator: str) -> list[str]:
    """Checks that no cell lies beyond the header, which R writes one short of its row names."""
    for place in reversed(range(len(header), body.shape[1])):
        beyond = Text.of(body[place]).map(bool)
        if beyond.any():
            if place == len(header) and beyond.mean() > 0.1 and _are_row_names(body[0]):
                return ["", *header]
            line = body.index[beyond][0]
            raise InputError(f"{path}, line {line} {_EXTRA_CELLS.format(separator)}")
    return header


def _are_row_names(cells: pd.Series) -> bool:
    return cells[cells != ""].is_unique
