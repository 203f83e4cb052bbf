"""Drawing from four decks of cards, on Python numbers and arrays alike.

One integer holds something of every deck, in `_BITS` bits each: the next card of an ordered deck,
or the set of cards that have left a shuffled one. Cards are numbered through all the decks.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ils_gym.checks import InputError
from ils_gym.values import Value, lookup

_BITS = 15
_PLACE = MAX_CARDS = 2**_BITS - 1
_TEN = 10  # the cards of a shuffled deck that one integer keeps track of
MAX_SHUFFLED = 200


@cache
def _sets_of_ten() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By set of cards gone, the number left; by set and pick, the card and the next set."""
    sets = np.arange(2**_TEN)[:, None]
    gone = sets >> np.arange(_TEN) & 1
    cards = np.argsort(gone, axis=1, kind="stable")
    return _TEN - gone.sum(axis=1), cards.ravel(), (sets | 1 << cards).ravel()


class Piles:
    """Decks in a fixed order. One that runs out starts again."""

    picks = 1  # `draw` is given a random whole number below this
    start: Value = 0

    def __init__(self, sizes: Sequence[int]) -> None:
        self._first_cards = np.cumsum([0, *sizes[:-1]])
        self._shifts = _BITS * np.arange(len(sizes))
        self._next_places = np.concatenate([np.arange(1, size + 1) % size for size in sizes])

    def draw(self, places: Value, deck: Value, pick: Value) -> tuple[Value, Value]:
        """The decks after the draw, and the card."""
        shift = lookup(self._shifts, deck)
        place = places >> shift & _PLACE
        card = lookup(self._first_cards, deck) + place
        return places ^ (place ^ lookup(self._next_places, card)) << shift, card


class ShuffledTens(Piles):
    """Shuffled decks of ten cards each."""

    picks = 2520  # every number of remaining cards divides this, so each card is equally likely

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__(sizes)
        self._left, self._cards, next_sets = _sets_of_ten()
        self._next_places = next_sets % (2**_TEN - 1)  # an empty deck starts again

    def draw(self, places: Value, deck: Value, pick: Value) -> tuple[Value, Value]:
        shift = lookup(self._shifts, deck)
        place = places >> shift & _PLACE
        pick = place * _TEN + pick * lookup(self._left, place) // self.picks
        card = lookup(self._first_cards, deck) + lookup(self._cards, pick)
        return places ^ (place ^ lookup(self._next_places, pick)) << shift, card


class Shuffled(Piles):
    """Shuffled decks of any size, with an integer for each ten cards."""

    picks = 2**40

    def __init__(self, sizes: Sequence[int]) -> None:
        if max(sizes) > MAX_SHUFFLED:
            raise InputError(
                f"A shuffled deck has at most {MAX_SHUFFLED} cards, not {max(sizes):,}."
            )
        super().__init__(sizes)
        self._left, self._cards, self._next_places = _sets_of_ten()
        # The cards that a deck never had count as gone.
        held = (np.array(sizes) - np.arange(0, max(sizes), _TEN)[:, None]).clip(0, _TEN)
        self._full = list(2**_TEN - 2**held)
        self.start = tuple(int((full << self._shifts).sum()) for full in self._full)

    def draw(self, places: Value, deck: Value, pick: Value) -> tuple[Value, Value]:
        shift = lookup(self._shifts, deck)
        sets = [ten >> shift & _PLACE for ten in places]
        counts = [lookup(self._left, gone) for gone in sets]
        left = sum(counts)
        rank, runs_out = pick * left // self.picks, left == 1
        card, after = lookup(self._first_cards, deck), []
        for number, (gone, count) in enumerate(zip(sets, counts, strict=True)):
            here = (rank >= 0) & (rank < count)
            entry = gone * _TEN + rank * here
            card = card + here * (number * _TEN + lookup(self._cards, entry))
            now = gone + here * (lookup(self._next_places, entry) - gone)
            now = now + runs_out * (lookup(self._full[number], deck) - now)
            after.append(places[number] ^ (gone ^ now) << shift)
            rank = rank - count
        return tuple(after), card


def piles_of(sizes: Sequence[int], shuffled: bool) -> Piles:
    if not shuffled:
        return Piles(sizes)
    return ShuffledTens(sizes) if set(sizes) == {_TEN} else Shuffled(sizes)
