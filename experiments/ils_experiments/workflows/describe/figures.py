"""The figures of `ils describe`, each with a panel for each measure."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.output.figures import line_style, wrapped
from ils_experiments.output.report import Report
from ils_experiments.workflows.describe.tables import Description

MOST_PAIRS = 28  # of groups, in the figure of differences
MOST_BANDS = 5  # more would hide one another


def _panels(
    report: Report, found: Description, table: pd.DataFrame, name: str, caption: str, **layout: Any
) -> Iterator[tuple[Any, pd.DataFrame]]:
    measures = found.tally.measures
    columns = 2 if len(measures) == 4 else 3
    with report.panels(name, caption, len(measures), columns, **layout) as grid:
        for axes, measure in zip(grid, measures.values(), strict=True):
            axes.set_title(wrapped(measure.title, 36))
            yield axes, table[table["measure"] == measure.name]


def _names(axes: Any, labels: list[str], title: str) -> None:
    axes.set_yticks(range(len(labels)), [wrapped(label, 30) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    if axes.get_subplotspec().is_first_col():
        axes.set_ylabel(title)


def groups(report: Report, found: Description, table: pd.DataFrame) -> None:
    labels, rng = list(found.groups.labels.cat.categories), np.random.default_rng(0)
    each = found.values.groupby(["measure", "group", "participant"], observed=True)["value"].mean()
    caption = "Each dot is a person. Black shows the group's mean and its 95% interval."
    layout = {"height": 1.2 + 0.45 * len(labels), "sharey": True}
    for axes, rows in _panels(report, found, table, "groups", caption, **layout):
        for row in rows.to_dict("records"):
            place, values = labels.index(row["group"]), each[row["measure"], row["group"]]
            dots = {"color": line_style(place)["color"], "alpha": 0.4, "linewidths": 0}
            heights = place + rng.uniform(-0.3, 0.3, len(values))
            axes.scatter(values, heights, 12, rasterized=len(values) > 500, **dots)
            axes.plot(row["mean"], place, "ko")
            axes.hlines(place, row["ci_low"], row["ci_high"], "black")
        axes.set_xlabel("a person's value")
        _names(axes, labels, " / ".join(found.groups.columns) or "group")


def lines(report: Report, found: Description, table: pd.DataFrame, by: str, caption: str) -> None:
    """Each group's mean and interval, `by` block or session."""
    labels = list(found.groups.labels.cat.categories)
    steps = table[by].astype("category").cat.remove_unused_categories()
    table, ticks = table.assign(place=steps.cat.codes), list(steps.cat.categories)
    banded = len(labels) <= MOST_BANDS
    caption += " Bands are 95% intervals." if banded else " The CSV file has their intervals."
    for axes, rows in _panels(report, found, table, f"{by}s", caption):
        for group, own in rows.groupby("group", observed=True):
            style = line_style(labels.index(group), len(own))
            axes.plot(own["place"], own["mean"], label=group if len(labels) > 1 else "", **style)
            if banded:
                band = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
                axes.fill_between(own["place"], own["ci_low"], own["ci_high"], **band)
        shown = range(0, len(ticks), 1 + len(ticks) // 12)
        axes.set_xticks(shown, [wrapped(ticks[place], 12) for place in shown])
        axes.set(xlabel=by, ylabel="mean over people")


def differences(report: Report, found: Description, table: pd.DataFrame) -> None:
    table = table.assign(pair=table["group"] + " − " + table["minus"])
    pairs = list(table["pair"].unique())
    if not 0 < len(pairs) <= MOST_PAIRS:
        return
    caption = "Differences between groups' means, each with its own 95% interval."
    layout = {"height": 1.2 + 0.4 * len(pairs), "sharey": True}
    for axes, rows in _panels(report, found, table, "differences", caption, **layout):
        places = rows["pair"].map(pairs.index)
        axes.axvline(0, color="0.5", lw=0.8)
        axes.hlines(places, rows["ci_low"], rows["ci_high"], "black")
        axes.plot(rows["difference"], places, "ko")
        axes.set_xlabel("difference")
        _names(axes, pairs, "groups")
