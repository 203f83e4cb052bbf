"""What the reader understood and skipped, said once however many files it applies to."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from ils_experiments.data.reading.sheets import Sheet


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def count_people(number: int) -> str:
    return count(number, "person", "people")


@dataclass
class Notes:
    _sheets: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _skipped: Counter[str] = field(default_factory=Counter)
    _first_skipped: dict[str, str] = field(default_factory=dict)
    closing: list[str] = field(default_factory=list)

    def say(self, where: str | list[str], remark: str) -> None:
        self._sheets[remark] += [where] if isinstance(where, str) else where

    def skip(self, sheet: Sheet, rows: np.ndarray, reason: str) -> Sheet:
        """The sheet without these rows."""
        if rows.any():
            self._skipped[reason] += int(rows.sum())
            self._first_skipped.setdefault(reason, sheet.where(int(rows.argmax())))
        return sheet.take(~rows)

    def lines(self) -> list[str]:
        remarks = [
            f"{first}{f' and {len(others):,} more' if others else ''}: {remark}"
            for remark, (first, *others) in self._sheets.items()
        ]
        skipped = [
            f"Skipped {count(rows, 'row')}: {reason} (from {self._first_skipped[reason]})."
            for reason, rows in self._skipped.items()
        ]
        return remarks + skipped + self.closing
