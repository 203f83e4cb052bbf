"""The look that all figures share."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

# Paul Tol's muted and vibrant schemes, which readers with colour blindness can tell apart.
COLOURS = (
    *("#0077BB", "#EE7733", "#009988", "#CC3311", "#AA4499", "#999933", "#33BBEE", "#332288"),
    *("#882255", "#117733", "#DDCC77", "#CC6677", "#888888", "#EE3377"),
)
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv<>PX"  # 9 markers and 4 dashes make 36 different pairs
_SETTINGS: Any = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "ils-gym",  # one seed, one report
    "text.parse_math": False,  # users' labels may hold dollar signs
}
_LEGEND_CHARACTERS = 150  # that fit across a figure


def line_style(index: int, points: int = 1) -> dict[str, Any]:
    """Keywords for `plot` that set a line apart in black and white too. `points` is its length."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markevery": max(1, points // 10),
    }


def wrapped(label: object, width: int = 24) -> str:
    """A label on several lines. Cutting it short could make two labels the same."""
    return textwrap.fill(str(label), width)


@contextmanager
def _styled() -> Iterator[None]:
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        yield


@contextmanager
def panels(
    count: int, columns: int, height: float, **shared: Any
) -> Iterator[tuple[Figure, list[Any]]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    with _styled():
        figure = Figure(figsize=(10, rows * height + 0.5), layout="constrained")
        grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
        for spare in grid[count:]:
            spare.remove()
        yield figure, grid[:count]
        entries = {
            wrapped(label, 60): handle
            for axes in grid[:count]
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        if entries:
            across = min(6, _LEGEND_CHARACTERS // (10 + min(60, max(map(len, entries)))))
            figure.legend(entries.values(), entries, loc="outside lower center", ncols=across)


def as_svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    with _styled():
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
