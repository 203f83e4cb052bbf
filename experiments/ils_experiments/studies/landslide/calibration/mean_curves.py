"""Files of mean curves: condition, round and ratio, or else a column for each condition."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ils_experiments.data.reading import names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import find_column, find_roles, missing
from ils_experiments.data.reading.rows import without_clutter
from ils_experiments.data.reading.sheets import Sheet, load_sheets
from ils_experiments.data.reading.wide import series_of
from ils_gym import CONDITIONS, InputError, Task

_RATIO = re.compile(r"(mean|average|avg)?(invest(ment)?)?(ratio|rho|ρ)(mean)?|mean")
# Names that mark a row as the header, in the form that the reader takes them.
_HEADER_NAMES = {name: name for name in ("ratio", *CONDITIONS)}


class Curve(NamedTuple):
    condition: str
    ratios: np.ndarray
    end: str  # the file and line of its last round
    # From people's trials:
    each: np.ndarray | None = None  # their own ratios
    task: Task | None = None  # as they played it
    settings: Mapping[str, Any] = {}  # as recorded or given


def _ratio_columns(sheet: Sheet, chosen: Mapping[str, str], task_given: bool = False) -> list[str]:
    if "ratio" in chosen:
        return [column] if (column := find_column(sheet, chosen["ratio"])) else []
    by_condition = [column for column in sheet.columns if names.condition(column)]
    ratios = [column for column in sheet.columns if _RATIO.fullmatch(names.key(column))]
    # Beside a ratio and its condition, low and high are the ends of an interval.
    named = any(names.role_of(column, chosen) == "condition" for column in sheet.columns)
    return ratios if ratios and (named or task_given) else by_condition or ratios


def _holds_people(sheet: Sheet, chosen: Mapping[str, str]) -> bool:
    roles = {names.role_of(column, chosen) for column in sheet.columns}
    if _ratio_columns(sheet, chosen):
        return {"investment", "income"} <= roles or "participant" in roles
    return bool(roles & {"participant", "income", *names.CHOICES} or series_of(sheet, chosen))


def curve_sheets(source: Any, chosen: Mapping[str, str]) -> list[Sheet]:
    """Nothing for a source that is the trial reader's to understand, or to refuse."""
    is_file = isinstance(source, str | os.PathLike) and Path(source).is_file()
    if not is_file and not isinstance(source, pd.DataFrame):
        return []
    sheets = [sheet for sheet in load_sheets(source, _HEADER_NAMES | dict(chosen)) if len(sheet)]
    if any(_holds_people(sheet, chosen) for sheet in sheets):
        return []
    return [sheet for sheet in sheets if _ratio_columns(sheet, chosen)] or sheets


def _curve(sheet: Sheet, condition: str, column: str, round_column: str | None) -> Curve:
    if round_column:
        sheet = sheet.take(sheet.numbers(round_column).argsort(kind="stable"))
        rounds = sheet.numbers(round_column)
        expected = np.arange(len(sheet)) + (rounds[0] != 0)
        advice = f"Give the {condition} curve one row for each round, with none left out."
        sheet.refuse(rounds != expected, round_column, advice)
    sheet.refuse(~sheet.filled(column), column, "Every curve needs a ratio for every round.")
    ratios = sheet.numbers(column)
    sheet.refuse((ratios < 0) | (ratios > 1), column, "A ratio must be from 0 to 1.")
    return Curve(condition, ratios, sheet.where(-1))


def read_curves(
    sheet: Sheet, chosen: Mapping[str, str], condition: str | None, notes: Notes
) -> Iterator[Curve]:
    """`condition` is that of a lone curve whose file does not name one."""
    columns = _ratio_columns(sheet, chosen, condition is not None)
    if not columns:
        error = missing(sheet, "mean ratios, and no investments and incomes", "ratio")
        raise InputError(f"{error} Or name a column for each of {', '.join(CONDITIONS)}.")
    roles = find_roles(sheet, chosen, ("trial", "block", "condition"))
    sheet = without_clutter(sheet, roles | {"ratio": columns[0]}, notes)
    rounds = roles.get("trial")
    labels = [roles[role] for role in ("condition", "block") if role in roles]
    if "block" in roles and not rounds and not sheet.cells.duplicated(labels).any():
        raise InputError(
            f"{sheet.name} has a row for each block, and the models would play only that many "
            f'rounds. Give a row for each round, or pass --column round="{roles["block"]}".'
        )
    if not len(sheet):
        raise InputError(f"{sheet.name} holds no rounds. Give a row for each.")
    notes.say(sheet.name, f"mean curves in {', '.join(map(repr, columns))}.")
    if names.condition(columns[0]):
        yield from (_curve(sheet, names.condition(column), column, rounds) for column in columns)
    elif len(columns) > 1:
        raise missing(sheet, "single column of ratios", "ratio")
    elif "condition" in roles:
        found = sheet.map(roles["condition"], names.condition, object)
        sheet.refuse(found == "", roles["condition"], f"Give one of {', '.join(CONDITIONS)}.")
        for name in dict.fromkeys(found):
            yield _curve(sheet.take(found == name), name, columns[0], rounds)
    elif condition:
        yield _curve(sheet, condition, columns[0], rounds)
    else:
        raise InputError(f"{missing(sheet, 'condition column', 'condition')} Or pass --task.")
