"""The counterparts of the paper's Tables 3 to 5 and Figures 2 to 6."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t

from ils_experiments.output.figures import COLOURS
from ils_experiments.output.report import Report
from ils_experiments.studies.landslide.calibration import tables
from ils_experiments.studies.landslide.calibration.fits import Fit, Method
from ils_experiments.studies.landslide.calibration.rivals import LOOSE
from ils_experiments.studies.landslide.calibration.target import Target, by_block

_HEADINGS = {"r2": "r²"} | {name: name.upper() for name in ("ssd1", "ssd2", "aic1", "aic2")}
_INTERVALS = (
    "Error bars are 95% intervals over participants. A model's is for as many as the data has, or "
    "else as the paper had."
)


def describe(method: Method) -> str:
    searches = {
        "default": "The search is differential evolution, with every candidate on the same random "
        f"numbers and up to {method.cohort:,} simulated people.",
        "paper": "The search is the paper's genetic algorithm, with as many simulated people as "
        "real ones. So few let a candidate win by luck.",
    }
    return (
        f"{searches[method.protocol]} Every statistic and plot comes from running the winner again "
        f"on {method.fresh_people:,} fresh simulated people."
    )


def _margin(sd: Any, people: Any) -> Any:
    return t.ppf(0.975, np.maximum(people - 1, 1)) * sd / np.sqrt(people)


def _observed(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """The data's `by_block` means and their margins, which are 0 where they are unknown."""
    assert target.curve is not None
    means = by_block(target.curve)
    if target.ratios is None:
        return means, np.zeros_like(means)
    people = pd.DataFrame(by_block(target.ratios))
    return means, np.nan_to_num(_margin(people.std(), people.count()).to_numpy())


def _draw_means(axes: Any, fits: Sequence[Fit], condition: str, data_label: str) -> None:
    target = fits[0].runs[condition].target
    for place, fit in enumerate(fits):
        run = fit.runs[condition]
        margin = _margin(run.block_sd[-1], target.people)
        axes.bar(place, run.curve.mean(), yerr=margin, color=COLOURS[place % len(COLOURS)])
    means, margins = _observed(target)
    axes.bar(-1, means[-1], yerr=margins[-1] or None, color="0.35")
    axes.axhline(means[-1], color="0.35", lw=0.8, ls=":")
    names = [data_label, *(fit.name for fit in fits)]
    axes.set_xticks(range(-1, len(fits)), names, rotation=30, ha="right")
    axes.set(title=condition, ylabel="mean investment ratio")


def _draw_blocks(
    axes: Any, fits: Sequence[Fit], condition: str, colours: dict[str, str], data_label: str
) -> None:
    target = fits[0].runs[condition].target
    blocks = np.arange(1, len(fits[0].runs[condition].block_sd))
    for place, fit in enumerate(fits):
        run, shift = fit.runs[condition], 0.4 * ((place + 1) / (len(fits) + 1) - 0.5)
        means, margins = by_block(run.curve)[:-1], _margin(run.block_sd[:-1], target.people)
        style = {"color": colours[fit.name], "marker": ".", "elinewidth": 0.6}
        axes.errorbar(blocks + shift, means, margins, label=fit.name, **style)
    if target.has_curve:
        means, margins = _observed(target)
        axes.errorbar(blocks - 0.2, means[:-1], margins[:-1], fmt="ko-", lw=2, label=data_label)
    elif target.curve is not None:
        axes.axhline(target.curve[0], color="black", ls="--", label=f"{data_label}, overall mean")
    axes.set(xticks=blocks, xlabel="block of rounds", ylabel="investment ratio")


def _add_blocks(
    report: Report, groups: dict[tuple[str, str], list[Fit]], caption: str, data_label: str
) -> None:
    """A panel for each (title, condition)."""
    names = dict.fromkeys(fit.name for fits in groups.values() for fit in fits)
    colours = {name: COLOURS[place % len(COLOURS)] for place, name in enumerate(names)}
    with report.panels("figure", f"{caption} {_INTERVALS}", len(groups), sharey=True) as panels:
        for axes, ((title, condition), fits) in zip(panels, groups.items(), strict=True):
            _draw_blocks(axes, fits, condition, colours, data_label)
            axes.set_title(title)


