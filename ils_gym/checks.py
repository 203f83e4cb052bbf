"""Checks on what users pass in. Each error names the value and what would be valid."""

import os
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

MAX_TRIALS = 100_000
MAX_COPIES = 1_000_000
# Observations are float32, so amounts and their sums must stay well inside its range.
MIN_AMOUNT, MAX_AMOUNT = 1e-12, 1e18


class InputError(ValueError):
    """A mistake that the user can fix. The command line prints it without a traceback."""


class Drawn(np.ndarray):
    """A keyword's value in each copy of a task. Its ends have passed the checks already."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices) or '(none)'}.")


def check_number(name: str, value: Any, low: float, high: float) -> None:
    if isinstance(value, Drawn):
        return
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def check_whole(name: str, value: Any, low: int, high: int) -> None:
    if isinstance(value, Drawn):
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def check_seed(seed: Any) -> None:
    check_whole("seed", seed, 0, 2**64 - 1)


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")


def as_list(items: Any) -> list[Any]:
    """One name, class or path, or several, as a list."""
    return [items] if isinstance(items, str | type | os.PathLike) else list(items)


def as_number(name: str, value: Any, low: float, high: float) -> Any:
    check_number(name, value, low, high)
    return value if isinstance(value, Drawn) else float(value)


def as_amount(name: str, value: Any) -> Any:
    return as_number(name, value, MIN_AMOUNT, MAX_AMOUNT)


def as_numbers(name: str, values: Any, low: float, high: float) -> np.ndarray:
    """A number or a non-empty list of numbers, as an array. Drawn ones add an axis of copies."""
    if isinstance(values, Drawn):
        values = [values]
    items = list(values) if isinstance(values, list | tuple) else np.atleast_1d(values).tolist()
    if not items:
        raise InputError(f"{name} is empty. Give at least one number.")
    for item in items:
        check_number(name, item, low, high)
    if any(isinstance(item, Drawn) for item in items):
        return np.array(np.broadcast_arrays(*items), dtype=float)
    return np.array(items, dtype=float)


def as_table(name: str, rows: Any) -> np.ndarray:
    """A row of amounts for each trial."""
    try:
        table = np.array(rows)
    except ValueError:  # rows of different lengths
        table = np.empty(0)
    if table.ndim != 2 or not 1 <= len(table) <= MAX_TRIALS or table.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must have a row of numbers for each of up to {MAX_TRIALS:,} trials, all of "
            f"one length, as in [[84, 87, 42, 23], [90, 90, 46, 18]], not {str(rows)[:80]}."
        )
    for row, column in np.argwhere(~(np.abs(table) <= MAX_AMOUNT)):
        check_number(f"Row {row + 1} of {name}", table.item(row, column), -MAX_AMOUNT, MAX_AMOUNT)
    if not table.size:
        raise InputError(f"The rows of {name} are empty.")
    return table.astype(float)


def as_points(name: str, points: Any, high: float) -> tuple[np.ndarray, np.ndarray]:
    """A table of [x, y] points with x rising within 0 to 1, as its two columns."""
    try:
        xs, ys = zip(*points, strict=True)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a list of [x, y] points, not {points!r}.") from None
    x, y = as_numbers(f"x in {name}", xs, 0, 1), as_numbers(f"y in {name}", ys, 0, high)
    if np.any(np.diff(x) <= 0):
        raise InputError(f"x in {name} must rise from point to point, not {x.tolist()}.")
    return x, y
