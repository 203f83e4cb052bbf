"""A file's table as it was saved, and finding its header among titles and notes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ils_experiments.data.reading import names
from ils_experiments.output.files import restore
from ils_gym import InputError

SEARCHED_ROWS = 100
UNNAMED = "unnamed "
TEXT = pa.large_string()
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


class NotATable(InputError):
    """A file of another kind. In a folder that also holds trials, it is passed over."""


class Table(NamedTuple):
    name: str
    label: str
    cells: Any = pa.table({})  # an Arrow table of strings, which is cheap to make and to stack
    lines: np.ndarray = np.arange(0)
    separator: str = ""
    hidden: bool = False


def _known_names(row: Sequence[str], chosen: Mapping[str, str]) -> int:
    words = {cell for cell in row if len(cell) < 60 and not cell[:1].isdigit()}
    stems = ((names.numbered(word) or (word,))[0] for word in words)
    return sum(bool(names.role_of(stem, chosen)) for stem in stems if len(stem) > 1)


def find_header(rows: Sequence[Sequence[str]], chosen: Mapping[str, str]) -> tuple[int, int, int]:
    """The header's index, how many names it has that we know, and the table's usual width.

    It is the first row with the most known names, or failing that, the first that is not short.
    """
    rows = rows[:SEARCHED_ROWS]
    widths = [sum(map(bool, row)) for row in rows]
    usual = median_high([width for width in widths if width] or [0])
    best, most = next((i for i, width in enumerate(widths) if width > usual * 0.6), 0), 1
    for index, row in enumerate(rows):
        if (known := _known_names(row, chosen)) > most:
            best, most = index, known
        elif most > 2 and widths[best] >= usual:
            break
    return best, most, usual


def lacks_header(first_row: Sequence[str]) -> bool:
    """Whether it holds numbers, other than the 1, 2, 3 of a column for each trial."""
    numbers = [cell for cell in first_row if _NUMBER.fullmatch(cell)]
    counting = numbers[:3] in (["1", "2", "3"], ["0", "1", "2"])
    return len(numbers) > 1 and not counting and _known_names(first_row, {}) < 2


def typed(column: Any) -> np.ndarray:
    return np.asarray(pc.binary_length(column)) > 0


def columns_of(rows: Iterable[Sequence[str]], width: int) -> list[Any]:
    """Arrow columns from rows, which may be short."""
    columns = list(zip_longest(range(width), *rows, fillvalue=""))
    return [pa.array(column[1:], TEXT) for column in columns]


def with_header(header: Sequence[str], columns: Sequence[Any]) -> Any:
    """A table of the first columns, each under a distinct name."""
    if header and names.numbered(header[0]) and not header[-1]:
        # R's header is one short of its row names, and a spreadsheet pads it at the wrong end.
        past_names = typed(columns[sum(map(bool, header))])
        if past_names.sum() > len(past_names) / 10:
            header = ["", *header[:-1]]
    found: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = restore(cell) or f"{UNNAMED}{place}"
        while name in found:
            name = f"{name} ({place})"
        found[name] = None
    return pa.table(dict(zip(found, columns, strict=False)))
