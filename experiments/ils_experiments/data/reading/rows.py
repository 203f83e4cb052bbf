"""Which rows are trials, which of those were missed, and which rows are something else."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ils_experiments.data.notation import flag
from ils_experiments.data.reading import names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import is_jspsych
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.tables import UNNAMED

_SUMMARY = r"(\S+ |sub)?totals?( .*|:.*)?|(sum|summe|gesamt|mean|average|median)( ?[:(].*)?"
_AFTER_SUMMARY = "sd|se|std|stdev|min|max|n|count"  # otherwise, initials
_PRACTICE = r"prac(ti[cs]e|proc|list|\b).*"
_STAGE_COLUMNS = ("task", "phase", "block", "procedure", "running", "trialpart", "stage", "screen")
_KIND_COLUMNS = re.compile(r"trial|(trial|block)(type|code|name)")
_TRIAL_PREFIX = r"(trial|round|day|t)[\s_.]*"


def _totals(sheet: Sheet, column: str, is_trial: bool) -> np.ndarray:
    summary = sheet.matches(column, _SUMMARY)
    if summary.any():
        alike = sheet.groups(column, sheet.file)
        alone = np.bincount(alike)[alike] == 1  # someone who is really called Sum has many rows
        summary &= alone | is_trial
        below = pd.Series(summary).groupby(sheet.file).cummax().to_numpy()
        summary |= sheet.matches(column, _AFTER_SUMMARY) & alone & below
    return summary


def without_clutter(sheet: Sheet, roles: Mapping[str, str], notes: Notes) -> Sheet:
    """Drops repeated headers, rows of totals, and notes."""
    first, *rest = sheet.columns
    repeated = np.ones(len(sheet), bool)
    for column in [*roles.values(), *rest[:1]]:
        if repeated.any() and column not in ("file", "folder") and "," not in column:
            name = "" if column.startswith(UNNAMED) else re.escape(column).replace("\\ ", " ")
            repeated &= sheet.matches(column, f"\ufeff?{name}")
    sheet = notes.skip(sheet, repeated, "a repeated header")

    labelled = {first, *(roles[role] for role in ("participant", "trial") if role in roles)}
    totals = [_totals(sheet, column, column == roles.get("trial")) for column in labelled]
    sheet = notes.skip(sheet, np.any(totals, axis=0), "a total or a mean")

    remark = sheet.matches(first, "#.*|.* .*") & bool(rest)
    if remark.any():
        remark &= ~sheet.typed(*rest)
    return notes.skip(sheet, remark & sheet.matches(first, "#.*|.{11,}"), "a note")


def _fill_down(sheet: Sheet, column: str, notes: Notes) -> Sheet:
    """Where each id is typed once, above its rows, as in merged cells."""
    typed = sheet.typed(column)
    if typed.all() or not typed[np.diff(sheet.file, prepend=-1) != 0].all():
        return sheet
    ids = sheet.groups(column, sheet.file)
    filled = (np.bincount(ids)[ids] > 1) & typed  # in these files, ids are on every row
    if np.isin(sheet.file[~typed], sheet.file[filled]).any():
        return sheet
    above = np.flatnonzero(typed)[np.cumsum(typed) - 1]
    merged = [
        name
        for name in sheet.columns
        if names.usual_role(name)[0] in ("", "condition", "session", "finished")
        and not sheet.typed(name)[~typed].any()
    ]
    notes.say(sheet.name, "each id also holds for the rows below it.")
    return sheet.assign({name: sheet.cells[name].array.take(above) for name in [column, *merged]})


def _practice(sheet: Sheet) -> np.ndarray:
    practice = np.zeros(len(sheet), bool)
    for column in sheet.columns:
        name = names.key(column)
        if name in (*_STAGE_COLUMNS, "game", "session") or _KIND_COLUMNS.fullmatch(name):
            practice |= sheet.matches(column, _PRACTICE)
        elif re.fullmatch("(is)?practi[cs]e(trial)?", name):
            marked = sheet.map(column, flag, float) == 1
            ids = sheet.groups(sheet.roles.get("participant"), sheet.file)
            # On all of somebody's rows, it describes the person.
            practice |= marked & np.isin(ids, ids[~marked])
    return practice


def _refuse_other_headers(skipped: Sheet) -> None:
    """Files pasted together may have their columns in different orders."""
    vital = {"trial", *names.CHOICES, *names.OUTCOMES}
    for column in skipped.columns_for(*sorted(vital)):
        others = list(vital - {names.usual_role(column)[0]})
        named = skipped.map(column, lambda cell: names.usual_role(cell)[0], object)
        advice = "This header differs from the first. Save each table as a file of its own."
        skipped.refuse(np.isin(named, others), column, advice)


def _is_trial(sheet: Sheet, choice: str) -> np.ndarray:
    outcomes, trial = sheet.columns_for(*names.OUTCOMES), sheet.roles.get("trial")
    answered, has_outcome = sheet.filled(choice), sheet.filled(*outcomes)
    numbered = np.isfinite(sheet.parse(trial)) if trial else np.zeros(len(sheet), bool)
    if is_jspsych(sheet) and outcomes:  # a missed trial is a screen like those that were played
        stages = [column for column in sheet.columns if names.key(column) in _STAGE_COLUMNS]
        played = answered & has_outcome
        alike = np.ones(len(sheet), bool) if stages else numbered | has_outcome
        for codes in map(sheet.codes, [*stages, "trial_type"]):
            alike &= np.isin(codes, codes[played])
        is_trial = played | alike & ~answered
    elif trial:
        # A key pressed on an instruction screen has neither a number nor an outcome.
        is_trial = numbered | answered & (has_outcome if outcomes else True)
        if (is_trial & ~numbered).any():  # a file's first rows may hold units, or a second header
            top = np.arange(len(sheet)) - np.searchsorted(sheet.file, sheet.file) < 2
            has_number = np.isfinite([sheet.parse(c) for c in [trial, choice, *outcomes]]).any(0)
            is_trial &= has_number | ~top
    else:
        is_trial = has_outcome | sheet.typed(choice, *sheet.columns_for("game", "payoff_1"))
    if "participant" in sheet.roles:
        is_trial &= answered | numbered | sheet.typed(sheet.roles["participant"])
    return np.asarray(is_trial)


def trial_rows(sheet: Sheet, choice: str, notes: Notes) -> Sheet:
    """The rows that are trials, with or without an answer in the column `choice`."""
    roles, trial = sheet.roles, sheet.roles.get("trial")
    sheet = without_clutter(sheet, roles, notes)
    sheet = notes.skip(sheet, _practice(sheet), "practice")
    if trial and sheet.matches(trial, _TRIAL_PREFIX + r"\d+").any():
        prefix = re.compile(f"^{_TRIAL_PREFIX}(?=\\d+$)", re.I)
        sheet = sheet.assign({trial: sheet.recode(trial, lambda cell: prefix.sub("", cell))})
    if trial and "investment" in roles and names.key(trial) == "day":
        day_zero = sheet.parse(trial) == 0
        played = sheet.file[day_zero & (sheet.parse(choice) > 0)]
        set_up = day_zero & ~np.isin(sheet.file, played)
        sheet = notes.skip(sheet, set_up, "day 0, which sets the game up")
    if "participant" in roles:
        sheet = _fill_down(sheet, roles["participant"], notes)
    is_trial = _is_trial(sheet, choice)
    has_action = sheet.filled(*sheet.columns_for("action"))  # beside an empty investment
    sheet.refuse(is_trial & has_action & ~sheet.filled(choice), choice, "Give a number.")
    _refuse_other_headers(sheet.take(~is_trial))
    return notes.skip(sheet, ~is_trial, "not a trial")
