"""From a lab's files to one target for each condition."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pandas as pd

from ils_experiments.data.played import as_played
from ils_experiments.data.reading import read_dataset
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import chosen_columns
from ils_experiments.data.reading.sources import Source
from ils_experiments.evaluation.samples import simulated_note
from ils_experiments.studies.landslide.calibration.mean_curves import (
    Curve,
    curve_sheets,
    read_curves,
)
from ils_experiments.studies.landslide.calibration.people import curves_of, games_of
from ils_experiments.studies.landslide.calibration.target import MAX_ROUNDS, Target, landslide_task
from ils_gym import CONDITIONS, InputError, condition_of, task_id

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    name: str
    targets: dict[str, Target]
    settings: dict[str, Any]  # the task keywords that all conditions share
    follows_paper: bool  # in being calibrated on low and high, and generalised to medium
    notes: list[str]
    warnings: list[str]

    def target(self, condition: str, advice: str) -> Target:
        if condition not in self.targets:
            raise InputError(
                f"{self.name}: no row has the condition {condition!r}, only "
                f"{' and '.join(self.targets)}. {advice}"
            )
        return self.targets[condition]


def _check_lengths(curves: Sequence[Curve], wanted: int | None) -> None:
    """Curves must be of one length, unless their settings record different ones."""
    by_condition: dict[str, Curve] = {}
    by_length: dict[int | None, Curve] = {}
    for curve in curves:
        rounds = len(curve.ratios)
        if (other := by_condition.setdefault(curve.condition, curve)) is not curve:
            raise InputError(
                f"{curve.end}: a second {curve.condition} curve ends here (the first at "
                f"{other.end}). Give one for each condition."
            )
        if rounds != len(
            (other := by_length.setdefault(curve.settings.get("rounds"), curve)).ratios
        ):
            raise InputError(
                f"{curve.end}: the {curve.condition} curve ends after {rounds} rounds, and "
                f"{other.condition} after {len(other.ratios)} ({other.end}). Give curves of one "
                "length."
            )
        if not 2 <= rounds <= MAX_ROUNDS:
            raise InputError(
                f"{curve.end}: a curve needs 2 to {MAX_ROUNDS:,} rounds, not {rounds}."
            )
        if wanted not in (None, rounds):
            raise InputError(
                f"{curve.end}: the data has {rounds} rounds. Leave out --task-set rounds={wanted}."
            )


def read_data(
    source: Source,
    task: str | None,
    settings: dict[str, Any],
    columns: Mapping[str, str],
    include_unfinished: bool,
) -> Data:
    landslide_task(task or CONDITIONS["medium"], settings)
    items: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    chosen, notes = chosen_columns(columns), Notes()
    condition = task and condition_of(task_id(task))
    sheets = [curve_sheets(item, chosen) for item in items]
    of_people = [item for item, found in zip(items, sheets, strict=True) if not found]
    curves = [c for s in chain(*sheets) for c in read_curves(s, chosen, condition, notes)]
    wanted, said, warnings, has_arms = settings.get("rounds"), [], [], False
    if of_people or not items:
        dataset = read_dataset(
            of_people,
            task,
            task_settings=settings,
            columns={role: name for role, name in chosen.items() if role != "ratio"},
            include_unfinished=include_unfinished,
            need=("investment",),
        )
        for setup in dataset.setups():
            if not setup.task_id:
                raise InputError("Nothing names people's task. Pass --task, or add a condition.")
            landslide_task(setup.task_id, setup.settings)
        games, played = games_of(dataset, include_unfinished), as_played(dataset)
        curves += curves_of(dataset, games, played.measured_by)
        notes.closing.append(played.scale_sentence)
        if "loss" in dataset.table:
            notes.closing += played.task_sentences
        settings, said, warnings = dataset.settings, dataset.notes, simulated_note(dataset)
        has_arms = "arm" in map(str.casefold, dataset.carried)
    _check_lengths(curves, wanted)

    if len(lengths := {len(curve.ratios) for curve in curves}) == 1:
        settings = settings | {"rounds": min(lengths)}
    notes.closing.append("The models play as many rounds as the data has.")
    targets = {}
    for name, ratios, _, each, own, recorded in curves:
        own = own or landslide_task(CONDITIONS[name], settings)
        targets[name] = Target(name, own.lasting(len(ratios)), ratios, each)
        if differing := [f"{k}={v}" for k, v in recorded.items() if k not in settings]:
            notes.closing.append(f"In {name}, the task has {', '.join(differing)}.")
    for note in notes.lines():
        logger.info("%s", note)
    names = ["table" if isinstance(item, pd.DataFrame) else str(item) for item in items]
    name = ", ".join(names[:3] + ["..."] * (len(names) > 3))
    is_paper = set(targets) <= set(CONDITIONS) and (not has_arms or {"low", "high"} <= set(targets))
    return Data(name, targets, settings, is_paper, said + notes.lines(), warnings)
