"""Random numbers, with a stream for each copy of a task.

NumPy's generators cannot draw from thousands of streams in one call, so each copy reads its own
stretch of the SplitMix64 sequence (Steele, Lea and Flood 2014), which is a pure function of a
position. A copy's luck therefore depends on its key alone, and not on the other copies, their
number, or which env shell runs it.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from ils_gym import varying
from ils_gym.task import Task
from ils_gym.values import Value, Values, uniform

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_EPISODE_STRIDE = np.uint64((int(_STRIDE) << 32) % 2**64)
_MIXING = [
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
]
# Trials times copies dealt at once: enough to hide the cost of each NumPy call.
_BLOCK = 65_536


def new_keys(generator: np.random.Generator, copies: int) -> np.ndarray:
    return generator.integers(2**64, size=copies, dtype=np.uint64)


def later_keys(keys: np.ndarray, episodes: Value) -> np.ndarray:
    """The keys of the same copies, that many episodes on."""
    later: np.ndarray = keys + np.array(episodes, np.uint64, ndmin=1) * _EPISODE_STRIDE
    return later


def splitmix64(keys: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Output number `positions`, from 1, of the generators seeded with `keys`."""
    bits: np.ndarray = keys + positions.astype(np.uint64) * _STRIDE
    shifted = np.empty_like(bits)
    for shift, multiplier in _MIXING:
        bits ^= np.right_shift(bits, shift, out=shifted)
        bits *= multiplier
    bits ^= np.right_shift(bits, np.uint64(31), out=shifted)
    return bits


def _draws(keys: np.ndarray, trial: np.ndarray, count: int) -> list[np.ndarray]:
    """`count` arrays of draws. Each 64-bit output leads three, with 21 bits of its own each."""
    words = (count + 2) // 3
    bits = splitmix64(keys, (trial + 1) * words + np.arange(1, words + 1)[:, None, None])
    signed = bits.view(np.int64)  # converts to floats much faster than unsigned does
    return [signed[i // 3] << 21 * (i % 3) if i % 3 else signed[i // 3] for i in range(count)]


def drawn_keywords(task: Task, keys: np.ndarray) -> dict[str, Any]:
    """The values of a task's varying keywords in the episode of each key."""

    def shares(name: str, place: int) -> np.ndarray:
        position = 2**31 + crc32(name.encode()) % 2**30 + place  # far past every trial's draws
        return uniform(splitmix64(keys, np.array([position])).view(np.int64))

    return {
        name: varying.drawn(name, value, task.is_whole(name), partial(shares, name))
        for name, value in (task.varying or {}).items()
    }


class Dealer:
    """Deals the luck of one episode for each key, in order.

    Play `dealer.task`, in which the keywords that vary have each key's own values.
    """

    def __init__(self, task: Task, keys: np.ndarray) -> None:
        self.drawn = drawn_keywords(task, keys)
        self.task, self.keys = task.for_copies(self.drawn) if self.drawn else task, keys
        site = self.task.site(_draws(keys, np.array([[-1]]), 1)[0]) if task.draws else keys
        # Where the site drifts: the trial last dealt from, and the site then and after each since.
        self._first: Value = 0
        self._sites = [site]

    def take_over(self, earlier: "Dealer", trial: Value, fresh: np.ndarray) -> None:
        """Go on from `trial` of an earlier dealer's episodes, in all but the `fresh` copies."""
        self._first = np.where(fresh, 0, trial)
        if self.task.drifts:
            self._sites = [np.where(fresh, self._sites[0], earlier._site_at(trial))]

    def _site_at(self, trial: Value) -> np.ndarray:
        played = int(np.max(trial - self._first)) if self.task.drifts else 0
        return self._sites[played]

    def deal(self, first: Value, count: int) -> Values:
        """Arrays of (count, ..., copies), from trial `first`, which may differ by copy."""
        if not self.task.draws:
            return ()
        trial, site = np.arange(count)[:, None] + first, self._site_at(first)
        luck = self.task.luck(_draws(self.keys, trial, self.task.draws), trial, site)
        if not self.task.drifts:
            return luck
        self._first, self._sites = first, [site, *luck[-1]]
        return luck[:-1]

    def upcoming(self, first: Value = 0) -> Iterator[Values]:
        """The luck of the next few trials, one trial at a time."""
        if not self.task.draws:
            return iter([()] * self.task.horizon)
        # Copies that are out of step restart often, and each restart wastes what was dealt.
        most = self.task.horizon - first if type(first) is int else 4
        count = max(1, min(most, _BLOCK // len(self.keys)))
        return zip(*self.deal(first, count), strict=True)

    def __iter__(self) -> Iterator[Values]:
        """The luck of the whole episode, one trial at a time."""
        trial = 0
        while trial < self.task.horizon:
            for luck in self.upcoming(trial):
                yield luck
                trial += 1
