"""The whole analysis, from trial files to a folder of results."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ils_agents.catalogue import ModelLike
from ils_agents.models.leaky_risk import LeakyRisk
from ils_experiments.data.reading import Trials, read_trials
from ils_experiments.inference import design
from ils_experiments.inference.estimates import estimate, nll_at
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.soundness import uses_only_net
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, check_folder
from ils_experiments.output.files import run_record, write_folder
from ils_experiments.workflows.fit import tables
from ils_experiments.workflows.fit.predictive import predictive_table
from ils_experiments.workflows.fit.regressors import regressor_table
from ils_gym import InputError, Task, make_task
from ils_gym.checks import as_list, check_seed, unknown

logger = logging.getLogger(__name__)

_FILES = [
    f"{name}.csv"
    for name in ("fits", "comparison", "predictive", "groups", "differences", "regressors")
]
_TRAINING_SHARE = 0.8


def fit(
    files: Any,
    task: str | None = None,
    models: ModelLike | Sequence[ModelLike] = "all",
    *,
    method: str = "ml",
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Sequence[float]] | None = None,
    group: str | None = None,
    holdout: bool | None = None,
    regressors: bool = False,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[str] | None = None,
    include_unfinished: bool = False,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """A row per person and model. `files` is a path, a DataFrame, or a list of them.

    `group` names a per-person column, or is "none"; by default it is `group` or `condition`.
    `holdout` also fits each person's first 80% of trials and scores the rest; by default, where
    there are models to compare. With `out`, the comparison, checks and report are written too.
    """
    settings = dict(locals())
    check_folder(out, _FILES, overwrite)
    check_seed(seed)
    if regressors and out is None:
        raise InputError("Regressors are written to regressors.csv. Give a folder as `out`.")
    trials = read_trials(
        files,
        task,
        task_settings=task_settings,
        columns=columns,
        actions=actions,
        include_unfinished=include_unfinished,
    )
    # One file holds several tasks only as landslide conditions, which look alike to a model.
    rules = make_task(trials.people["task"].iloc[0], **trials.settings)
    problems = design.problems_for(rules, models, fixed, bounds)
    if "net" in trials.table:
        problems = _net_only(problems, drop_others=as_list(models) == ["all"])
    _note_other_length(trials, rules, problems)
    group_column, labels = _groups(trials, group)
    design.check_method(method, labels.value_counts().to_dict())
    sample = _sample(trials, labels.cat.codes.to_numpy(int))

    samples = [sample]
    if len(problems) > 1 if holdout is None else holdout:
        samples.append(sample.first(np.maximum(1, (_TRAINING_SHARE * sample.lengths).astype(int))))
    with parallel.workers(jobs, scheduler, out) as workers:
        found = estimate([(p, s) for s in samples for p in problems], method, seed, workers)
        fits, early = found[: len(problems)], found[len(problems) :]
        held_out = [
            (e.nll - nll_at(e.problem, sample, e.values), sample.lengths - e.sample.lengths)
            for e in early
        ]
        people = trials.people.drop(columns="task")
        table = tables.fits_table(people, fits, held_out)
        if out is None:
            return table

        from ils_experiments.workflows.fit.report import fit_report

        predictive, remarks = predictive_table(trials, fits, seed, workers)
        results = {
            "fits.csv": table,
            "comparison.csv": tables.comparison_table(fits, held_out),
            "predictive.csv": predictive,
            "groups.csv": tables.groups_table(fits, labels.cat.categories),
            "differences.csv": tables.differences_table(fits, labels.cat.categories, seed),
            "regressors.csv": regressor_table(trials, rules, fits) if regressors else None,
        }
        logger.info("%s", tables.as_text(results["comparison.csv"]))
        report = fit_report(trials, rules, fits, results, (group_column, labels), remarks)
        write_folder(out, results, report, run_record("fit", settings))
    return table


def _net_only(problems: list[Problem], drop_others: bool) -> list[Problem]:
    unsuited = [problem.model.name for problem in problems if not uses_only_net(problem)]
    cause = f"The data has only net outcomes, and {', '.join(unsuited)} must have wins and losses"
    if unsuited and not drop_others:
        raise InputError(f"{cause}. Add win and loss columns, or choose a model such as pvl.")
    if unsuited:
        logger.info("%s. Left out.", cause)
    return [problem for problem in problems if problem.model.name not in unsuited]


def _note_other_length(trials: Trials, task: Task, problems: list[Problem]) -> None:
    longest = (trials.people["n_trials"] + trials.people["n_missed"]).max()
    if longest != task.horizon and any(issubclass(p.model, LeakyRisk) for p in problems):
        trials.notes.append(
            f"leaky-risk weighs earnings against the most that {task.horizon:,} trials can pay, "
            f"but the longest game here has {longest:,}. If that was the task's length, fit "
            f"again with --task-set trials={longest}."
        )
        logger.warning("%s", trials.notes[-1])


def _groups(trials: Trials, wanted: str | None) -> tuple[str | None, "pd.Series[Any]"]:
    """The column that holds people's groups, if any, and each person's label."""
    columns = {name.lower(): name for name in trials.carried}
    if wanted is None:
        column = columns.get("group") or columns.get("condition")
    elif wanted.lower() in (*columns, "none"):
        column = columns.get(wanted.lower())
    else:
        raise unknown("per-person column", wanted, [*trials.carried, "none"])
    labels = trials.people[column] if column else pd.Series("all", trials.people.index)
    return column, labels.fillna("").astype(str).replace("", "(blank)").astype("category")


def _sample(trials: Trials, group: np.ndarray) -> Sample:
    table = trials.table
    if "net" in table:
        win, loss = table["net"].clip(lower=0), (-table["net"]).clip(lower=0)
    else:
        win, loss = table["win"], table["loss"]
    lengths = trials.people["n_trials"].to_numpy(int)
    action = table["action"].to_numpy(int)
    return Sample.from_rows(action, win.to_numpy(float), loss.to_numpy(float), lengths, group)
