"""`ils fit`: from trial files to each person's parameters, and what they show."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ils_agents.catalogue import ModelLike
from ils_agents.networks.network import FILES as NETWORK_FILES
from ils_agents.zoo import require_torch
from ils_experiments.data.dataset import GroupColumns
from ils_experiments.data.reading import read_dataset
from ils_experiments.inference import design
from ils_experiments.inference.budget import USUAL, Budget
from ils_experiments.inference.network import NETWORK
from ils_experiments.inference.problem import Problem
from ils_experiments.inference.soundness import require_sound, uses_only_net
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import PathLike, claim_folder
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents
from ils_experiments.workflows.fit import draws, groups, tables
from ils_experiments.workflows.fit.comparison import comparison_table
from ils_experiments.workflows.fit.findings import findings
from ils_experiments.workflows.fit.fitted import Fitted
from ils_experiments.workflows.fit.predictive import Checks
from ils_experiments.workflows.fit.regressors import regressor_table
from ils_experiments.workflows.fit.report import evidence
from ils_experiments.workflows.fit.shortfall import shortfall_table
from ils_experiments.workflows.fit.study import Study
from ils_gym import InputError
from ils_gym.checks import as_list, check_seed

logger = logging.getLogger(__name__)

_TABLES = (
    *("fits", "comparison", "predictive", "behaviour", "regressors", "shortfall"),
    *("groups", "differences", "effects", "reliability", "contrasts"),
)
_OTHER_FILES = (draws.FILE.format("*"), *NETWORK_FILES)


def fit(
    files: Any,
    task: str | None = None,
    models: ModelLike | Sequence[ModelLike] = "all",
    *,
    method: str | None = None,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Sequence[float]] | None = None,
    group: GroupColumns = None,
    covariates: str | Sequence[str] = (),
    sweeps: int = USUAL.sweeps,
    holdout: bool | None = None,
    regressors: bool = False,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[str] | None = None,
    cues: str | Sequence[str] = (),
    include_unfinished: bool = False,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> draws.FitResult:
    """A row per person and model. `files` is a path, a DataFrame, or a list of them.

    `method` is "ml" or "hierarchical". By default it is "ml", unless there are `covariates` or the
    models are set beside "network". `group` names per-person columns, or is "none". `holdout` also
    fits each person's first 80% of trials and scores the rest; by default, with several models.
    """
    settings = dict(locals())
    check_seed(seed)
    budget, covariates, listed = Budget(sweeps), as_list(covariates), as_list(models)
    cognitive = [model for model in listed if str(model).lower() != NETWORK]
    with_network = len(cognitive) < len(listed)
    if with_network:
        require_torch("Training a network")
    if method is None:
        method = "hierarchical" if covariates or (with_network and cognitive) else "ml"
    if covariates and method == "ml":
        raise InputError("Covariates are part of the hierarchical model. Leave out --method ml.")
    if (covariates or fixed or bounds or regressors) and with_network and not cognitive:
        raise InputError(
            "The network has no parameters for --covariate, --fix, --bound or --regressors. "
            "Add a cognitive model, or leave that option out."
        )

    with claim_folder(out, [*(f"{name}.csv" for name in _TABLES), *_OTHER_FILES], overwrite):
        data = read_dataset(
            files,
            task,
            task_settings=task_settings,
            columns=columns,
            actions=actions,
            cues=as_list(cues),
            include_unfinished=include_unfinished,
        )
        study = Study.of(data, group, covariates)
        design.check_method(method, study.group_sizes.to_dict())
        if study.doubt and (method != "ml" or with_network):
            raise InputError(study.doubt)
        problems = _problems(study, cognitive, fixed, bounds) if cognitive or not listed else []
        with parallel.workers(jobs, scheduler, out) as pool:
            fitted = Fitted.of(
                study,
                problems,
                method,
                holdout=len(problems) > 1 if holdout is None else holdout,
                with_network=with_network,
                budget=budget,
                seed=seed,
                pool=pool,
            )
            result = _result(fitted, regressors, run_record("fit", settings | {"method": method}))
            if out is not None:
                result.save(out, overwrite=True)
    return result


def _problems(
    study: Study,
    models: list[ModelLike],
    fixed: Mapping[str, float] | None,
    bounds: Mapping[str, Sequence[float]] | None,
) -> list[Problem]:
    problems = design.pose(models, study.context, fixed, bounds, tables.COLUMNS)
    for problem in problems:
        require_sound(problem, None, study.cues)
    if not study.data.net_only:
        return problems
    unsuited = [
        problem.model.name for problem in problems if not uses_only_net(problem, study.cues)
    ]
    cause = f"The data has only net outcomes, and {', '.join(unsuited)} must have wins and losses"
    if unsuited and "all" not in models:
        raise InputError(f"{cause}. Add win and loss columns, or choose other models.")
    if unsuited:
        logger.info("%s. Left out.", cause)
    return [problem for problem in problems if problem.model.name not in unsuited]


def _result(fitted: Fitted, regressors: bool, record: dict[str, Any]) -> draws.FitResult:
    study, checks, fits = fitted.study, Checks(fitted), tables.fits_table(fitted)
    made: dict[str, Any] = dict.fromkeys(_TABLES)
    made["fits"], made["comparison"] = fits, partial(comparison_table, fitted, fits)
    made["predictive"], made["behaviour"] = checks.shares_table, checks.behaviour_table
    if regressors:
        made["regressors"] = partial(regressor_table, fitted)
    if fitted.network and fitted.fits:
        made["shortfall"] = partial(shortfall_table, fitted)
    if fitted.has_posteriors:
        made["groups"] = partial(groups.posterior_table, fitted, groups.groups)
        if len(study.group_names) > 1:
            made["differences"] = partial(groups.posterior_table, fitted, groups.differences)
        if study.terms or study.sessions:
            made["effects"] = partial(groups.posterior_table, fitted, groups.effects)
        if study.sessions:
            made["reliability"] = partial(groups.posterior_table, fitted, groups.reliability)
    elif fitted.has_parameters and study.has_few_groups and not study.doubt:
        made["contrasts"] = partial(groups.contrasts_table, fitted)

    posteriors = draws.draws_of(fitted)
    files: dict[str, Callable[[Path], object] | None] = dict.fromkeys(_OTHER_FILES)
    files |= draws.draw_files(posteriors)
    if fitted.network:
        files |= dict.fromkeys(NETWORK_FILES, partial(_save_network, fitted))
    told = partial(findings, checks), partial(evidence, checks)
    contents = Contents("Models fitted to people's choices", record, made, *told, files)
    return draws.FitResult.with_draws(contents, posteriors)


def _save_network(fitted: Fitted, path: Path) -> None:
    assert fitted.network
    path.write_bytes(fitted.network.model.network.files()[path.name])
