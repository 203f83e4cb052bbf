"""`ils replicate landslide`: Chaturvedi and Dutt (2021), as far as their two means allow."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from ils_agents import model_class
from ils_experiments.data.published import LANDSLIDE_MEAN_RATIO, LANDSLIDE_MODELS
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, claim_folder
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_experiments.studies.landslide.calibration import tables
from ils_experiments.studies.landslide.calibration.fits import Method, fit
from ils_experiments.studies.landslide.calibration.search import COHORT, Problem
from ils_experiments.studies.landslide.calibration.target import Target, landslide_task
from ils_experiments.studies.landslide.replication import reach, report, verdicts
from ils_gym import CONDITIONS

FILES = (*tables.FILES, "claims.csv", "reach.csv", "sensitivity.csv")


def replicate_landslide(
    *,
    protocol: str = "default",
    cohort: int = COHORT,
    task_settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """Each model calibrated to the published means, a row per model and condition.

    The paper's models are calibrated on each condition singly, and `reactive` on both jointly.
    """
    method, settings = Method(protocol, cohort, seed), dict(task_settings or {})
    tasks = {name: landslide_task(id, settings) for name, id in CONDITIONS.items()}
    both = [Target(name, tasks[name], np.array([m])) for name, m in LANDSLIDE_MEAN_RATIO.items()]
    medium = [Target("medium", tasks["medium"])]
    four = [model_class(name) for name in LANDSLIDE_MODELS]
    singly = [Problem(model, [t]) for t in both for model in (*four, model_class("random"))]
    jointly = [Problem(model, both) for model in (model_class("reactive"), *four)]

    with claim_folder(out, FILES, overwrite), parallel.workers(jobs, scheduler, out) as pool:
        fits = pool.map(fit, [(p, medium, method) for p in singly + jointly], "Calibrating")
        main = fits[: len(singly) + 1]  # the four models' joint sets serve only to predict medium
        ranges = cache(lambda: reach.reach_table(fits, both, method, pool))
        sensitivity = cache(lambda: reach.sensitivity_table(four, both[-1], method, pool))

        def claims() -> pd.DataFrame:
            of_project = verdicts.of_project(main[-1], ranges(), sensitivity())
            return pd.concat([verdicts.of_paper(fits), of_project], ignore_index=True)

        contents = Contents(
            "The landslide study of Chaturvedi and Dutt (2021), rerun",
            run_record("replicate landslide", asdict(method) | {"task_settings": settings}),
            tables.of_fits(main, fits)
            | {"claims": claims, "reach": ranges, "sensitivity": sensitivity},
            lambda made: list(report.findings(made)),
            partial(report.evidence, main, fits, method),
        )
        result = Result.of(contents)
        if out is not None:
            result.save(out, overwrite=True)
    return result
