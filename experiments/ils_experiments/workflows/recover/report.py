"""The report of `ils recover`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.output.report import Report
from ils_experiments.workflows.recover.run import MEASURABLE

_MOST_POINTS = 500


def recovery_report(
    plan: Mapping[str, Any],
    recovery: pd.DataFrame,
    confusion: pd.DataFrame,
    estimates: pd.DataFrame,
) -> Report:
    report = Report("What this design can measure")
    source = "uniform within the bounds" if plan["previous"] is None else "from a previous fit"
    method = "by maximum likelihood" if plan["method"] == "ml" else "hierarchically"
    report.text(
        f"Everyone here is simulated: {plan['n']:,} people per model played {plan['trials']:,} "
        f"trials of {plan['task']}, with true values {source}, and were then fitted {method}."
    )
    weak = recovery[~recovery["measurable"].astype(bool)].groupby("model", sort=False)["parameter"]
    listed = "; ".join(f"{', '.join(names)} in {model}" for model, names in weak)
    report.text(
        f"This design cannot measure {listed}. Their fitted and true values correlate below "
        f"{MEASURABLE}. Try more trials, narrower bounds, or fixing one of them."
        if listed
        else f"Every parameter's fitted and true values correlate at {MEASURABLE} or more."
    )
    if len(confusion) > 1:
        _confusion(report, confusion.set_index("simulated"), plan["method"])

    report.heading("Parameter recovery")
    coverage = " Coverage is the share of true values inside their 95% intervals."
    caption = "Fitted against true values." + (coverage if "coverage" in recovery else "")
    report.table(recovery, caption)
    for model, people in estimates.groupby("model", sort=False):
        panels = people.groupby("parameter", sort=False)
        caption = f"{model}. Perfect recovery would lie on the grey line."
        with report.panels("figure", caption, panels.ngroups, 4, 2.1) as grid:
            for axes, (parameter, values) in zip(grid, panels, strict=True):
                shown, ends = values.head(_MOST_POINTS), values["true"].agg(["min", "max"])
                axes.plot(ends, ends, color="0.7")
                axes.plot(shown["true"], shown["fitted"], ".", markersize=4, alpha=0.6)
                axes.set(title=parameter, xlabel="true")
            grid[0].set_ylabel("fitted")
    return report


def _confusion(report: Report, shares: pd.DataFrame, method: str) -> None:
    report.heading("Model recovery")
    cells, names = shares.to_numpy(), list(shares.columns)
    if confused := [name for name, own in zip(names, cells.diagonal(), strict=True) if own < 0.5]:
        report.text(
            f"Most people simulated from {', '.join(confused)} are put down to another model."
        )
    criterion = "BIC" if method == "ml" else "integrated likelihood"
    caption = (
        f"The share of each model's simulated people whom each model fits best, by {criterion}."
    )
    with report.panels("figure", caption, height=1.2 + 0.4 * len(names)) as (axes,):
        axes.imshow(cells, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(cells):
            colour = "white" if share > 0.55 else "black"
            axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="best fit", ylabel="simulated")
