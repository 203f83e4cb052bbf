"""Helpers that let one set of rules work on Python numbers and on arrays alike, and be fast."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

# A Python number in the single env, and an array with one entry per copy in the vector env.
Value: TypeAlias = Any
Values: TypeAlias = tuple[Value, ...]

# glibc hands freed memory back to the system, and faults it in again on the next step, until it
# has seen one large block freed (see mallopt(3)). That would cost batched loops a fifth of their
# time. This block is never touched, so it costs nothing.
np.empty(2**24, np.uint8)


def lookup(table: np.ndarray, index: Value) -> Value:
    """`table[index]`, keeping Python numbers out of NumPy's slower scalar types."""
    return table.item(index) if type(index) is int else table.take(index)


def anyone(flags: Value) -> bool:
    """Whether a flag is set in any copy, for work that most trials can skip."""
    return flags if type(flags) is bool else bool(flags.item(flags.argmax()))


def by_copy(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`table[index]`, where the table may have a column for each copy."""
    if table.ndim == 1:
        return table.take(index, mode="clip")  # none needs clipping, and none is checked
    if index.shape[-1] == 1:
        return table.take(index[..., 0], axis=0)
    cells: np.ndarray = index * np.intp(table.shape[1]) + _each_copy(table.shape[1])
    return table.take(cells)


def pick(amounts: Value, action: Value) -> Value:
    """The action's amount: from a list, or from an array of (actions, copies)."""
    if type(amounts) is list:
        return amounts[action]
    copies = amounts.shape[1]
    return amounts.take(action * copies + _each_copy(copies)).astype(float, copy=False)


_each_copy = lru_cache(maxsize=8)(np.arange)


def uniform(draw: np.ndarray) -> np.ndarray:
    """A task's draws are random 64-bit integers. This spreads them evenly over (0, 1)."""
    shares = draw.astype(float)
    shares *= 2.0**-64 * (1 - 2.0**-52)  # keeps the largest draws from rounding up to 1
    shares += 0.5
    return shares


def happens(draw: np.ndarray, probability: Value) -> np.ndarray:
    """`uniform(draw) < probability`, with no conversion where all copies have one probability."""
    if isinstance(probability, np.ndarray) and probability.ndim:
        return np.asarray(uniform(draw) < probability)
    return draw < int(float(probability) * 2.0**64) - 2**63


def interpolated(x: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """`np.interp`, whose binary search is slow where x is random and the points are few."""
    if x.size < 1000 or not 1 < len(xs) <= 50:
        return np.asarray(np.interp(x, xs, ys))
    x = x.clip(xs[0], xs[-1])
    below = (xs[1:, None] <= x.ravel()).view(np.uint8).sum(axis=0, dtype=np.uint8)
    below = below.astype(int).reshape(x.shape)
    slopes = np.append(np.diff(ys) / np.diff(xs), 0)
    return np.asarray(slopes.take(below) * (x - xs.take(below)) + ys.take(below))
