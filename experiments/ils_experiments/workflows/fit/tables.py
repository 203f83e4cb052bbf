"""Estimates as the tables that `ils fit` writes."""

import logging
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ils_agents.likelihood import log_probabilities
from ils_agents.user_models import describe
from ils_experiments.inference.estimates import Z_95, Estimates, best_fits
from ils_gym import InputError

logger = logging.getLogger(__name__)

# For each model: every person's log likelihood of their held-out trials, and how many those are.
HeldOut: TypeAlias = Sequence[tuple[np.ndarray, np.ndarray]]

_NEAR_BOUND = 1e-4  # as a share of the range
_DRAWS = 20_000


def fits_table(people: pd.DataFrame, fits: Sequence[Estimates], held_out: HeldOut) -> pd.DataFrame:
    frames = []
    for index, fit in enumerate(fits):
        problem = fit.problem
        low, high = problem.box
        at_bound = np.minimum(fit.values - low, high - fit.values) <= _NEAR_BOUND * (high - low)
        names = np.array(list(problem.bounds), str)
        notes = [f"at a bound: {', '.join(names[row])}" if row.any() else "" for row in at_bound]
        for person, reason in _failures(fit).items():
            notes[person] = reason
        columns: dict[str, Any] = {
            "participant": people["participant"],
            "model": problem.model.name,
            "n_trials": people["n_trials"],
            "n_missed": people["n_missed"],
            "nll": fit.nll,
            "aic": 2 * fit.nll + 2 * problem.size,
            "bic": fit.bic,
        }
        if fit.groups:
            columns["log_evidence"] = fit.log_evidence
        if held_out:
            columns["holdout_ll"], columns["holdout_trials"] = held_out[index]
            columns["holdout_chance"] = -held_out[index][1] * np.log(problem.context.n_actions)
        columns |= {"converged": fit.converged, "at_bound": at_bound.any(axis=1)}
        columns |= {"failed": fit.failed, "note": notes}
        frames.append(pd.DataFrame(columns | _parameters(fit, taken=columns)))
    if all(fit.failed.all() for fit in fits):
        raise InputError(f"No fit worked. {fits[0].problem.model.name}: {frames[0]['note'][0]}")

    table = pd.concat(frames, ignore_index=True)
    carried = people.drop(columns=["participant", "n_trials", "n_missed"])
    for place, name in enumerate(carried, 2):
        own_name = str(name)
        while own_name in table:
            own_name += "_in_file"
        table.insert(place, own_name, pd.concat([carried[name]] * len(fits), ignore_index=True))
    return table


def _parameters(fit: Estimates, taken: Iterable[str]) -> dict[str, Any]:
    free, columns = list(fit.problem.bounds), dict[str, Any]()
    if clash := set(taken) & set(fit.problem.model.parameters):
        raise InputError(f"Rename the parameter {clash.pop()}: fits.csv has such a column.")
    intervals = fit.intervals() if fit.groups else None
    for name in fit.problem.model.parameters:
        columns[name] = fit.values[:, free.index(name)] if name in free else fit.problem.fixed[name]
        if intervals is not None and name in free:
            columns[f"{name}_low"], columns[f"{name}_high"] = intervals[..., free.index(name)]
    return columns


def _failures(fit: Estimates) -> dict[int, str]:
    """Why each failed fit failed, found by replaying that person alone."""
    problem, reasons = fit.problem, {}
    middle = problem.values(np.zeros((1, 1, problem.size)))
    for who, choices in fit.sample.parts:
        for place in np.flatnonzero(fit.failed[who]):
            try:
                with np.errstate(all="ignore"):
                    own = choices.of(np.array([place]))
                    sum(log_probabilities(problem.build(middle, (1, 1)), own))
                reason = "the likelihood is NaN or zero for every value tried"
            except Exception as error:
                reason = str(error) if isinstance(error, InputError) else describe(error)
            reasons[who[place]] = f"failed: {reason}"
    if reasons:
        logger.warning("%s failed for %d of the people.", problem.model.name, len(reasons))
    return reasons


