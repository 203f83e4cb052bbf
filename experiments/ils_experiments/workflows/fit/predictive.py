"""Predictive checks: each fitted person plays freely (Palminteri, Wyart and Koechlin 2017)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.reading import Trials
from ils_experiments.inference.design import length_keyword
from ils_experiments.inference.estimates import Estimates
from ils_experiments.inference.free_play import observed_and_predicted
from ils_experiments.jobs.parallel import Workers
from ils_gym import InputError, Task, make_task

_VARIANT_COLUMNS = ("payoffs", "schedule")  # per-person columns that name a variant of the task
_PEOPLE_AT_ONCE = 200


def identities(trials: Trials) -> pd.DataFrame:
    """The columns that tell people apart: one id may occur in two conditions."""
    return trials.people.filter(["participant", "condition"])


def block_size(lengths: np.ndarray) -> int:
    """The customary sizes: five rounds of 30, and twenty trials of 100."""
    typical = int(np.median(lengths))
    return max(1, typical // (5 if typical % 6 else 6))


def predictive_table(
    trials: Trials,
    fits: Sequence[Estimates],
    seed: int,
    workers: Workers,
) -> tuple[pd.DataFrame, list[str]]:
    """Each action's share by person and block, observed and predicted; and remarks on it."""
    sample = fits[0].sample
    variants, variant_of, remarks = _variants(trials, trials.settings)
    size, parts, owners = block_size(sample.lengths), [], []
    for fit in fits:
        for who, choices in sample.parts:
            for variant in np.unique(variant_of[who]):
                places = np.flatnonzero((variant_of[who] == variant) & ~fit.failed[who])
                for first in range(0, len(places), _PEOPLE_AT_ONCE):
                    own = choices.of(some := places[first : first + _PEOPLE_AT_ONCE])
                    task = _lasting(*variants[variant], len(own.action))
                    stream = [seed, who[some[0]]]
                    parts.append((fit.problem, task, fit.values[who[some]], own, size, stream))
                    owners.append((fit.problem.model.name, who[some]))

    frames = []
    # Free play is about a hundredth of the fit, so it is not worth starting workers for.
    player = workers if len(fits) > 1 else Workers()
    shares = player.map(observed_and_predicted, parts, "Predictive checks")
    for (model, people), (observed, predicted) in zip(owners, shares, strict=True):
        person, block, action = played = np.nonzero(~np.isnan(observed))
        columns = {"model": model, "block": block + 1, "action": action}
        columns |= {"observed": observed[played], "predicted": predicted[played]}
        frames.append(pd.DataFrame(columns, people[person]))
    rank = {fit.problem.model.name: index for index, fit in enumerate(fits)}
    table = pd.concat(frames).sort_index(kind="stable")
    table = table.sort_values("model", key=lambda names: names.map(rank), kind="stable")
    return pd.concat([identities(trials).loc[table.index], table.round(4)], axis=1), remarks


def _lasting(task: str, settings: dict[str, Any], trials: int) -> Task:
    return make_task(task, **settings | {length_keyword(make_task(task, **settings)): trials})


def _variants(
    trials: Trials, settings: dict[str, Any]
) -> tuple[list[tuple[str, dict[str, Any]]], np.ndarray, list[str]]:
    """The tasks that people played, each person's place in that list, and any doubts."""
    keywords = [
        name for name in _VARIANT_COLUMNS if name in trials.carried and name not in settings
    ]
    grouped = trials.people.groupby(["task", *keywords], dropna=False)
    variants, remarks = [], []
    for (task, *values), people in grouped:
        own = dict(zip(keywords, values, strict=True))
        try:
            make_task(str(task), **own | settings)
        except InputError:
            named = ", ".join(f"{name} {value}" for name, value in own.items())
            remarks.append(
                f"The task has no {named}, so the models of those {len(people):,} people played "
                "its default instead."
            )
            own = {}
        variants.append((str(task), own | settings))
    return variants, grouped.ngroup().to_numpy(), remarks
