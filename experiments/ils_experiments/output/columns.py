"""Tables as readers see them: one number format for each column, and no wider than a page."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_PAGE_CHARACTERS = 104  # that fit across A4, in the report's print style
_PADDING = 2
_WRAPS_AT = 20  # longer text may break across lines


class Column(NamedTuple):
    title: str
    cells: list[str]
    kind: str  # number, label or prose

    @property
    def width(self) -> int:
        longest = max(map(len, [*self.title.split(), *self.cells]), default=0)
        return _PADDING + (min(longest, _WRAPS_AT) if self.kind == "prose" else longest)


def printable(table: pd.DataFrame, keys: int) -> list[list[Column]]:
    """The table in pieces of about equal width, each starting with the first `keys` columns."""
    columns = [_column(str(name), values) for name, values in table.items()]
    shared, rest = columns[:keys], columns[keys:]
    room = max(_PAGE_CHARACTERS - _width(shared), _PAGE_CHARACTERS // 3)
    for count in range(1, len(rest) + 1):
        size = math.ceil(len(rest) / count)
        pieces = [rest[first : first + size] for first in range(0, len(rest), size)]
        if size == 1 or max(map(_width, pieces)) <= room:
            return [shared + piece for piece in pieces]
    return [shared]


def _width(columns: list[Column]) -> int:
    return sum(column.width for column in columns)


def _column(name: str, values: "pd.Series[Any]") -> Column:
    known = values.dropna().infer_objects()
    kind = known.dtype.kind
    if kind == "b":
        cells = ["yes" if value else "no" for value in known]
    elif kind in "iuf":
        layout = _layout(known.to_numpy(float)) if kind == "f" else ","
        cells = [format(value, layout).replace("-", "−") for value in known]
    else:
        cells = list(map(str, known))
    filled = np.full(len(values), "", object)
    filled[values.notna().to_numpy()] = cells
    text = "prose" if max(map(len, cells), default=0) >= _WRAPS_AT else "label"
    return Column(name.replace("_", " "), list(filled), "number" if kind in "iuf" else text)


def _layout(values: np.ndarray) -> str:
    """Enough decimals to show about three digits of the column's typical value."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not sizes.size or ((sizes % 1 == 0).all() and sizes.max() < 1e12):
        return "z,.0f"
    if sizes.max() < 1e-3 or sizes.max() >= 1e12:
        return "z.1e"
    typical = max(np.median(sizes), sizes.max() / 1000)
    return f"z,.{np.clip(2 - math.floor(math.log10(typical)), 1, 3 if sizes.max() > 0.1 else 5)}f"
