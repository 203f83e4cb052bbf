"""From people's trials to a curve for each condition or arm."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset
from ils_experiments.data.reading import names
from ils_experiments.studies.landslide.calibration.mean_curves import Curve
from ils_experiments.studies.landslide.calibration.target import MAX_ROUNDS
from ils_gym import InputError, Task, condition_of


def _labels(people: pd.DataFrame) -> np.ndarray:
    """Each person's arm, or else their condition, or else their task."""
    given = people.rename(columns=str.casefold).reindex(columns=["arm", "condition"], fill_value="")
    label = pd.Series(
        [
            arm or names.condition(condition) or condition or condition_of(task) or task
            for arm, condition, task in given.assign(task=people["task"]).to_numpy()
        ]
    )
    # People who share a label, and not their settings, are not one condition.
    setup = people.groupby(["task", "task_settings"], sort=False).ngroup().groupby(label)
    numbered = label + "-" + setup.rank("dense").astype(int).astype(str)
    return np.asarray(label.where(setup.transform("nunique") == 1, numbered))


def games_of(dataset: Dataset, uneven: bool) -> pd.DataFrame:
    """A row for each game: its `person`, its `rounds`, and the file and line of its `end`."""
    people = dataset.people
    games = dataset.table.groupby(list(dataset.table.filter(["person", "game"]))).tail(1)
    person, rounds = games["person"].to_numpy(), games["game_trial"]
    if "game" not in games:  # the last rounds may have been missed
        rounds = rounds.clip(lower=(people["n_trials"] + people["n_missed"]).to_numpy()[person])
    games = games.assign(
        rounds=rounds, end=games["file"].astype(str) + ", line " + games["line"].astype(str)
    )
    if rounds.max() > MAX_ROUNDS:
        raise InputError(
            f"{games['end'].iloc[rounds.argmax()]}: the limit is {MAX_ROUNDS:,} rounds."
        )
    alike = rounds.groupby(people["task_settings"].to_numpy()[person])
    games["usual"] = alike.transform(lambda lengths: lengths.mode().max())
    if not uneven and (odd := rounds != games["usual"]).any():
        game = games[odd].iloc[0]
        raise InputError(
            f"{game['end']}: participant {people['participant'][game['person']]!r} has "
            f"{game['rounds']} rounds, and others have {game['usual']}. Leave that person out, or "
            "pass --include-unfinished to average each round over those who played it."
        )
    return games


def curves_of(
    dataset: Dataset, games: pd.DataFrame, tasks: Sequence[Task | None]
) -> Iterator[Curve]:
    """`tasks` has each person's. A missed round changes no ratio."""
    people, table = dataset.people, dataset.table
    keys = list(table.filter(["person", "game"]))
    totals = table.groupby(keys, observed=True)[["investment", "income"]].cumsum()
    table = table.assign(ratio=totals["investment"] / totals["income"])
    everyone = table.pivot(index=keys, columns="game_trial", values="ratio")
    for label, own in games.groupby(_labels(people)[games["person"]], sort=False):
        longest = own.iloc[own["rounds"].argmax()]
        rounds = np.arange(1, longest["rounds"] + 1)
        ratios = everyone.reindex(index=own.set_index(keys).index, columns=rounds).ffill(axis=1)
        ratios = ratios.where(rounds <= own[["rounds"]].to_numpy())
        # Someone who played several games or sessions counts once.
        ratios = ratios.groupby(people["participant"].to_numpy()[own["person"]], sort=False).mean()
        if ratios[1].isna().all():
            first = table[table["person"].isin(own["person"])].iloc[0]
            raise InputError(
                f"{first['file']}, line {first['line']}: nobody in {label} has an investment and "
                "an income above 0 in round 1. Curves must start there."
            )
        recorded = json.loads(people["task_settings"][longest["person"]])
        curve, task = ratios.mean().to_numpy(), tasks[longest["person"]]
        yield Curve(str(label), curve, longest["end"], ratios.to_numpy(), task, recorded)
