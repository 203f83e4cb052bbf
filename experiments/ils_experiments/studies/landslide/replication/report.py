"""The report of `ils replicate landslide`."""

from collections.abc import Sequence

import pandas as pd

from ils_experiments.data.published import LANDSLIDE_MEAN_RATIO
from ils_experiments.output.report import Report
from ils_experiments.studies.landslide.calibration import report as page
from ils_experiments.studies.landslide.calibration.fits import Fit, Method
from ils_experiments.studies.landslide.replication.reach import CLOSE

_PEOPLE = "people (published)"


def opening(of_paper: pd.DataFrame, of_project: pd.DataFrame, method: Method) -> Report:
    report = Report("The landslide study of Chaturvedi and Dutt (2021), rerun")
    report.table(of_paper, "The paper's claims. Each verdict is computed from this run.")
    means = " and ".join(f"{mean} in {name}" for name, mean in LANDSLIDE_MEAN_RATIO.items())
    report.text(
        "The human curves are not public, so the models are calibrated to the two published mean "
        f"investment ratios alone: {means}. SSD1, r and AIC1 need a human curve, and are left out. "
        "The paper also lacks M, the rain and the susceptibility, so each verdict is for this "
        "run's task settings. Every curve below is simulated."
    )
    report.text(page.describe(method))
    report.table(of_project, "This project's own checks.")
    report.text(
        "The reactive model is not the paper's. It has four parameters and is tuned to two "
        "numbers, so it is a hypothesis for real curves to test, and not a validated model."
    )
    return report


def add_reach(report: Report, reach: pd.DataFrame, sensitivity: pd.DataFrame) -> None:
    report.heading("What each model can reach")
    caption = "The lowest and highest mean ratio that a search of each model's bounds found."
    with report.panels(
        "figure", caption, reach["condition"].nunique(), sharex=True, sharey=True
    ) as panels:
        for axes, (name, rows) in zip(panels, reach.groupby("condition", sort=False), strict=True):
            axes.hlines(rows["model"], rows["lowest"] - 0.002, rows["highest"] + 0.002, lw=8)
            axes.axvline(rows["published_mean"].iloc[0], color="black", ls="--", label=_PEOPLE)
            axes.set(title=name, xlabel="mean investment ratio", xlim=(0, 1))
    report.table(reach, f"A model reaches a mean if it comes within {CLOSE} of it.")
    wide = sensitivity.pivot_table("highest", "setting", "model", sort=False).reset_index()
    report.table(wide, "The highest mean in high, with values that the paper leaves open changed.")


def add_fits(report: Report, main: Sequence[Fit], every: Sequence[Fit]) -> None:
    page.add_calibration(report, main, _PEOPLE)
    page.add_generalisation(report, every, _PEOPLE)
    page.add_parameters(report, every)
