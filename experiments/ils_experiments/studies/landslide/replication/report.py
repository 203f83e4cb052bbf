"""The report of `ils replicate landslide`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ils_experiments.data.published import LANDSLIDE_MEAN_RATIO
from ils_experiments.output.result import Tables
from ils_experiments.studies.claims import UNTESTABLE
from ils_experiments.studies.landslide.calibration.fits import Fit, Method
from ils_experiments.studies.landslide.calibration.report import add_fits, add_methods
from ils_experiments.studies.landslide.calibration.target import CLOSE

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

_PEOPLE = "people (published)"
_SOURCES = {"paper": "the paper's claim", "project": "our check"}
_MEANS = " and ".join(f"{mean} in {name}" for name, mean in LANDSLIDE_MEAN_RATIO.items())


def findings(made: Tables) -> Iterator[str]:
    yield (
        "The study's human curves are not public, so the models were calibrated to its two mean "
        f"investment ratios alone: {_MEANS}."
    )
    claims = made["claims"]
    untested = claims["verdict"] == UNTESTABLE
    for claim, finding, verdict, of in claims[~untested].to_numpy():
        yield f"“{claim}” ({_SOURCES[of]}): {verdict}. {finding}"
    yield f"Another {untested.sum()} of the paper's claims {UNTESTABLE}."


def evidence(
    main: Sequence[Fit], every: Sequence[Fit], method: Method, report: "Report", made: Tables
) -> None:
    claims, reach = made["claims"].set_index("of"), made["reach"]
    report.heading("Claims")
    report.text(
        "The paper lacks the mitigation M, the rain and the susceptibility, so each verdict is for "
        "this run's task settings. Every curve below is simulated. The reactive model is not the "
        "paper's. It has four parameters and is tuned to two numbers, so it is a hypothesis for "
        "real curves to test, and not a validated model."
    )
    report.table(claims.loc[["paper"]], "The paper's claims. Each verdict is from this run.")
    report.table(claims.loc[["project"]], "This project's own checks.")

    report.heading("What each model can reach")
    caption = "The lowest and highest mean ratio that a search of each model's bounds found."
    with report.panels("reach", caption, len(LANDSLIDE_MEAN_RATIO), sharey=True) as panels:
        for axes, (name, rows) in zip(panels, reach.groupby("condition", sort=False), strict=True):
            axes.hlines(rows["model"], rows["lowest"] - 0.002, rows["highest"] + 0.002, lw=8)
            axes.axvline(rows["published_mean"].iloc[0], color="black", ls="--", label=_PEOPLE)
            axes.set(title=name, xlabel="mean investment ratio", ylabel="model", xlim=(0, 1))
    report.table(reach, f"A model reaches a mean if it comes within {CLOSE} of it.")
    wide = made["sensitivity"].pivot_table("highest", "setting", "model", sort=False).reset_index()
    report.table(wide, "The highest mean in high, with values that the paper leaves open changed.")

    add_fits(report, made, main, every, _PEOPLE)
    add_methods(report, every, method, f"the published mean investment ratios, {_MEANS}")
