"""Which rows are trials, which of those were missed, and which rows are something else."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from ils_experiments.data.reading import names
from ils_experiments.data.reading.headers import UNNAMED
from ils_experiments.data.reading.notation import flag
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import id_codes, is_jspsych
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.text import Text

_SUMMARY = re.compile(
    r"(\S+ |sub)?totals?( .*|:.*)?|(sum|summe|gesamt|mean|average|median)( ?[:(].*)?", re.I
)
_AFTER_SUMMARY = re.compile(r"sd|se|std|stdev|min|max|n|count", re.I)  # otherwise, initials
_PRACTICE = re.compile(r"prac(ti[cs]e|proc|list|\b)", re.I)
_STAGE_COLUMNS = ("task", "phase", "block", "procedure", "running", "trialpart", "stage", "screen")
_KIND_COLUMNS = re.compile(r"trial|(trial|block)(type|code|name)")
_TRIAL_PREFIX = re.compile(r"^(trial|round|day|t)[\s_.]*(?=\d+$)", re.I)


def _any_filled(sheet: Sheet, columns: list[str]) -> np.ndarray:
    return reduce(np.logical_or, map(sheet.filled, columns), np.zeros(len(sheet), bool))


def _text_columns(sheet: Sheet, columns: list[str]) -> list[Text]:
    return [cells for column in columns if isinstance(cells := sheet.columns[column], Text)]


def _is_name(sheet: Sheet, column: str) -> np.ndarray:
    cells = sheet.columns[column]
    if not isinstance(cells, Text):
        return np.zeros(len(sheet), bool)
    name = "" if column.startswith(UNNAMED) else column.lower()
    return cells.map(lambda cell: cell.lower().lstrip("\ufeff") == name)


def without_clutter(sheet: Sheet, roles: Mapping[str, str], notes: Notes) -> Sheet:
    """Drops repeated headers, rows of totals, and notes."""
    first, *rest = sheet.columns
    repeated = np.ones(len(sheet), bool)
    for column in {*roles.values(), *rest[:1]}:
        if repeated.any():
            repeated &= _is_name(sheet, column)
    sheet = notes.skip(sheet, repeated, "a repeated header")

    summary = np.zeros(len(sheet), bool)
    labelled = {first, *(roles[role] for role in ("participant", "trial") if role in roles)}
    for cells in _text_columns(sheet, list(labelled)):
        if any(map(_SUMMARY.fullmatch, cells.values)):
            # Someone who is really called Sum has many rows.
            alone = np.bincount(cells.codes)[cells.codes] == 1
            is_trial = cells is sheet.columns.get(roles.get("trial", ""))
            summary |= cells.map(_SUMMARY.fullmatch) & (alone | is_trial)
            after_all = np.arange(len(sheet)) > np.flatnonzero(summary).max(initial=-1)
            summary |= cells.map(_AFTER_SUMMARY.fullmatch) & alone & after_all & summary.any()
    sheet = notes.skip(sheet, summary, "a total or a mean")

    for cells in _text_columns(sheet, [first] if rest else []):
        remark = cells.map(lambda cell: (len(cell) > 10 and " " in cell) or cell.startswith("#"))
        for column in rest:
            if remark.any():
                remark &= ~sheet.typed(column)
        sheet = notes.skip(sheet, remark, "a note")
    return sheet


def _fill_down(sheet: Sheet, column: str, notes: Notes) -> Sheet:
    """Where each id is typed once, above its rows, as in merged cells."""
    typed = sheet.typed(column)
    if not len(sheet) or typed.all() or not typed[0]:
        return sheet
    if len(sheet.text(column)[typed].used()) < typed.sum():
        return sheet
    above = np.flatnonzero(typed)[np.cumsum(typed) - 1]
    merged = [
        name
        for name in sheet.columns
        if name == column
        or (
            names.usual_role(name)[0] in ("", "condition", "finished")
            and not sheet.typed(name)[~typed].any()
        )
    ]
    notes.say(sheet.name, "each id also holds for the rows below it.")
    return replace(sheet, columns=sheet.columns | {c: sheet.columns[c][above] for c in merged})


def _practice(sheet: Sheet, roles: Mapping[str, str]) -> np.ndarray:
    practice = np.zeros(len(sheet), bool)
    for column in sheet.columns:
        name = names.key(column)
        if name in _STAGE_COLUMNS or _KIND_COLUMNS.fullmatch(name):
            practice |= sheet.text(column).map(_PRACTICE.match)
        elif re.fullmatch("(is)?practi[cs]e(trial)?", name):
            marked = sheet.text(column).map(flag, float) == 1
            ids = id_codes(sheet, roles)
            # On all of somebody's rows, it describes the person.
            practice |= marked & np.isin(ids, ids[~marked])
    return practice


def _refuse_other_headers(skipped: Sheet, roles: Mapping[str, str]) -> None:
    """Files pasted together may have their columns in different orders."""
    vital = {"trial", *names.CHOICES, *names.OUTCOMES}
    for column in (roles[role] for role in roles if role in vital and len(skipped)):
        cells, others = skipped.text(column), vital - {names.usual_role(column)[0]}
        misplaced = {cell for cell in cells.used() if names.usual_role(cell)[0] in others}
        advice = "This header differs from the first. Save each table as a file of its own."
        skipped.refuse(cells.map(misplaced.__contains__), column, advice)


def trial_rows(
    sheet: Sheet, roles: Mapping[str, str], choice: str, notes: Notes
) -> tuple[Sheet, np.ndarray]:
    """The rows that are trials, and which of them have an answer in the column `choice`."""
    sheet = without_clutter(sheet, roles, notes)
    stages = [column for column in sheet.columns if names.key(column) in _STAGE_COLUMNS]
    sheet = notes.skip(sheet, _practice(sheet, roles), "practice")
    outcomes = [roles[role] for role in names.OUTCOMES if role in roles]
    if "trial" in roles:
        column = roles["trial"]
        for cells in _text_columns(sheet, [column]):
            numbers = cells.recode(lambda cell: _TRIAL_PREFIX.sub("", cell))
            sheet = replace(sheet, columns=sheet.columns | {column: numbers})
        if "investment" in roles and names.key(column) == "day":
            day_zero = sheet.parse(column) == 0
            if not (sheet.parse(choice)[day_zero] > 0).any():
                sheet = notes.skip(sheet, day_zero, "day 0, which sets the game up")

    answered, has_outcome = sheet.filled(choice), _any_filled(sheet, outcomes)
    if "trial" in roles:
        numbered = np.isfinite(sheet.parse(roles["trial"]))
        # A key pressed on an instruction screen has neither a number nor an outcome.
        is_trial = numbered | answered & (has_outcome if outcomes else True)
        for row in np.flatnonzero(is_trial[:2] & ~numbered[:2]):  # units, or a second header
            top = sheet.take(np.array([row]))
            is_trial[row] = any(np.isfinite(top.parse(c)[0]) for c in [choice, *outcomes])
    else:
        numbered = np.zeros(len(sheet), bool)
        is_trial = sheet.typed(choice) | has_outcome
    if is_jspsych(sheet) and outcomes:
        played = answered & has_outcome
        alike = np.ones(len(sheet), bool) if stages else numbered | has_outcome
        for cells in map(sheet.text, [*stages, "trial_type"]):
            alike &= np.isin(cells.codes, cells.codes[played])
        is_trial = played | alike & ~answered
    if "action" in roles and choice != roles["action"]:
        sheet.refuse(is_trial & ~answered & sheet.filled(roles["action"]), choice, "Give a number.")
    if "participant" in roles:
        sheet = _fill_down(sheet, roles["participant"], notes)
        is_trial &= answered | numbered | sheet.typed(roles["participant"])
    _refuse_other_headers(sheet.take(~is_trial), roles)
    return notes.skip(sheet, ~is_trial, "not a trial"), answered[is_trial]