def _add_scores(report: Report, table: pd.DataFrame, caption: str) -> None:
    shown = [name for name in (*tables.LABELS, *tables.MEASURES) if name in table]
    order = ["condition", "calibrated_on"]
    grouped = pd.concat(rows for _, rows in table[shown].groupby(order, sort=False))
    for name in {"ssd1", "ssd2"}.intersection(shown):
        grouped[name] = grouped[name].map("{:.2e}".format)
    report.table(grouped.rename(columns=_HEADINGS), caption)
    for note, rows in table.groupby("note") if "note" in table else ():
        cases = dict.fromkeys(rows["model"] + " calibrated on " + rows["calibrated_on"])
        report.text(f"{note} This applies to: {', '.join(cases)}.")


def add_calibration(report: Report, fits: Sequence[Fit], data_label: str) -> None:
    report.heading("Calibration")
    caption = "Fit to the calibration conditions, as in the paper's Table 3. Lower AIC is better."
    _add_scores(report, tables.calibration(fits), caption)
    groups: dict[tuple[str, str], list[Fit]] = {}
    for fit in fits:
        for condition in fit.conditions:
            groups.setdefault((condition, condition), []).append(fit)
    caption = f"Means over rounds and people, as in Figure 2. {_INTERVALS}"
    with report.panels("figure", caption, len(groups), sharey=True) as panels:
        for axes, ((_, condition), group) in zip(panels, groups.items(), strict=True):
            _draw_means(axes, group, condition, data_label)
    _add_blocks(report, groups, "By block, as in Figures 3 and 4.", data_label)


def add_generalisation(report: Report, fits: Sequence[Fit], data_label: str) -> None:
    groups: dict[tuple[str, str], list[Fit]] = {}
    for fit in fits:
        for condition in (name for name in fit.runs if name not in fit.conditions):
            title = f"{condition}, calibrated on {fit.calibrated_on}"
            groups.setdefault((title, condition), []).append(fit)
    if groups:
        report.heading("Generalisation")
        caption = (
            "The same parameters in conditions that they were not calibrated on, as in Table 4. "
            "Where there is no data, there is a prediction and no statistic."
        )
        _add_scores(report, tables.generalisation(fits), caption)
        _add_blocks(report, groups, "By block, as in Figures 5 and 6.", data_label)


def add_parameters(report: Report, fits: Sequence[Fit]) -> None:
    searched = [fit for fit in fits if fit.parameters]
    if not searched:
        return
    report.heading("Parameters")
    report.text(
        "A rival is another parameter set whose result the data cannot tell from the winner's. A "
        f"parameter is not pinned down where rivals span {LOOSE:.0%} or more of its bounds: do "
        "not interpret its value. The spans, in brackets, are those found; the true ones may be "
        "wider."
    )
    rows = [
        {
            "model": fit.name,
            "calibrated on": fit.calibrated_on,
            "parameters": "; ".join(
                f"{name} {value:.3g} ({low:.3g} to {high:.3g})"
                for (name, value), (low, high) in zip(
                    fit.parameters.items(), fit.rival_spans.T, strict=True
                )
            ),
            "not pinned down": ", ".join(fit.not_pinned_down),
            "minimised": fit.found.minimised,
            "score in the search": fit.found.score,
        }
        for fit in searched
    ]
    report.table(pd.DataFrame(rows), "Calibrated parameters, as in Table 5.")


def of_data(fits: Sequence[Fit], method: Method, notes: Sequence[str]) -> Report:
    """The report of `ils calibrate`."""
    report = Report("Models calibrated to landslide investments")
    report.text(" ".join(notes))
    report.text(describe(method))
    report.text(
        "A curve is the mean investment ratio by round. SSD1 is the mean squared gap between the "
        "model's curve and the data's, SSD2 the squared gap between their means, and r their "
        "correlation. The objective is SSD1 + 1 − r·|r|, which weighs a curve's shape far more "
        "than its level, so read SSD1 too. Tables and figures are numbered as in Chaturvedi and "
        "Dutt (2021)."
    )
    if len({fit.found.minimised for fit in fits if fit.parameters}) > 1:
        report.text(
            "Some models reproduce a curve outright, and there SSD1 alone was minimised: see the "
            "last table. To compare every model on SSD1 alone, pass --ignore-trend."
        )
    add_calibration(report, fits, "data")
    add_generalisation(report, fits, "data")
    add_parameters(report, fits)
    return report
