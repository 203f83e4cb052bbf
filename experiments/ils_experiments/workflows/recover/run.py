"""Simulate people from known values, fit every model to them, and see what comes back."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ils_agents import cohort, populations
from ils_agents.catalogue import ModelLike
from ils_experiments.data.reading.sheets import load_sheet
from ils_experiments.evaluation.episodes import check_size
from ils_experiments.inference import design
from ils_experiments.inference.budget import USUAL, Budget
from ils_experiments.inference.estimates import estimate
from ils_experiments.inference.free_play import as_choices
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.soundness import require_sound
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, claim_folder
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_experiments.workflows.recover import report, tables
from ils_gym import InputError, Task, make_task, task_id
from ils_gym.checks import MAX_TRIALS, check_seed, check_whole

_FILES = ("recovery.csv", "confusion.csv", "estimates.csv")
_DRAWS_EACH = 50  # from a population, of which some may lie outside a user's bounds


def recover(
    task: str,
    models: ModelLike | Sequence[ModelLike],
    n: int = 200,
    *,
    trials: int | None = None,
    previous: PathLike | pd.DataFrame | None = None,
    population: bool = False,
    method: str = "ml",
    sweeps: int = USUAL.sweeps,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Sequence[float]] | None = None,
    task_settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """A row per model and parameter, for `n` simulated people per model.

    True values are uniform within the bounds. Or they are those of people in a `previous` fit, or
    are drawn from the model's `population`, as fitted to real people on this task.
    """
    record = run_record("recover", locals())
    check_seed(seed)
    check_whole("n", n, 3, 100_000)
    design.check_method(method, {"all": n})
    if population and previous is not None:
        raise InputError("True values come from one place. Give --from or --population.")
    rules, budget = make_task(task, **task_settings or {}), Budget(sweeps)
    if trials is not None:
        check_whole("trials", trials, 1, MAX_TRIALS)
        rules = rules.lasting(trials)
    trials = trials or rules.horizon
    problems = design.pose(models, design.binned_context(rules), fixed, bounds)
    check_size(len(problems) * n * trials)

    with claim_folder(out, _FILES, overwrite), parallel.workers(jobs, scheduler, out) as pool:
        truths, samples, origins = [], [], []
        for problem in problems:
            require_sound(problem, rules, {})
            # Seeded by name, so that a model's people are the same whichever others are listed.
            rng = np.random.default_rng([seed, *problem.model.name.encode()])
            values, origin = _true_values(problem, n, previous, population, rng)
            truths.append(values)
            samples.append(_simulate(rules, trials, problem, values, rng))
            origins += [origin] if problem.size else []
        fit_all = partial(estimate, method=method, seed=seed, workers=pool, budget=budget)
        own = fit_all(list(zip(problems, samples, strict=True)))
        estimates = pd.concat(map(tables.estimates, own, truths), ignore_index=True)
        made: dict[str, Any] = {"recovery": tables.recovery(estimates, own)}
        made |= {"confusion": partial(tables.confusion, own, fit_all), "estimates": estimates}
        plan = report.Plan(task_id(task), n, trials, method, origins, record["settings"])
        told = partial(report.findings, plan), partial(report.evidence, plan)
        result = Result.of(Contents("What this design can measure", record, made, *told))
        if out is not None:
            result.save(out, overwrite=True)
    return result


def _true_values(
    problem: Problem,
    n: int,
    previous: PathLike | pd.DataFrame | None,
    population: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, str]:
    """The values, and where they came from in words."""
    if problem.size and previous is not None:
        return _from_fits(problem, n, previous, rng), "people, with parameters from a previous fit"
    if problem.size and population:
        return _from_population(problem, n, rng)
    low, high = problem.box
    uniform = rng.uniform(low, high, (n, problem.size))
    return uniform, "people, with parameters drawn evenly from within their bounds"


def _from_population(problem: Problem, n: int, rng: np.random.Generator) -> tuple[np.ndarray, str]:
    people = populations.population(problem.model, problem.context)
    drawn, (low, high) = people.draw(rng, _DRAWS_EACH * n), problem.box
    values = np.column_stack([drawn[name] for name in problem.bounds])
    inside = values[((low <= values) & (values <= high)).all(axis=1)]
    if len(inside) < n:
        raise InputError(
            f"Hardly any of the population of {problem.model.name} lies within these bounds. "
            "Widen --bound, or leave out --population."
        )
    return inside[:n], people.label.removeprefix("simulated ")


def _from_fits(
    problem: Problem, n: int, previous: PathLike | pd.DataFrame, rng: np.random.Generator
) -> np.ndarray:
    low, high = problem.box
    if not isinstance(previous, pd.DataFrame) and Path(previous).is_dir():
        previous = Path(previous, "fits.csv")
    sheet, name = load_sheet(previous), problem.model.name
    if not {"model", *problem.bounds} <= set(sheet.cells) or name not in set(sheet.cells["model"]):
        raise InputError(f"{sheet.name} has no fits of {name}. Run `ils fit --model {name}` first.")
    sheet = sheet.take((sheet.cells["model"] == name).to_numpy())
    fitted = np.column_stack([sheet.numbers(column, blanks=True) for column in problem.bounds])
    for column, outside in zip(problem.bounds, ((fitted < low) | (fitted > high)).T, strict=True):
        sheet.refuse(outside, column, "That is out of bounds. Give --bound as for that fit.")
    fitted = fitted[~np.isnan(fitted).any(axis=1)]
    if not len(fitted):
        raise InputError(f"Every fit of {name} in {sheet.name} failed. Leave out --from.")
    return np.asarray(fitted[np.resize(rng.permutation(len(fitted)), n)])


def _simulate(
    task: Task, trials: int, problem: Problem, values: np.ndarray, rng: np.random.Generator
) -> Sample:
    steps = cohort.play(task, problem.build(values, (len(values),)), rng)
    games = as_choices(task, itertools.islice(steps, trials))
    action, win, loss = (column.T.ravel() for column in (games.action, games.win, games.loss))
    cues = {name: shown.T.ravel() for name, shown in games.cues.items()}
    return Sample.from_rows(action, win, loss, games.lengths, cues=cues)
