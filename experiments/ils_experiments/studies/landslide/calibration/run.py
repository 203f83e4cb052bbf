"""`ils calibrate`: models matched to mean investment curves, as in Chaturvedi and Dutt (2021)."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from ils_agents import Context
from ils_agents.catalogue import ModelLike
from ils_experiments.data.published import LANDSLIDE_MODELS
from ils_experiments.data.reading.sources import Source
from ils_experiments.inference.design import model_classes
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, claim_folder
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_experiments.studies.landslide.calibration import report, tables
from ils_experiments.studies.landslide.calibration.data import Data, read_data
from ils_experiments.studies.landslide.calibration.fits import Method, fit
from ils_experiments.studies.landslide.calibration.search import COHORT, Problem
from ils_experiments.studies.landslide.calibration.target import Target
from ils_gym import CONDITIONS, InputError, make_task
from ils_gym.checks import as_list, unknown

MODELS = (*LANDSLIDE_MODELS, "reactive", "random")


def calibrate(
    files: Source,
    models: ModelLike | Sequence[ModelLike] = MODELS,
    *,
    calibrate_on: str | Sequence[str] = (),
    generalise_to: str | Sequence[str] = (),
    joint: bool = False,
    ignore_trend: bool | None = None,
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
) -> Result:
    """Statistics and parameters, a row for each model and calibration condition.

    `files` are paths or DataFrames, of people's trials or of mean curves. Each model is calibrated
    on low and on high, or on each of a study's own arms, singly or else `joint`ly. The search
    minimises SSD1, and adds a term for r with `ignore_trend=False` or the paper's protocol.
    """
    ignore_trend = protocol != "paper" if ignore_trend is None else ignore_trend
    method = Method(protocol, cohort, seed, ignore_trend)
    with claim_folder(out, tables.FILES, overwrite), parallel.workers(jobs, scheduler, out) as pool:
        data = read_data(files, task, dict(task_settings or {}), columns or {}, include_unfinished)
        targets, others = _split(data, _named(calibrate_on, data), _named(generalise_to, data))
        classes = model_classes(models or MODELS, Context.of(targets[0].task), tables.COLUMNS)
        groups = [targets] if joint else [[target] for target in targets]
        parts = [(Problem(model, group), others, method) for group in groups for model in classes]
        fits = pool.map(fit, parts, "Calibrating")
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
        contents = Contents(
            "Models calibrated to landslide investments",
            run_record("calibrate", record),
            tables.of_fits(fits, fits),
            lambda made: list(report.findings(data, made)),
            partial(report.evidence, data, fits, method),
        )
        result = Result.of(contents)
        if out is not None:
            result.save(out, overwrite=True)
    return result


def _named(given: str | Sequence[str], data: Data) -> list[str]:
    """The conditions that these names, or lists of names, stand for."""
    known = {name.casefold(): name for name in (*CONDITIONS, *data.targets)}
    found = []
    for text in as_list(given):
        for name in [text] if text.casefold() in known else text.replace(",", " ").split():
            if name.casefold() not in known:
                raise unknown("condition", name, known.values())
            found.append(name if name in data.targets else known[name.casefold()])
    return list(dict.fromkeys(found))


def _split(data: Data, on: list[str], to: list[str]) -> tuple[list[Target], list[Target]]:
    """The conditions to calibrate on, and those to generalise to."""
    if not on:
        on = ["low", "high"] if data.follows_paper else [n for n in data.targets if n not in to]
    if both := [name for name in to if name in on]:
        raise InputError(f"{both[0]} is calibrated on, so leave it out of --generalise-to.")
    if not on:
        raise InputError("That leaves nothing to calibrate on. Take a name out of --generalise-to.")
    usable = [name for name in on if name in data.targets] or list(data.targets)
    advice = f"Add its data, or pass {' '.join(f'--calibrate-on {name}' for name in usable)}."
    targets = [data.target(name, advice) for name in on]
    to = to or [name for name in data.targets if name not in on]
    others = [data.target(name, "Add its data, or leave it out of --generalise-to.") for name in to]
    if not others and data.follows_paper and "medium" not in on:
        # The task that people played, but for the chances of damage.
        medium = make_task(CONDITIONS["medium"], **data.settings).keywords
        chances = {name: medium[name] for name in ("p_property", "p_injury", "p_fatality")}
        others = [Target("medium", targets[0].task.changed(**chances))]
    return targets, others
