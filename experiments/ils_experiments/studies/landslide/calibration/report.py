"""What a calibration found, with the counterparts of the paper's Tables 3 to 5."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ils_experiments.output.result import Tables
from ils_experiments.studies.landslide.calibration.data import Data
from ils_experiments.studies.landslide.calibration.fits import Fit, Method
from ils_experiments.studies.landslide.calibration.rivals import LOOSE
from ils_experiments.studies.landslide.calibration.tables import LABELS, MEASURES
from ils_experiments.studies.landslide.calibration.target import Target
from ils_gym.words import listed

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

PAPER = (
    "Chaturvedi, P. and Dutt, V. (2021). Understanding human decision making in an interactive "
    "landslide simulator tool via reinforcement learning. Frontiers in Psychology 11, 499422."
)
_EVOLUTION = (
    "Storn, R. and Price, K. (1997). Differential evolution: a simple and efficient heuristic for "
    "global optimization over continuous spaces. Journal of Global Optimization 11, 341-359."
)
_HEADINGS = {"r2": "r²"} | {name: name.upper() for name in ("ssd1", "ssd2", "aic1", "aic2")}


def _of_condition(target: Target, rows: pd.DataFrame) -> str:
    best = rows.sort_values("ssd1").iloc[0]
    sentence = (
        f"In {target.condition}, the data's mean investment ratio is "
        f"{best['data_mean_ratio']:.2f}. The closest curve is that of {best['model']}, which has "
        f"a mean of {best['mean_ratio']:.2f} and misses by {best['ssd1'] ** 0.5:.3f} in a typical "
        "round."
    )
    if (simplest := rows.sort_values("aic1")["model"].iloc[0]) != best["model"]:
        sentence += f" Once parameters are charged for (AIC1), {simplest} does best."
    fitting = list(rows.loc[rows["ssd1"] <= target.tolerance, "model"])
    who = f"{listed(fitting or ['no model'], 'and')} came that close"
    return f"{sentence} The data cannot detect a miss under {target.tolerance**0.5:.3f}: {who}."


def findings(data: Data, made: Tables) -> Iterator[str]:
    yield from data.warnings
    for name, rows in made["calibration"].groupby("condition", sort=False):
        yield _of_condition(data.targets[str(name)], rows)
    for _, rows in made["generalisation"].groupby("condition", sort=False):
        condition = rows["condition"].iloc[0]
        if condition in data.targets:
            best = rows.sort_values("ssd1").iloc[0]
            yield (
                f"The best prediction of {condition}, which was held out, is by {best['model']} "
                f"calibrated on {best['calibrated_on']}: it misses by {best['ssd1'] ** 0.5:.3f} in "
                "a typical round."
            )
        else:
            yield f"For {condition}, the models predict a mean ratio of {span(rows['mean_ratio'])}."
    if len(pinned := made["parameters"]["pinned_down"]):
        yield f"The data pins down {pinned.sum()} of the {len(pinned)} calibrated parameters."


def span(values: "pd.Series[float]") -> str:
    return " to ".join(dict.fromkeys(f"{end:.2f}" for end in (values.min(), values.max())))


def evidence(
    data: Data, fits: Sequence[Fit], method: Method, report: "Report", made: Tables
) -> None:
    report.heading("Data")
    report.text(" ".join(data.notes))
    add_fits(report, made, fits, fits, "data")
    add_methods(report, fits, method, "the mean investment ratio by round")


def _explain(table: pd.DataFrame) -> Iterator[str]:
    yield (
        "A person's investment ratio is all that they have invested so far, over all their income "
        "so far. SSD2 is the squared gap between the model's mean ratio and the data's. AIC2 is "
        "ln SSD2 + 2p, for p free parameters, so it judges the overall level alone. Less is better."
    )
    if "ssd1" in table:
        yield (
            "A curve is the mean ratio by round. SSD1 is the mean squared gap between the model's "
            "curve and the data's, and r is their correlation. AIC1 is rounds × ln SSD1 + 2p, so "
            "it judges the whole curve. Where the two AICs disagree, go by AIC1: a curve of the "
            "wrong shape can have just the right mean, and AIC2 then rewards luck. Compare either "
            "only within one condition."
        )
    if "objective" in table:
        yield "The objective is SSD1 + 1 − r·|r|, which weighs a curve's shape far above its level."
    yield (
        "The search score is the winner's on the search's own random numbers. If it is far below "
        "the same statistic here, the winner was lucky."
    )


def _add_scores(report: "Report", table: pd.DataFrame, caption: str) -> None:
    shown = table.filter([*LABELS, *MEASURES, "search_score"]).rename(columns=_HEADINGS)
    by_condition = pd.concat(rows for _, rows in shown.groupby("condition", sort=False))
    report.table(by_condition, caption, keys=len(LABELS))
    if "note" in table:
        for note, rows in table.groupby("note"):
            cases = dict.fromkeys(rows["model"] + " calibrated on " + rows["calibrated_on"])
            report.text(f"{note} This applies to: {', '.join(cases)}.")


def add_fits(
    report: "Report", made: Tables, main: Sequence[Fit], every: Sequence[Fit], data_label: str
) -> None:
    from ils_experiments.studies.landslide.calibration import figures  # imports Matplotlib

    with_trend = any("r" in fit.found.minimised for fit in every)
    calibration, generalisation = (
        made[name].drop(columns=[] if with_trend else "objective", errors="ignore")
        for name in ("calibration", "generalisation")
    )
    report.heading("Calibration")
    for paragraph in _explain(calibration):
        report.text(paragraph)
    _add_scores(report, calibration, "The fit to each condition, as in the paper's Table 3.")
    figures.means(report, main, data_label)
    figures.blocks(report, main, data_label, calibrated=True)
    if len(generalisation):
        report.heading("Generalisation")
        caption = (
            "The same parameters in conditions that they were not calibrated on, as in the paper's "
            "Table 4. Where there is no data, there is a prediction and no statistic."
        )
        _add_scores(report, generalisation, caption)
        figures.blocks(report, every, data_label, calibrated=False)
    if len(made["parameters"]):
        report.heading("Parameters")
        report.text(
            "A rival is another parameter set whose result the data cannot tell from the winner's. "
            f"A parameter is not pinned down where rivals span {LOOSE:.0%} or more of its bounds: "
            "do not interpret its value. The spans are those found, and the true ones may be wider."
        )
        report.table(made["parameters"], "As in the paper's Table 5.", keys=3)


def add_methods(report: "Report", fits: Sequence[Fit], method: Method, matched: str) -> None:
    search = "the paper's genetic algorithm, with as many simulated people as real ones"
    works = [PAPER]
    if method.protocol == "default":
        search = (
            "differential evolution (Storn and Price 1997), with every candidate on the same "
            f"random numbers and up to {method.cohort:,} simulated people"
        )
        works.append(_EVOLUTION)
    models = listed(list(dict.fromkeys(fit.name for fit in fits)), "and")
    objectives = [fit.found.minimised for fit in fits if fit.parameters]
    searched = f" We minimised {objectives[0]} by {search}." if objectives else ""
    report.methods(
        f"Following Chaturvedi and Dutt (2021), we calibrated {models} to {matched}.{searched} "
        "Every statistic and plot comes from running the winner again on "
        f"{method.fresh_people:,} fresh simulated people.",
        works,
    )
