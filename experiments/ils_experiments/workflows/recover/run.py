"""Simulate people from known values, fit every model to them, and see what comes back."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ils_agents import cohort
from ils_agents.catalogue import ModelLike
from ils_experiments.data.reading.sheets import load_sheet
from ils_experiments.inference import design
from ils_experiments.inference.estimates import Estimates, best_fits, estimate
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, check_folder
from ils_experiments.output.files import run_record, write_folder
from ils_experiments.workflows.simulate.run import check_size
from ils_gym import InputError, Task, make_task, task_id
from ils_gym.checks import check_seed, check_whole

MEASURABLE = 0.7  # below this correlation, over half of the fitted values' variance is noise
_FILES = ("recovery.csv", "confusion.csv", "estimates.csv")


def recover(
    task: str,
    models: ModelLike | Sequence[ModelLike],
    n: int = 200,
    *,
    trials: int | None = None,
    previous: PathLike | pd.DataFrame | None = None,
    method: str = "ml",
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Sequence[float]] | None = None,
    task_settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """A row per model and parameter, for `n` simulated people per model.

    True values are uniform within the bounds, or are people drawn from a `previous` fit. With
    `out`, the confusion matrix between the models and the report are written too.
    """
    settings = dict(locals())
    check_folder(out, _FILES, overwrite)
    check_seed(seed)
    check_whole("n", n, 3, 100_000)
    design.check_method(method, {"all": n})
    keywords = dict(task_settings or {})
    if trials is not None:
        keywords[design.length_keyword(make_task(task, **keywords))] = trials
    rules = make_task(task, **keywords)
    problems = design.problems_for(rules, models, fixed, bounds)
    check_size(len(problems) * n * rules.horizon)

    # Seeded by name, so that a model's people are the same whichever others are listed.
    rngs = [np.random.default_rng([seed, *p.model.name.encode()]) for p in problems]
    truths = [_true_values(p, n, previous, rng) for p, rng in zip(problems, rngs, strict=True)]
    samples = [_simulate(rules, *own) for own in zip(problems, truths, rngs, strict=True)]

    count = len(problems)
    pairs = [(i, j) for i in range(count) for j in range(count) if i == j or out is not None]
    with parallel.workers(jobs, scheduler, out) as workers:
        found = estimate([(problems[j], samples[i]) for i, j in pairs], method, seed, workers)
        fits = dict(zip(pairs, found, strict=True))
        estimates = pd.concat([_estimates(fits[i, i], truths[i]) for i in range(count)])
        recovery = _recovery(estimates)
        if out is not None:
            from ils_experiments.workflows.recover.report import recovery_report

            names = [problem.model.name for problem in problems]
            shares = [best_fits([fits[i, j] for j in range(count)]).mean(1) for i in range(count)]
            confusion = pd.DataFrame(shares, pd.Index(names, name="simulated"), names).reset_index()
            results = dict(zip(_FILES, (recovery, confusion, estimates), strict=True))
            plan = settings | {"task": task_id(task), "trials": rules.horizon}
            report = recovery_report(plan, recovery, confusion, estimates)
            write_folder(out, results, report, run_record("recover", settings))
    return recovery


def _true_values(
    problem: Problem, n: int, previous: PathLike | pd.DataFrame | None, rng: np.random.Generator
) -> np.ndarray:
    low, high = problem.box
    if previous is None or not problem.size:
        return rng.uniform(low, high, (n, problem.size))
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


def _simulate(task: Task, problem: Problem, values: np.ndarray, rng: np.random.Generator) -> Sample:
    steps = cohort.play(task, problem.build(values, (len(values),)), rng)
    columns = zip(*((step["action"], step["win"], step["loss"]) for step in steps), strict=True)
    action, win, loss = (np.array(column).T.ravel() for column in columns)
    return Sample.from_rows(action, win, loss, np.full(len(values), task.horizon))


def _estimates(fit: Estimates, truth: np.ndarray) -> pd.DataFrame:
    people, names = len(truth), list(fit.problem.bounds)
    columns = {
        "model": fit.problem.model.name,
        "participant": [f"sim-{number}" for number in range(1, people + 1) for _ in names],
        "parameter": names * people,
        "true": truth.ravel(),
        "fitted": fit.values.ravel(),
    }
    if fit.groups:
        columns["fitted_low"], columns["fitted_high"] = (end.ravel() for end in fit.intervals())
    return pd.DataFrame(columns)


def _recovery(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (model, parameter), people in estimates.groupby(["model", "parameter"], sort=False):
        people = people.dropna()
        true, fitted = people["true"], people["fitted"]
        varies = true.nunique() > 1 and fitted.nunique() > 1
        correlation = true.corr(fitted) if varies else 0.0  # a constant measures nothing
        row = {"model": model, "parameter": parameter, "correlation": correlation}
        row |= {"rank_correlation": true.rank().corr(fitted.rank()) if varies else 0.0}
        row |= {"bias": (fitted - true).mean(), "rmse": (fitted - true).pow(2).mean() ** 0.5}
        if "fitted_low" in people:
            row["coverage"] = true.between(people["fitted_low"], people["fitted_high"]).mean()
        rows.append(row | {"people": len(people), "measurable": correlation >= MEASURABLE})
    empty = pd.DataFrame(columns=["model", "parameter", "correlation", "measurable"])
    return pd.DataFrame(rows) if rows else empty
