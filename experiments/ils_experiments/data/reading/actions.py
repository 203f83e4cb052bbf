"""From the labels of choices to actions that count from 0."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.notation import as_whole, is_blank, spell
from ils_experiments.data.reading import names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.request import Request
from ils_experiments.data.reading.sheets import Sheet, first_rows
from ils_gym import InputError

Labels = tuple[str, ...]
_MAX_ACTIONS = 100  # unless they are listed
_WRAPPING = "[]'\"′’ "  # PsychoPy writes ['deck_A'], and some versions of the task have A′
_DECORATED = re.compile(
    r"(?:deck|card|button|btn|key|option|choice|arm|bin|num)?[\s_:]*(.+?)(?:[\s_]*deck)?"
)


def _plain(label: str) -> str:
    if is_blank(label):
        return "none"
    label = label[:100].strip(_WRAPPING).casefold()
    match = _DECORATED.fullmatch(label)
    return as_whole(match[1]) if match else label


def _counting(start: int, actions: int) -> Labels:
    return tuple(map(str, range(start, start + actions)))


def listed_labels(request: Request) -> Labels | None:
    """The user's labels. One such as `none` makes an empty cell a choice, as in go/no-go."""
    if request.actions is None:
        return None
    given = request.actions
    labels = tuple(given.split(",") if isinstance(given, str) else map(spell, given))
    needed = len(request.action_labels) or max(len(labels), 2)
    if not len(labels) == len(set(map(_plain, labels))) == needed or "" in labels:
        raise InputError(f"--actions needs {needed} different labels, not {', '.join(labels)}.")
    return labels


def _recorded_labels(sheet: Sheet) -> Labels | None:
    """As `read` writes them for data with no task."""
    with suppress(KeyError, ValueError, TypeError, RecursionError):
        return tuple(map(str, json.loads(sheet.cells["action_labels"].iloc[0])))
    return None


def _labels_in(sheets: Sequence[Sheet]) -> Labels:
    """With no task, the actions are those that occur, in order of number or letter."""
    choices = [(sheet, sheet.roles["action"]) for sheet in sheets]
    counts: Counter[str] = Counter()
    shown: dict[str, str] = {}
    for sheet, column in choices:
        for text, times in zip(sheet.texts(column), np.bincount(sheet.codes(column)), strict=True):
            counts[_plain(text)] += times
            shown.setdefault(_plain(text), text.strip(_WRAPPING))
    found = sorted(counts, key=lambda label: (label.isdecimal() and len(label), label))
    advice = (
        "List the actions with --actions A,B,..., or name the column with --column action=NAME."
    )
    if not 2 <= len(found) <= _MAX_ACTIONS:
        sheet, column = choices[0]
        what = f"{len(found):,} different choices" if found[1:] else f"only {shown[found[0]]!r}"
        advice += " If not responding was a choice, list it as none." * (len(found) == 1)
        raise InputError(f"{sheet.name}: {column} holds {what}. {advice}")
    # A slip of the hand, or a code for a missed trial, must not become an action.
    rare = counts.total() / len(found) / 25
    odd = {x for x in found if counts[x] < rare or (re.fullmatch(r"-\d+|9{2,}", x) and found[2:])}
    for sheet, column in choices:
        advice = (
            "It does not look like one of the actions. Correct the cell, or empty it if the trial "
            f"was missed. If it is one, pass --actions {','.join(shown[x] for x in found)}."
        )
        sheet.refuse(sheet.map(column, lambda cell: _plain(cell) in odd), column, advice)
    if found[0] in ("0", "1") and found[-1].isdecimal() and int(found[-1]) <= 2 * len(found):
        return _counting(int(found[0]), int(found[-1]) - int(found[0]) + 1)  # some may be unused
    return tuple(label if label.isdecimal() else shown[label] for label in found)


def _actions(sheet: Sheet, scheme: Labels) -> np.ndarray:
    """Each choice's place among the labels, or -1."""
    places = {_plain(label): action for action, label in enumerate(scheme)}
    return sheet.map(sheet.roles["action"], lambda cell: places.get(_plain(cell), -1), int)


def _best_fits(sheet: Sheet, schemes: list[Labels]) -> np.ndarray:
    """By file and scheme, whether no other scheme has more of the file's choices."""
    column = sheet.roles["action"]
    seen = sheet.take(first_rows(sheet.groups(column, sheet.file)))
    fits = np.array([np.bincount(seen.file, _actions(seen, scheme) >= 0) for scheme in schemes])
    if names.key(column) == "action" and schemes[1:]:  # its numbers count from 0
        fits[schemes.index(_counting(1, len(schemes[0])))] = -1
    return np.asarray(fits == fits.max(axis=0)).T


def _apply(sheet: Sheet, schemes: list[Labels], fits: np.ndarray, notes: Notes) -> np.ndarray:
    column, actions = sheet.roles["action"], np.zeros(len(sheet), int)
    for fit in np.unique(fits[pd.unique(sheet.file)], axis=0):
        rows = (fits == fit).all(axis=1)[sheet.file]
        own, (scheme, *rivals) = sheet.take(rows), compress(schemes, fit)
        actions[rows], listed = _actions(own, scheme), ",".join(scheme)
        advice = (
            f"The {len(scheme)} actions were read as {listed}. Correct the cell, empty it if "
            "the trial was missed, or list the file's labels in order with --actions."
        )
        sheet.refuse(actions < 0, column, advice)
        if rivals:
            raise InputError(
                f"{own.where(0)} onwards: {column} holds only "
                f"{', '.join(sorted(own.texts(column)))}, which could count from 0 or from 1. "
                f"Pass --actions {listed} or --actions {','.join(rivals[0])}."
            )
        if scheme != _counting(0, len(scheme)):
            remark = f"{column} {listed} are actions 0 to {len(scheme) - 1}."
            notes.say(own.files[own.file[0]], remark)
    return actions


def decode(sheets: Sequence[Sheet], request: Request) -> tuple[Labels, list[np.ndarray]]:
    """The actions' labels, and the actions in each sheet.

    Where one file leaves the numbering open, others with the same column may settle it.
    """
    listed, labels = listed_labels(request), request.action_labels
    if not labels and (recorded := set(filter(None, map(_recorded_labels, sheets)))):
        labels = recorded.pop()
        if recorded:
            raise InputError("The files have different action_labels. Read them apart.")
        listed = None if listed == labels else listed
    elif not labels:
        labels = listed = listed or _labels_in(sheets)
    usual = dict.fromkeys([labels, _counting(0, len(labels)), _counting(1, len(labels))])
    schemes = [listed] if listed else list(usual)
    found = [(s, names.key(s.roles["action"]), _best_fits(s, schemes)) for s in sheets]
    settled: dict[str, Any] = defaultdict(bool)
    for _, column, fits in found:
        settled[column] |= fits[fits.sum(axis=1) == 1].any(axis=0)
    decoded = []
    for sheet, column, fits in found:
        known = fits & settled[column]
        fits = np.where(known.any(axis=1, keepdims=True), known, fits)
        decoded.append(_apply(sheet, schemes, fits, request.notes))
    return labels, decoded
