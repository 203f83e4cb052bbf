"""Keywords that differ between episodes or between copies: a distribution of tasks.

`{"range": [low, high]}` is drawn evenly for each episode, and `{"per_copy": [...]}` has a value
for each copy of a vector env. Either stands for a number, also inside a list of numbers.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ils_gym.checks import MAX_AMOUNT, InputError, as_numbers


def varies(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_varying_number, value))
    return _is_varying_number(value)


def ends(name: str, value: Any, end: Callable[[Any], Any]) -> Any:
    """The keyword with every varying number at its `min` or its `max`."""

    def one(item: Any, place: int) -> Any:
        ((kind, numbers),) = item.items()
        checked = as_numbers(f"The {kind} of {name}", numbers, -MAX_AMOUNT, MAX_AMOUNT)
        if kind == "range" and (len(checked) != 2 or checked[0] > checked[1]):
            raise InputError(f"The range of {name} must be [low, high], not {numbers!r}.")
        return end(np.ravel(numbers).tolist())

    return _each(value, one)


def drawn(name: str, value: Any, whole: bool, shares: Callable[[int], np.ndarray]) -> Any:
    """The keyword with an array over copies for every varying number.

    `shares(i)` has an even draw from 0 to 1 for each copy, for the keyword's number i.
    """

    def one(item: Any, place: int) -> np.ndarray:
        share = shares(place)
        if "range" in item:
            low, high = item["range"]
            values = low + (high - low + whole) * share
            return np.asarray(np.minimum(values, high), int if whole else float)
        values = np.array(item["per_copy"], int if whole else float, ndmin=1)
        if len(values) != len(share):
            raise InputError(
                f"{name} has a value for each of {len(values):,} copies, but the env has "
                f'{len(share):,}. Give one for each, or a range: {{"range": [low, high]}}.'
            )
        return np.asarray(values)

    return _each(value, one)


def of_copy(values: Mapping[str, Any], copy: int) -> dict[str, Any]:
    """One copy's keywords, as plain numbers."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        return value.item(copy) if isinstance(value, np.ndarray) else value

    return {name: plain(value) for name, value in values.items()}


def _is_varying_number(value: Any) -> bool:
    return isinstance(value, Mapping) and set(value) in ({"range"}, {"per_copy"})


def _each(value: Any, one: Callable[[Any, int], Any]) -> Any:
    if _is_varying_number(value):
        return one(value, 0)
    return [one(x, place) if _is_varying_number(x) else x for place, x in enumerate(value)]
