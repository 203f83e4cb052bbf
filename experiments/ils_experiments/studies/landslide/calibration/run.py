"""`ils calibrate`: models matched to mean investment curves, as in Chaturvedi and Dutt (2021)."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from ils_agents import Context, Model, model_class
from ils_agents.catalogue import ModelLike
from ils_experiments.data.published import CONDITION_TASKS, LANDSLIDE_MODELS
from ils_experiments.data.reading.sources import Source
from ils_experiments.jobs import parallel
from ils_experiments.output import files as results
from ils_experiments.output.destinations import PathLike, check_folder
from ils_experiments.studies.landslide.calibration import tables
from ils_experiments.studies.landslide.calibration.data import Data, read_data
from ils_experiments.studies.landslide.calibration.fits import Method, fit
from ils_experiments.studies.landslide.calibration.search import COHORT, Problem
from ils_experiments.studies.landslide.calibration.target import Target
from ils_gym import InputError
from ils_gym.checks import as_list, unknown

MODELS = (*LANDSLIDE_MODELS, "reactive", "random")


def calibrate(
    files: Source,
    models: ModelLike | Sequence[ModelLike] = MODELS,
    *,
    calibrate_on: str | Sequence[str] = (),
    generalise_to: str | Sequence[str] = (),
    joint: bool = False,
    ignore_trend: bool = False,
    protocol: str = "default",
    cohort: int = COHORT,
    task: str | None = None,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    include_unfinished: bool = False,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Statistics and parameters, a row for each model and calibration condition.

    `files` are paths or DataFrames, of people's trials or of mean curves. Each model is calibrated
    on low and on high unless `calibrate_on` names others, singly or else `joint`ly. `out` also gets
    how it generalises, by default to the data's other conditions.
    """
    check_folder(out, tables.FILES, overwrite)
    method = Method(protocol, cohort, seed, ignore_trend)
    data = read_data(files, task, dict(task_settings or {}), columns or {}, include_unfinished)
    targets, others = _split(data, _conditions(calibrate_on), _conditions(generalise_to))
    classes = _classes(models, Context.of(targets[0].task))
    groups = [targets] if joint else [[target] for target in targets]
    parts = [(Problem(model, group), others, method) for group in groups for model in classes]

    with parallel.workers(jobs, scheduler, out) as pool:
        fits = pool.map(fit, parts, "Calibrating")
        if out is not None:
            from ils_experiments.studies.landslide.calibration import report as page

            record = asdict(method) | {
                "files": files,
                "models": classes,
                "calibrate_on": [target.condition for target in targets],
                "generalise_to": [target.condition for target in others],
                "joint": joint,
                "task": task,
                "task_settings": data.settings,
                "columns": columns,
                "include_unfinished": include_unfinished,
            }
            report = page.of_data(fits, method, data.notes)
            made = tables.by_file(fits)
            results.write_folder(out, made, report, results.run_record("calibrate", record))
    return tables.calibration(fits)


def _conditions(names: str | Sequence[str]) -> list[str]:
    listed = ",".join(as_list(names)).lower().replace(",", " ").split()
    for name in listed:
        if name not in CONDITION_TASKS:
            raise unknown("condition", name, CONDITION_TASKS)
    return list(dict.fromkeys(listed))


def _split(data: Data, calibrate_on: list[str], to: list[str]) -> tuple[list[Target], list[Target]]:
    """The conditions to calibrate on, and those to generalise to."""
    calibrate_on = calibrate_on or ["low", "high"]
    usable = [name for name in calibrate_on if name in data.targets] or list(data.targets)
    advice = f"Add its data, or pass {' '.join(f'--calibrate-on {name}' for name in usable)}."
    targets = [data.target(name, advice) for name in calibrate_on]
    if both := [name for name in to if name in calibrate_on]:
        raise InputError(f"{both[0]} is calibrated on, so leave it out of --generalise-to.")
    to = to or [name for name in data.targets if name not in calibrate_on]
    others = [data.target(name, "Add its data, or leave it out of --generalise-to.") for name in to]
    if not others and "medium" not in calibrate_on:
        others = [Target("medium", data.settings)]
    return targets, others


def _classes(models: ModelLike | Sequence[ModelLike], context: Context) -> list[type[Model]]:
    found: dict[str, type[Model]] = {}
    listed = as_list(MODELS if models is None else models) or MODELS
    for model in (model_class(name, context) for name in dict.fromkeys(listed)):
        if found.setdefault(model.name, model) is not model:
            raise InputError(f"Two models are named {model.name}. Rename one of them.")
        if taken := [name for name in model.parameters if name in tables.COLUMNS]:
            raise InputError(f"{model.name}: {taken[0]} names a result. Rename that parameter.")
    return list(found.values())
