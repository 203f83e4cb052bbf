"""Finding the header among titles and notes."""

from collections.abc import Mapping, Sequence
from statistics import median_high

from ils_experiments.data.reading import names
from ils_experiments.output.files import restore

SEARCHED_ROWS = 100
UNNAMED = "unnamed "


def _known_names(row: Sequence[str], chosen: Mapping[str, str]) -> int:
    words = {cell for cell in row if len(cell) < 60 and not cell[:1].isdigit()}
    stems = ((names.numbered(word) or (word,))[0] for word in words)
    return sum(bool(names.role_of(stem, chosen)) for stem in stems if len(stem) > 1)


def find_header(rows: Sequence[Sequence[str]], chosen: Mapping[str, str]) -> tuple[int, int, int]:
    """The header's index, how many names it has that we know, and the table's usual width.

    It is the first row with the most known names, or failing that, the first that is not short.
    """
    rows = rows[:SEARCHED_ROWS]
    widths = [sum(map(bool, row)) for row in rows]
    usual = median_high([width for width in widths if width] or [0])
    best, most = next((i for i, width in enumerate(widths) if width > usual * 0.6), 0), 1
    for index, row in enumerate(rows):
        if (known := _known_names(row, chosen)) > most:
            best, most = index, known
        elif most > 2 and widths[best] >= usual:
            break
    return best, most, usual


def column_names(header: Sequence[str]) -> list[str]:
    """A distinct name for each column."""
    found: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = restore(cell) or f"{UNNAMED}{place}"
        while name in found:
            name = f"{name} ({place})"
        found[name] = None
    return list(found)
