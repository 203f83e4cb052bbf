"""Numbers, flags and missing values, as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from math import inf, nan
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

UNREADABLE, AMBIGUOUS = inf, -inf

UNSAVED = "#FORMULA!"  # stands for a workbook's formula that has no saved result
BLANK = (
    r"|#?n/?a|<na>|nan|none|null|\\n|undefined|[-–—.]|\[(none)?\]|miss(ed|ing)?|time.?out"
    r"|no.?resp(onse)?"
)

_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "wahr", "vrai", "verdadero"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "falsch", "faux", "falso"), 0.0),
}
_UNIT = re.compile(r"(US|R)?\$|[€£¥₹₩]|(USD|EUR|GBP|CHF|INR|EC|kr|Rs|points?|pts|m?s$)\.?|%$")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_WITH_MARK = {
    ".": re.compile(r"[-+]?(\d+\.?|([1-9]\d{0,2}(,\d\d\d?)*,\d{3}|\d*)(\.\d+)?)(e[-+]?\d+)?", re.I),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?(e[-+]?\d+)?", re.I),
}
_WHOLE = re.compile(r"[-+]?\d+")
_PLAIN = r"^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,2})?$"


def spell(value: Any) -> str:
    """A cell as it would be typed: 7.0 is 7."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def is_blank(text: str) -> bool:
    return re.fullmatch(BLANK, text, re.I) is not None


def flag(text: str) -> float:
    return nan if is_blank(text) else _FLAGS.get(text.lower(), UNREADABLE)


def _bare(text: str) -> str:
    """Without units or spaces, and with a plain minus in front."""
    text = _SPACED_THOUSANDS.sub("", _UNIT.sub("", normalize("NFKC", text))).strip()
    text = re.sub(r"^[-−–]\s*", "-", text)
    if text == "-":  # "$ -" is zero in an accounting format
        return "0"
    negative = _NEGATIVE.fullmatch(text)
    return "-" + (negative[1] or negative[2]).strip() if negative else text


@lru_cache(4096)
def _readings(text: str) -> dict[str, float]:
    """The value, for each decimal mark with which the text is a number."""
    if is_blank(text):
        return dict.fromkeys(".,", nan)
    if text.isdecimal():
        return dict.fromkeys(".,", float(text))
    bare = _bare(text) if len(text) < 100 else ""
    if not re.match(r"[-+]?[.,]?\d", bare):
        return {}
    scale = 100 if text.endswith("%") else 1
    return {
        mark: float(bare.replace(thousands, "").replace(",", ".")) / scale
        for mark, thousands in (".,", ",.")
        if _WITH_MARK[mark].fullmatch(bare)
    }


def as_whole(text: str) -> str:
    """2.0 or 02 as 2. Any other text stays as it is."""
    values = set(_readings(text).values())
    return str(int(value)) if len(values) == 1 and (value := values.pop()) % 1 == 0 else text


def label_key(text: str) -> str:
    """The same for Patient and patient, or 1 and 1.0. Short codes such as Aa keep their case."""
    text = normalize("NFKC", text).removesuffix(".0").removesuffix(".")
    return text.casefold() if len(text) > 2 else text


def _proven_marks(readings: Iterable[dict[str, float]]) -> set[str]:
    return {mark for reading in readings if len(reading) == 1 for mark in reading}


class Distinct:
    """A column's distinct cells. Arrow reads the plain numbers, and Python only the `words`."""

    def __init__(self, cells: Any) -> None:
        self._cells = cells
        try:
            self.plain = np.array(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            numbers = pc.if_else(pc.match_substring_regex(cells, _PLAIN), cells, "nan")
            self.plain = np.array(numbers.cast(pa.float64()))
        self.words = self._at(~np.isfinite(self.plain))

    @classmethod
    def of(cls, column: pd.Series) -> tuple[np.ndarray, "Distinct"]:
        """Each cell's place among the distinct ones, and those."""
        cells = pa.table({"": column.array})[0].cast(pa.large_string())
        encoded = cells.dictionary_encode().combine_chunks()
        return np.asarray(encoded.indices, np.int64), cls(encoded.dictionary)

    @cached_property
    def texts(self) -> list[str]:
        return list(self._cells.to_pylist())

    def _at(self, where: np.ndarray, most: int | None = None) -> dict[int, str]:
        places = np.flatnonzero(where)[:most]
        return dict(zip(places.tolist(), self._cells.take(places).to_pylist(), strict=True))

    def numbers(self, neighbours: Iterable[str], dot_first: bool) -> np.ndarray:
        """NaN where blank, and else a number, UNREADABLE or AMBIGUOUS."""
        dot = np.asarray(pc.find_substring(self._cells, "."))
        three_decimals = dot == np.asarray(pc.binary_length(self._cells)) - 4
        doubtful = three_decimals & (dot > 0) & (abs(self.plain) >= 1) & (abs(self.plain) < 1000)
        values = self.plain.copy()
        if written := self.words | self._at(doubtful):  # 1.250 may be 1250
            clear = np.isfinite(values) & ~doubtful
            examples = [self._at(clear & kind, 2).values() for kind in (dot >= 0, dot < 0)]
            texts = [*written.values(), *examples[0], *examples[1]]
            values[list(written)] = _parse_written(texts, neighbours, dot_first)[: len(written)]
        return values


def _parse_written(texts: list[str], neighbours: Iterable[str], dot_first: bool) -> list[float]:
    """The rest of the column settles what 1,250 or 1.250 means. Failing that, `dot_first` says that
    a dot is a decimal point, and last come the `neighbours` in other columns.
    """
    readings = [_readings(text) for text in texts]
    twofold = [len(r) == 2 and abs(r["."] - r[","]) > 0 for r in readings]
    marks: set[str] = set()
    if unclear := [_bare(text) for text, both in zip(texts, twofold, strict=True) if both]:
        dotted = all("." in text for text in unclear)
        marks = _proven_marks(readings)
        # No number format writes 250 beside the fraction 1.250, so there it marks thousands.
        if not marks and all(text.endswith("0") for text in unclear):
            wholes = [text for text in map(_bare, filter(None, texts)) if _WHOLE.fullmatch(text)]
            if any(float(whole) or not dotted for whole in wholes):
                marks = {"," if "." in text else "." for text in unclear}
        if len(marks) != 1 and dotted and dot_first:
            marks = {"."}
        marks = marks or _proven_marks(map(_readings, neighbours))
    mark = marks.pop() if len(marks) == 1 else ""
    return [
        reading.get(mark, AMBIGUOUS) if both else next(iter(reading.values()), UNREADABLE)
        for reading, both in zip(readings, twofold, strict=True)
    ]


def numbers_or_text(cells: pd.Series) -> pd.Series:
    """Floats if every cell is a number or blank, and otherwise the text. Blanks are NaN."""
    codes, distinct = Distinct.of(cells)
    values = distinct.numbers((), dot_first=True)
    if np.isinf(values).any():  # "none" may be a category
        return cells.mask(cells.isin(["", "NA", "N/A", "#N/A", "NaN", "nan"]))
    return pd.Series(values[codes], cells.index, name=cells.name)
