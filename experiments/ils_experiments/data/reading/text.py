"""A column of text that holds each distinct value once, so that work is done once per value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd


def spell(value: Any) -> str:
    """A cell as it would be typed: 7.0 is 7."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


@dataclass(frozen=True)
class Text:
    codes: np.ndarray
    values: list[str]

    @classmethod
    def of(cls, cells: Any) -> "Text":
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes, values = cells.array.codes, cells.dtype.categories
        else:
            try:
                codes, values = pd.factorize(cells)
            except TypeError:  # cells that hold lists
                codes, values = pd.factorize(cells.map(str))
        blank = [""] if codes.min(initial=0) < 0 else []  # a missing cell has the code -1
        return cls.merged(codes, [*map(spell, values.tolist()), *blank])

    @classmethod
    def merged(cls, codes: np.ndarray, values: list[str]) -> "Text":
        # An accented letter can be stored in two ways, and both are the same text.
        found: dict[str, tuple[int, str]] = {}
        new_codes = [found.setdefault(normalize("NFC", v), (len(found), v))[0] for v in values]
        return cls(np.array(new_codes, np.int32)[codes], [v for _, v in found.values()])

    @classmethod
    def repeat(cls, value: str, rows: int) -> "Text":
        return cls(np.zeros(rows, np.int32), [value])

    @classmethod
    def join(cls, parts: Sequence["Text"]) -> "Text":
        if len(parts) == 1:
            return parts[0]
        offsets = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
        codes = [part.codes + offset for part, offset in zip(parts, offsets, strict=True)]
        return cls.merged(np.concatenate(codes), [v for part in parts for v in part.values])

    def __getitem__(self, rows: np.ndarray) -> "Text":
        return Text(self.codes[rows], self.values)

    def at(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def map(self, function: Callable[[str], Any], dtype: type = bool) -> np.ndarray:
        results: np.ndarray = np.array([function(value) for value in self.values], dtype)
        if dtype is bool and not results.any():
            return np.zeros(len(self.codes), bool)
        return np.asarray(results[self.codes])

    def recode(self, function: Callable[[str], str]) -> "Text":
        values = [function(value) for value in self.values]
        return self if values == self.values else Text.merged(self.codes, values)

    def used(self) -> list[str]:
        return [self.values[code] for code in pd.unique(self.codes)]

    def strings(self) -> Any:
        return pd.Series(self.values, dtype="str").array.take(self.codes)
