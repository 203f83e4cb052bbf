"""The landslide study's claims, judged from a run."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from ils_experiments.data.published import LANDSLIDE_MEAN_RATIO, LANDSLIDE_MODELS
from ils_experiments.studies.claims import UNTESTABLE, Claim, verdict
from ils_experiments.studies.landslide.calibration import tables
from ils_experiments.studies.landslide.calibration.fits import Fit
from ils_experiments.studies.landslide.calibration.report import span
from ils_experiments.studies.landslide.calibration.target import CLOSE

_BEST_AIC2 = {"low": ("random", "ev-pu"), "high": ("random", "ev")}
# What the paper says of PVL-2's parameters, as a test of their values in low and in high.
_PVL2: dict[str, tuple[str, Callable[[float, float], bool]]] = {
    "loss_aversion": ("λ is above 1, and larger in high (2.204, 4.797)", lambda a, b: 1 < a < b),
    "shape": ("α is nearer 1 than 0 in both conditions", lambda a, b: min(a, b) > 0.5),
    "retention": ("A is nearer 1 in low, and nearer 0 in high", lambda a, b: a > 0.5 > b),
    "consistency": ("c is nearer 0 than 5, and larger in high", lambda a, b: a < b < 2.5),
}


def _miss(fit: Fit, condition: str) -> float:
    return abs(float(fit.runs[condition].curve.mean()) - LANDSLIDE_MEAN_RATIO[condition])


def _of_means(condition: str, scores: pd.DataFrame) -> Iterator[Claim]:
    rows = scores[scores["calibrated_on"] == condition].set_index("model")
    people, means = LANDSLIDE_MEAN_RATIO[condition], rows.loc[list(LANDSLIDE_MODELS), "mean_ratio"]
    close = means.index[abs(means - people) <= CLOSE]
    yield Claim(
        f"The four models account for how much people invest in {condition}",
        f"Their mean ratio is {span(means)}, and people's is {people}. "
        f"Within {CLOSE}: {', '.join(close) or 'none'}.",
        verdict(len(close) == len(means)),
    )
    best, claimed = list(rows["aic2"].nsmallest(2).index), _BEST_AIC2[condition]
    claim = f"By AIC2, {' and '.join(claimed)} do best in {condition}"
    if len(close) > 1:
        finding = f"{len(close)} models match the mean, so simulation noise sets their order."
        yield Claim(claim, finding, UNTESTABLE)
    else:
        yield Claim(claim, f"The best are {' and '.join(best)}.", verdict(set(best) == {*claimed}))


def of_parameters(low: Fit, high: Fit) -> Iterator[Claim]:
    for name, (claim, holds) in _PVL2.items():
        values = low.parameters[name], high.parameters[name]
        finding = "Calibrated to the means: {:.2f} in low and {:.2f} in high.".format(*values)
        doubts = [
            f"the {condition} mean is out of reach"
            if _miss(fit, condition) > CLOSE
            else f"the {condition} mean does not pin it down"
            for condition, fit in (("low", low), ("high", high))
            if _miss(fit, condition) > CLOSE or name in fit.not_pinned_down
        ]
        if doubts:
            yield Claim(f"In PVL-2, {claim}", f"{finding} But {', and '.join(doubts)}.", UNTESTABLE)
        else:
            yield Claim(f"In PVL-2, {claim}", finding, verdict(holds(*values)))


def of_paper(fits: Sequence[Fit]) -> pd.DataFrame:
    scores, predicted = tables.scores(fits, calibrated=True), tables.scores(fits, calibrated=False)
    medium = predicted.loc[predicted["model"].isin(LANDSLIDE_MODELS), "mean_ratio"]
    pvl2 = {fit.calibrated_on: fit for fit in fits if fit.name == "pvl2"}
    untestable = {
        "People invest more in high than in low, and their ratio rises only in high": (
            "A finding about people. Its two means are this run's input."
        ),
        "By R² and AIC1, PVL calibrates best": "Both statistics need people's curves.",
        "PVL-2 generalises best to medium, and every model does better there than random": (
            f"The four models predict {span(medium)}. No figure for people is published."
        ),
    }
    claims = [claim for name in LANDSLIDE_MEAN_RATIO for claim in _of_means(name, scores)]
    claims += [Claim(claim, finding, UNTESTABLE) for claim, finding in untestable.items()]
    return pd.DataFrame([*claims, *of_parameters(pvl2["low"], pvl2["high"])]).assign(of="paper")


def of_project(reactive: Fit, reach: pd.DataFrame, sensitivity: pd.DataFrame) -> pd.DataFrame:
    high = LANDSLIDE_MEAN_RATIO["high"]
    rows = reach[reach["model"].isin(LANDSLIDE_MODELS) & (reach["condition"] == "high")]
    best, other = (table.sort_values("highest").iloc[-1] for table in (rows, sensitivity))
    curves = {name: reactive.runs[name].curve for name in LANDSLIDE_MEAN_RATIO}
    claims = [
        Claim(
            f"None of the four models can reach {high} in high",
            f"The highest is {best['highest']:.2f}, by {best['model']}.",
            verdict(not rows["reaches"].any()),
        ),
        Claim(
            "Nor can they with other values of M, the rain or the outcome scale",
            f"The highest is {other['highest']:.2f}, by {other['model']} with {other['setting']}.",
            verdict(not sensitivity["reaches"].any()),
        ),
        Claim(
            f"One reactive parameter set comes within {CLOSE} of both means",
            " ".join(
                f"In {name}: {curve.mean():.3f}, from {curve[0]:.2f} in the first round to "
                f"{curve[-1]:.2f} in the last."
                for name, curve in curves.items()
            ),
            verdict(all(_miss(reactive, name) <= CLOSE for name in curves)),
        ),
    ]
    return pd.DataFrame(claims).assign(of="project")