def comparison_table(fits: Sequence[Estimates], held_out: HeldOut) -> pd.DataFrame:
    """A row per model, best first, over the people whom every model could fit."""
    working = [index for index, fit in enumerate(fits) if not fit.failed.all()]
    common = ~np.any([fits[index].failed for index in working], axis=0)
    rows = []
    for index in working:
        fit, size = fits[index], fits[index].problem.size
        row: dict[str, Any] = {"model": fit.problem.model.name, "parameters": size}
        row |= {"people": common.sum(), "nll": fit.nll[common].sum()}
        row |= {"aic": 2 * row["nll"] + 2 * size * common.sum(), "bic": fit.bic[common].sum()}
        if fit.groups:
            penalty = 2 * fit.groups.mean.size * np.log(max(1, fit.sample.lengths[common].sum()))
            row["ibic"] = penalty - 2 * fit.log_evidence[common].sum()
            row |= {"rounds": len(fit.groups.changes), "converged": fit.groups.converged}
        if held_out:
            log_likelihood, trials = (
                pd.Series(x[common & (held_out[index][1] > 0)]) for x in held_out[index]
            )
            chance = -trials * np.log(fit.problem.context.n_actions)
            gain = (log_likelihood - chance).round(9) + 0.0
            row |= {"holdout_ll": log_likelihood.sum(), "holdout_gain": gain.mean()}
            row |= {"holdout_median_gain": gain.median(), "beats_chance": (gain > 0).mean()}
        rows.append(row)
    table = pd.DataFrame(rows)

    if len(working) > 1 and common.any():
        from ils_experiments.inference.selection import select

        evidence = np.array([fits[index].log_evidence[common] for index in working])
        selection = select(evidence)
        best = best_fits([fits[index] for index in working])[:, common].sum(axis=1)
        table["best_for"] = pd.to_numeric(best, downcast="integer")
        table["frequency"] = selection.alpha / selection.alpha.sum()
        table["protected_exceedance"] = selection.protected_exceedance
        table["omnibus_risk"] = selection.omnibus_risk
    return table.sort_values("ibic" if "ibic" in table else "bic", ignore_index=True, kind="stable")


def groups_table(fits: Sequence[Estimates], labels: Iterable[str]) -> pd.DataFrame | None:
    """Each group's prior. `mean` is its centre, mapped back to the parameter's own scale."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(101)
    frames = []
    for fit in fits:
        if not (fit.groups and fit.problem.size):
            continue
        values, mean, spread = fit.groups.problem.values, fit.groups.mean, fit.groups.spread
        for index, label in enumerate(labels):
            reach = Z_95 * fit.groups.mean_error[index]
            over_prior = values(mean[index] + nodes[:, None] * spread[index])
            columns = {
                "model": fit.problem.model.name,
                "group": label,
                "people": (fit.sample.group[~fit.failed] == index).sum(),
                "parameter": list(fit.problem.bounds),
                "mean": values(mean[index]),
                "ci_low": values(mean[index] - reach),
                "ci_high": values(mean[index] + reach),
                "spread": np.diag(np.atleast_2d(np.cov(over_prior.T, aweights=weights, ddof=0)))
                ** 0.5,
                "logit_mean": mean[index],
                "logit_spread": spread[index],
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True) if frames else None


def differences_table(
    fits: Sequence[Estimates], labels: Iterable[str], seed: int
) -> pd.DataFrame | None:
    """Each pair of groups' difference in `mean`, with a 95% interval."""
    rng, frames = np.random.default_rng(seed), []
    for fit in fits:
        if not (fit.groups and fit.problem.size):
            continue
        values, mean = fit.groups.problem.values, fit.groups.mean
        draws = values(rng.normal(mean, fit.groups.mean_error, (_DRAWS, *mean.shape)))
        for (a, first), (b, second) in combinations(enumerate(labels), 2):
            low, high = np.quantile(draws[:, a] - draws[:, b], [0.025, 0.975], axis=0)
            columns = {"model": fit.problem.model.name, "group": first, "minus": second}
            difference = {"difference": values(mean[a]) - values(mean[b])}
            frame = columns | {"parameter": list(fit.problem.bounds)} | difference
            frames.append(pd.DataFrame(frame).assign(ci_low=low, ci_high=high))
    return pd.concat(frames, ignore_index=True) if frames else None


def as_text(comparison: Any) -> str:
    shown = ["model", "people", "nll", "aic", "bic", "ibic", "converged", "holdout_gain"]
    table = comparison.filter([*shown, "protected_exceedance"])
    return str(table.to_string(index=False, float_format="{:.2f}".format))
