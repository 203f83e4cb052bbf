"""The lowest and highest mean ratios that a model can produce."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ils_agents import Model
from ils_experiments.data.published import LANDSLIDE_MEAN_RATIO
from ils_experiments.jobs.parallel import Workers
from ils_experiments.studies.landslide.calibration.fits import MIN_COHORT, Fit, Method
from ils_experiments.studies.landslide.calibration.search import Problem
from ils_experiments.studies.landslide.calibration.target import CLOSE, Target

# The paper gives no value for any of these.
VARIATIONS: tuple[dict[str, Any], ...] = (
    *({"mitigation": value} for value in (0.25, 0.5, 1)),
    *({"rain": value} for value in (0, 0.5, 1)),
    *({"outcome_scale": value} for value in (100, 10_000, 1_000_000)),
    {"mitigation": 1, "rain": 0},  # investing protects as well as it ever can
)


def furthest(model: type[Model], target: Target, towards: float, method: Method) -> float:
    """The fresh mean ratio of the model when calibrated to a mean of 0 or 1."""
    problem = Problem(model, [replace(target, curve=np.array([towards]))])
    # Nothing has to be matched finely here, so a smaller cohort will do.
    found = Method(cohort=max(MIN_COHORT, method.cohort // 4), seed=method.seed).find(problem)
    curves = problem.curves(found.candidates[:1], method.fresh_people, method.fresh_seed)
    return float(curves[0].mean())


def reach_table(
    fits: Sequence[Fit], targets: Sequence[Target], method: Method, pool: Workers
) -> pd.DataFrame:
    models = dict.fromkeys(fit.problem.model for fit in fits)
    parts = [(model, t, end, method) for t in targets for model in models for end in (0.0, 1.0)]
    means = pool.map(furthest, parts, "Ranges")
    seen = [(part[0].name, part[1].condition, m) for part, m in zip(parts, means, strict=True)]
    seen += [(f.name, name, f.runs[name].curve.mean()) for f in fits for name in f.conditions]
    groups = pd.DataFrame(seen, columns=["model", "condition", "mean"]).groupby(
        ["model", "condition"], sort=False, as_index=False
    )
    table = groups.agg(lowest=("mean", "min"), highest=("mean", "max"))
    people = table["condition"].map(LANDSLIDE_MEAN_RATIO)
    reaches = people.between(table["lowest"] - CLOSE, table["highest"] + CLOSE)
    return table.assign(published_mean=people, reaches=reaches)


def sensitivity_table(
    models: Sequence[type[Model]], high: Target, method: Method, pool: Workers
) -> pd.DataFrame:
    """Each model's highest mean in the high condition, under each variation."""
    rows: list[dict[str, Any]] = []
    parts = []
    for change in VARIATIONS:
        target = replace(high, task=high.task.changed(**change))
        name = ", ".join(f"{keyword}={value}" for keyword, value in change.items())
        rows += [{"setting": name, "model": model.name} for model in models]
        parts += [(model, target, 1.0, method) for model in models]
    table = pd.DataFrame(rows).assign(highest=pool.map(furthest, parts, "Other settings"))
    return table.assign(reaches=table["highest"] >= LANDSLIDE_MEAN_RATIO["high"] - CLOSE)
