"""`ils replicate landslide`: Chaturvedi and Dutt (2021), as far as their two means allow."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ils_agents import model_class
from ils_experiments.data.published import LANDSLIDE_MEAN_RATIO, LANDSLIDE_MODELS
from ils_experiments.jobs import parallel
from ils_experiments.output import files as results
from ils_experiments.output.destinations import PathLike, check_folder
from ils_experiments.studies.landslide.calibration import tables
from ils_experiments.studies.landslide.calibration.fits import Method, fit
from ils_experiments.studies.landslide.calibration.search import COHORT, Problem
from ils_experiments.studies.landslide.calibration.target import Target, check_settings
from ils_experiments.studies.landslide.replication import reach, verdicts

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
) -> pd.DataFrame:
    """Each model calibrated to the published means, a row per model and condition.

    The paper's models are calibrated on each condition singly, and `reactive` on both jointly.
    """
    check_folder(out, FILES, overwrite)
    method, settings = Method(protocol, cohort, seed), dict(task_settings or {})
    check_settings(settings)
    both = [Target(name, settings, np.array([mean])) for name, mean in LANDSLIDE_MEAN_RATIO.items()]
    medium = [Target("medium", settings)]
    four = [model_class(name) for name in LANDSLIDE_MODELS]
    singly = [Problem(model, [t]) for t in both for model in (*four, model_class("random"))]
    jointly = [Problem(model, both) for model in (model_class("reactive"), *four)]

    with parallel.workers(jobs, scheduler, out) as pool:
        fits = pool.map(fit, [(p, medium, method) for p in singly + jointly], "Calibrating")
        # The four models' joint sets serve only to predict medium.
        main = fits[: len(singly) + 1]
        calibration = tables.calibration(main)
        if out is None:
            return calibration
        ranges = reach.reach_table(fits, both, method, pool)
        sensitivity = reach.sensitivity_table(four, both[-1], method, pool)
        of_paper = verdicts.of_paper(fits)
        of_project = verdicts.of_project(main[-1], ranges, sensitivity)

        from ils_experiments.studies.landslide.replication import report as page

        report = page.opening(of_paper, of_project, method)
        page.add_reach(report, ranges, sensitivity)
        page.add_fits(report, main, fits)
        made = tables.by_file(fits) | {
            "calibration.csv": calibration,
            "claims.csv": pd.concat([of_paper.assign(of="paper"), of_project.assign(of="project")]),
            "reach.csv": ranges,
            "sensitivity.csv": sensitivity,
        }
        record = asdict(method) | {"task_settings": settings}
        results.write_folder(out, made, report, results.run_record("replicate landslide", record))
    return calibration
