"""Numbers, flags and missing values, as people and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import inf, isinf, nan
from unicodedata import normalize

import pandas as pd

UNREADABLE, AMBIGUOUS = inf, -inf

_BLANK = re.compile(
    r"|#?n/?a|<na>|nan|none|null|\\n|undefined|[-–—.]|\[(none)?\]|miss(ed|ing)?|time.?out"
    r"|no.?resp(onse)?",
    re.I,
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


def is_blank(text: str) -> bool:
    return _BLANK.fullmatch(text) is not None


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


def _proven_marks(readings: Iterable[dict[str, float]]) -> set[str]:
    return {mark for reading in readings if len(reading) == 1 for mark in reading}


def parse(
    texts: list[str], neighbours: Callable[[], Iterable[str]], dot_first: bool
) -> list[float]:
    """A column's distinct values: NaN where blank, else a number, UNREADABLE or AMBIGUOUS.

    What 1,250 or 1.250 means is settled by the rest of the column. Failing that, `dot_first` says
    that a dot is a decimal point, and last come the `neighbours` in other columns.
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
        marks = marks or _proven_marks(map(_readings, neighbours()))
    mark = marks.pop() if len(marks) == 1 else ""
    return [
        reading.get(mark, AMBIGUOUS) if both else next(iter(reading.values()), UNREADABLE)
        for reading, both in zip(readings, twofold, strict=True)
    ]


def numbers_or_text(cells: pd.Series) -> pd.Series:
    """Floats if every cell is a number or blank, and otherwise the text. Blanks are NaN."""
    texts = list(cells.unique())
    values = parse(texts, list, dot_first=True)
    if any(map(isinf, values)):
        return cells.mask(cells.isin([text for text in texts if text in ("", "NA", "NaN", "nan")]))
    return cells.map(dict(zip(texts, values, strict=True))).astype(float)
