"""fits.csv: a row for each person and model."""

from typing import Any

import numpy as np
import pandas as pd

from ils_agents.likelihood import log_probabilities
from ils_experiments.inference.estimates import Estimates
from ils_experiments.inference.network import NETWORK
from ils_experiments.workflows.fit.fitted import Fitted, training_trials
from ils_gym import InputError
from ils_gym.user_code import describe

# No parameter may have one of these names.
COLUMNS = (
    *("participant", "model", "session", "n_trials", "n_missed", "n_forced", "nll", "aic", "bic"),
    *("log_evidence", "new_people_nll", "holdout_ll", "holdout_trials", "holdout_chance"),
    *("converged", "at_bound", "failed", "note"),
)
_NEAR_BOUND = 1e-4  # as a share of the range


def fits_table(fitted: Fitted) -> pd.DataFrame:
    people, scored = fitted.study.data.people, fitted.study.sample.lengths
    counts = {"n_trials": scored, "n_missed": people["n_missed"]}
    if fitted.study.data.forced is not None:
        counts["n_forced"] = people["n_trials"] - scored
    by_model = {
        name: _scores(fitted, name) | _flags(fit) | _parameters(fit)
        for name, fit in fitted.fits.items()
    }
    if fitted.network:
        nll = fitted.network.nll
        by_model[NETWORK] = {"nll": nll, "aic": np.nan, "bic": np.nan}
        by_model[NETWORK] |= {"new_people_nll": nll / scored, "converged": True}
        by_model[NETWORK] |= {"at_bound": False, "failed": False, "note": ""}
    who = people["participant"]
    table = pd.concat(
        [pd.DataFrame({"participant": who, "model": k} | counts | x) for k, x in by_model.items()]
    )
    if table["failed"].all():
        raise InputError(f"No fit worked. {table['model'].iloc[0]}: {table['note'].iloc[0]}")

    for place, name in enumerate([*people.filter(["session"]), *fitted.study.data.carried], 2):
        own_name = str(name)
        while own_name in table:
            own_name += "_in_file"
        table.insert(place, own_name, people[name])
    return table.reset_index(drop=True)


def _scores(fitted: Fitted, name: str) -> dict[str, Any]:
    fit, study = fitted.fits[name], fitted.study
    scored, who = fit.sample.lengths, study.participant
    columns = {"nll": fit.nll, "aic": 2 * fit.nll + 2 * fit.problem.size, "bic": fit.bic}
    if fit.posterior:
        per_choice = -fit.posterior.left_out / np.bincount(who, scored * ~fit.failed).clip(1)
        columns["log_evidence"] = fit.log_evidence
        columns["new_people_nll"] = np.where(fit.failed, np.nan, per_choice[who])
    elif fitted.network:
        log_p = np.bincount(study.data.table["person"], fitted.log_p_as_new[name])
        columns["new_people_nll"] = -log_p / scored
    if fitted.held_out:
        trials = scored - training_trials(fit.sample)
        columns |= {"holdout_ll": fitted.held_out[name], "holdout_trials": trials}
        columns["holdout_chance"] = -trials * np.log(study.context.n_actions)
    return columns


def _flags(fit: Estimates) -> dict[str, Any]:
    low, high = fit.problem.box
    near = np.minimum(fit.values - low, high - fit.values) <= _NEAR_BOUND * (high - low)
    names = np.array(list(fit.problem.bounds), str)
    notes = [f"at a bound: {', '.join(names[row])}" if row.any() else "" for row in near]
    for person, reason in _failures(fit).items():
        notes[person] = f"failed: {reason}"
    flags = {"converged": fit.converged, "at_bound": near.any(axis=1), "failed": fit.failed}
    return flags | {"note": notes}


def _parameters(fit: Estimates) -> dict[str, Any]:
    free, columns = list(fit.problem.bounds), dict[str, Any]()
    intervals = fit.intervals() if fit.posterior else None
    for name in fit.problem.model.parameters:
        columns[name] = fit.values[:, free.index(name)] if name in free else fit.problem.fixed[name]
        if intervals is not None and name in free:
            columns[f"{name}_low"], columns[f"{name}_high"] = intervals[..., free.index(name)]
    return columns


@np.errstate(all="ignore")
def _failures(fit: Estimates) -> dict[int, str]:
    """Why each failed fit failed, found by replaying that person alone."""
    problem, reasons = fit.problem, {}
    middle = problem.values(np.zeros(problem.size))
    for who, choices in fit.sample.parts:
        for place in np.flatnonzero(fit.failed[who]):
            own = choices.of(np.array([place]))
            try:
                sum(log_probabilities(problem.build(middle, own.lengths.shape, own.context), own))
                reason = "the likelihood is NaN or zero for every value tried"
            except Exception as error:
                reason = str(error) if isinstance(error, InputError) else describe(error)
            reasons[who[place]] = reason
    return reasons
