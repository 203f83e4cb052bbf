"""From a lab's files to one target for each condition."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.published import TASK_CONDITIONS
from ils_experiments.data.reading import Trials, read_trials
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import chosen_columns
from ils_experiments.data.reading.sources import Source
from ils_experiments.studies.landslide.calibration.mean_curves import (
    Curve,
    curve_sheets,
    read_curves,
)
from ils_experiments.studies.landslide.calibration.target import MAX_ROUNDS, Target, check_settings
from ils_gym import InputError, task_id
from ils_gym.checks import unknown

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    name: str
    targets: dict[str, Target]
    settings: dict[str, Any]  # the task's keywords, with the data's number of rounds
    notes: list[str]

    def target(self, condition: str, advice: str) -> Target:
        if condition not in self.targets:
            raise InputError(
                f"{self.name}: no row has the condition {condition!r}, only "
                f"{' and '.join(self.targets)}. {advice}"
            )
        return self.targets[condition]


def _people_curves(trials: Trials, uneven: bool) -> Iterator[tuple[Curve, np.ndarray]]:
    """Each condition's mean curve and its people's ratios. A missed round changes no ratio."""
    table, people = trials.table, trials.people
    by_person = table.groupby("person")
    last = by_person.tail(1).set_index("person")
    ends: Any = last["file"].astype(str) + ", line " + last["line"].astype(str)
    lengths = last["trial"].clip(lower=people["n_trials"] + people["n_missed"])
    if lengths.max() > MAX_ROUNDS:
        raise InputError(f"{ends[lengths.idxmax()]}: the limit is {MAX_ROUNDS:,} rounds.")
    usual = lengths.mode().max()
    for person in [] if uneven else lengths.index[lengths != usual][:1]:
        raise InputError(
            f"{ends[person]}: participant {people['participant'][person]!r} has {lengths[person]} "
            f"rounds, and others have {usual}. Leave that person out, or pass --include-unfinished "
            "to average each round over those who played it."
        )
    totals = by_person[["investment", "income"]].cumsum()
    table = table.assign(ratio=totals["investment"] / totals["income"])
    for task, rows in people.groupby("task", sort=False):
        own, condition = table[table["person"].isin(rows.index)], TASK_CONDITIONS[str(task)]
        end = ends[lengths[rows.index].idxmax()]
        ratios = own.pivot(index="person", columns="trial", values="ratio")
        ratios = ratios.reindex(columns=range(1, lengths[rows.index].max() + 1))
        played = ratios.columns.to_numpy() <= lengths[rows.index].to_numpy()[:, None]
        ratios = ratios.ffill(axis=1).where(played)
        if ratios[1].isna().all():
            raise InputError(
                f"{own['file'].iloc[0]}, line {own['line'].iloc[0]}: nobody in {condition} has an "
                "investment and an income above 0 in round 1. Curves must start there."
            )
        yield Curve(condition, ratios.mean().to_numpy(), end), ratios.to_numpy()


def simulated_note(trials: Trials) -> list[str]:
    count = trials.people["participant"].str.startswith("sim-").sum()
    return [f"Simulated participants, going by their ids: {count:,}."] if count else []


def _remarks(trials: Trials, initial_income: float) -> Iterator[str]:
    income = trials.table["income"].max()
    if not np.isclose(income, initial_income, rtol=0.01):
        yield (
            f"The data's highest income is {income:g}, but the models start with "
            f"{initial_income:g}. To change that: --task-set initial_income={income:g}."
        )
    yield from simulated_note(trials)


def _rounds(curves: Sequence[Curve], wanted: int | None) -> int:
    first, rounds = curves[0], len(curves[0].ratios)
    seen: dict[str, Curve] = {}
    for curve in curves:
        if (other := seen.setdefault(curve.condition, curve)) is not curve:
            raise InputError(
                f"{curve.end}: a second {curve.condition} curve ends here (the first at "
                f"{other.end}). Give one for each condition."
            )
        if len(curve.ratios) != rounds:
            raise InputError(
                f"{curve.end}: the {curve.condition} curve ends after {len(curve.ratios)} rounds, "
                f"and {first.condition} after {rounds} ({first.end}). Give curves of one length."
            )
    if not 2 <= rounds <= MAX_ROUNDS:
        raise InputError(f"{first.end}: a curve needs 2 to {MAX_ROUNDS:,} rounds, not {rounds:,}.")
    if wanted not in (None, rounds):
        raise InputError(
            f"{first.end}: the data has {rounds} rounds. Leave out --task-set rounds={wanted}."
        )
    return rounds


def read_data(
    source: Source,
    task: str | None,
    settings: dict[str, Any],
    columns: Mapping[str, str],
    include_unfinished: bool,
) -> Data:
    check_settings(settings)
    if task and task_id(task) not in TASK_CONDITIONS:
        raise unknown("landslide task", task, TASK_CONDITIONS)
    items: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    chosen = chosen_columns(columns)
    condition, notes = task and TASK_CONDITIONS[task_id(task)], Notes()
    curves: list[tuple[Curve, np.ndarray | None]] = []
    of_people, said = [], []
    for item in items:
        sheets = curve_sheets(item, chosen)
        curves += [(c, None) for s in sheets for c in read_curves(s, chosen, condition, notes)]
        of_people += [] if sheets else [item]
    if of_people or not curves:
        trials = read_trials(
            of_people,
            task,
            task_settings=settings,
            columns={role: name for role, name in chosen.items() if role != "ratio"},
            include_unfinished=include_unfinished,
            need=("investment",),
        )
        curves += _people_curves(trials, include_unfinished)
        settings = trials.settings
        rules: Any = Target("medium", settings).task
        said = trials.notes
        notes.closing += _remarks(trials, rules.initial_income)

    rounds = _rounds([curve for curve, _ in curves], settings.get("rounds"))
    notes.closing.append(f"The models play {rounds} rounds, as in the data.")
    for note in notes.lines():
        logger.info("%s", note)
    settings = settings | {"rounds": rounds}
    targets = {c.condition: Target(c.condition, settings, c.ratios, each) for c, each in curves}
    names = ["table" if isinstance(item, pd.DataFrame) else str(item) for item in items]
    return Data(
        ", ".join(names[:3] + ["..."] * (len(names) > 3)), targets, settings, said + notes.lines()
    )
