"""The counterparts of the paper's Figures 2 to 6."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.evaluation.samples import margin
from ils_experiments.output.figures import line_style, wrapped
from ils_experiments.output.report import Report
from ils_experiments.studies.landslide.calibration.fits import Fit, Run
from ils_experiments.studies.landslide.calibration.target import Target, by_block

_INTERVALS = (
    "Error bars are 95% intervals over participants. A model's is for as many as the data has, or "
    "else as the paper had."
)
Panel = dict[str, Run]  # by model


def _observed(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """The data's `by_block` means and their margins, which are 0 where they are unknown."""
    assert target.curve is not None
    means = by_block(target.curve)
    if target.ratios is None:
        return means, np.zeros_like(means)
    people = pd.DataFrame(by_block(target.ratios))
    return means, np.nan_to_num(margin(people.std(), people.count()).to_numpy())


def _panels(fits: Sequence[Fit], calibrated: bool) -> dict[str, Panel]:
    panels: dict[str, Panel] = {}
    for fit in fits:
        for condition, run in fit.runs.items():
            if (condition in fit.conditions) == calibrated:
                source = "" if calibrated else f", calibrated on {fit.calibrated_on}"
                panels.setdefault(wrapped(condition + source, 40), {})[fit.name] = run
    return panels


def _styles(fits: Sequence[Fit]) -> dict[str, dict[str, Any]]:
    return {name: line_style(i) for i, name in enumerate(dict.fromkeys(f.name for f in fits))}


def means(report: Report, fits: Sequence[Fit], data_label: str) -> None:
    panels, styles = _panels(fits, calibrated=True), _styles(fits)
    caption = f"Means over rounds and people, as in the paper's Figure 2. {_INTERVALS}"
    with report.panels("means", caption, len(panels), sharey=True) as grid:
        for axes, (title, runs) in zip(grid, panels.items(), strict=True):
            target = next(iter(runs.values())).target
            level, margins = _observed(target)
            axes.bar(0, level[-1], yerr=margins[-1] or None, color="0.35")
            axes.axhline(level[-1], color="0.35", lw=0.8, ls=":")
            for place, (model, run) in enumerate(runs.items(), 1):
                error = margin(run.block_sd[-1], target.people)
                axes.bar(place, run.curve.mean(), yerr=error, color=styles[model]["color"])
            axes.set_xticks(range(len(runs) + 1), [data_label, *runs], rotation=30, ha="right")
            axes.set(title=title, xlabel="model", ylabel="mean investment ratio")


def blocks(report: Report, fits: Sequence[Fit], data_label: str, calibrated: bool) -> None:
    panels, styles = _panels(fits, calibrated), _styles(fits)
    name, numbers = ("calibration", "3 and 4") if calibrated else ("generalisation", "5 and 6")
    caption = f"By block of rounds, as in the paper's Figures {numbers}. {_INTERVALS}"
    with report.panels(name, caption, len(panels), sharey=True) as grid:
        for axes, (title, runs) in zip(grid, panels.items(), strict=True):
            target = next(iter(runs.values())).target
            for place, (model, run) in enumerate(runs.items(), 1):
                level, margins = by_block(run.curve)[:-1], margin(run.block_sd[:-1], target.people)
                block, shift = np.arange(len(level)) + 1, 0.4 * place / (len(runs) + 1) - 0.2
                style = styles[model]
                axes.plot(block + shift, level, label=model, **style)
                axes.vlines(block + shift, level - margins, level + margins, style["color"], lw=0.6)
            if target.has_curve:
                level, margins = _observed(target)
                axes.errorbar(block - 0.2, level[:-1], margins[:-1], fmt="k*-", label=data_label)
            elif target.curve is not None:
                axes.axhline(target.curve[0], color="black", ls="--", label=data_label)
            axes.set(title=title, xticks=block, xlabel="block of rounds", ylabel="investment ratio")
