"""What the fits say of groups, covariates and sessions."""

from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy

from ils_experiments.inference.convergence import summarise
from ils_experiments.inference.posterior import Posterior
from ils_experiments.workflows.fit.fitted import Fitted
from ils_experiments.workflows.fit.study import Study

# Pieces of a table: columns, each with one value or with one for each free parameter.
Rows: TypeAlias = Iterator[dict[str, Any]]


def posterior_table(fitted: Fitted, rows: Callable[[Study, Posterior], Rows]) -> pd.DataFrame:
    frames = [
        pd.DataFrame({"model": name} | columns)
        for name, fit in fitted.fits.items()
        if fit.posterior and fit.problem.size
        for columns in rows(fitted.study, fit.posterior)
    ]
    return pd.concat(frames, ignore_index=True)


def _summary(
    posterior: Posterior, draws: np.ndarray, name: str, *sources: np.ndarray
) -> dict[str, Any]:
    """The diagnostics are the worst of these draws' and of the `sources` that they rest on."""
    found = [summarise(own) for own in (draws, *sources)]
    return {
        "parameter": list(posterior.problem.bounds),
        name: found[0].mean,
        "ci_low": found[0].low,
        "ci_high": found[0].high,
        "r_hat": np.max([own.r_hat for own in found], axis=0),
        "ess": np.min([own.ess for own in found], axis=0),
        "converged": np.all([own.converged for own in found], axis=0),
    }


def groups(study: Study, posterior: Posterior) -> Rows:
    """`mean` is a group's centre on the parameter's own scale. The diagnostics cover its spread."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(101)
    values, weights = posterior.problem.values, weights / weights.sum()
    for index, name in enumerate(study.group_names):
        centre, spread = posterior.centre[:, :, index], posterior.spread[:, :, index]
        members = study.participant[(study.groups.labels == name).to_numpy() & ~posterior.failed]
        middle, width = centre.mean(axis=(0, 1)), spread.mean(axis=(0, 1))
        people = values(middle + nodes[:, None] * width)
        columns = {"group": name, "people": len(set(members))}
        columns |= _summary(posterior, values(centre), "mean", centre, spread)
        columns["spread"] = np.sqrt(weights @ (people - weights @ people) ** 2)
        yield columns | {"logit_mean": middle, "logit_spread": width}


def difference_draws(study: Study, posterior: Posterior, group: str, minus: str) -> np.ndarray:
    """(chains, draws, parameters)"""
    one, other = (posterior.centre[:, :, study.group_names.index(name)] for name in (group, minus))
    return np.asarray(posterior.problem.values(one) - posterior.problem.values(other))


def differences(study: Study, posterior: Posterior) -> Rows:
    for group, minus in combinations(study.group_names, 2):
        draws = difference_draws(study, posterior, group, minus)
        centres = (posterior.centre[:, :, study.group_names.index(name)] for name in (group, minus))
        yield {"group": group, "minus": minus} | _summary(posterior, draws, "difference", *centres)


def effects(study: Study, posterior: Posterior) -> Rows:
    """Slopes, shifts between sessions, and those shifts' differences between groups."""

    def effect(term: str, draws: np.ndarray, group: str, meaning: str) -> dict[str, Any]:
        columns = {"parameter": None, "term": term} | _summary(posterior, draws, "mean")
        return columns | {"group": group, "meaning": meaning}

    for index, term in enumerate(study.terms):
        yield effect(term.name, posterior.slope[:, :, index], "all", term.meaning)
    for index, session in enumerate(study.sessions[1:]):
        meaning = f"session {session} against {study.sessions[0]}"
        attended = set(study.groups.labels[study.data.people["session"] == session])
        shifts = {
            name: posterior.shift[:, :, place, index]
            for place, name in enumerate(study.group_names)
            if name in attended
        }
        for name, shift in shifts.items():
            yield effect(session, shift, name, meaning)
        for one, other in combinations(shifts, 2):
            yield effect(session, shifts[one] - shifts[other], f"{one} minus {other}", meaning)


def reliability(study: Study, posterior: Posterior) -> Rows:
    assert posterior.reliability is not None
    retested = set(study.groups.labels[pd.Series(study.participant).duplicated()])
    for index, name in enumerate(study.group_names):
        if name in retested:
            draws = posterior.reliability[:, :, index]
            yield {"group": name} | _summary(posterior, draws, "reliability")


def estimates_by_person(fitted: Fitted, model: str) -> pd.DataFrame:
    """A row per participant, indexed by group. Their sessions are averaged, to count them once."""
    fit, study = fitted.fits[model], fitted.study
    rows = pd.DataFrame(fit.values, columns=list(fit.problem.bounds))
    people = rows.groupby([study.groups.labels, study.participant], observed=True).mean()
    return people.dropna().droplevel(1)


def contrasts_table(fitted: Fitted) -> pd.DataFrame:
    """Differences between groups in people's own estimates, with Welch's 95% interval."""
    frames = []
    for model, pair in product(fitted.fits, combinations(fitted.study.group_names, 2)):
        people = estimates_by_person(fitted, model)
        one, other = (people[people.index == name] for name in pair)
        a, b = one.sem() ** 2, other.sem() ** 2
        freedom = (a + b) ** 2 / (a**2 / (len(one) - 1) + b**2 / (len(other) - 1))
        difference = one.mean() - other.mean()
        reach = scipy.special.stdtrit(freedom, 0.975) * (a + b) ** 0.5
        columns = {"model": model, "group": pair[0], "minus": pair[1], "parameter": people.columns}
        ends = {"ci_low": difference - reach, "ci_high": difference + reach}
        frames.append(pd.DataFrame(columns | {"difference": difference} | ends))
    return pd.concat(frames, ignore_index=True)
