"""From the labels of choices to actions that count from 0."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ils_experiments.data.notation import as_whole, is_blank, spell
from ils_experiments.data.reading import names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.request import Request
from ils_experiments.data.reading.sheets import Sheet, first_rows, number_groups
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
    needed = max(len(labels), 2)
    if request.tasks:
        needed = len(next(iter(request.tasks.values())).action_labels)
    if not len(labels) == len(set(map(_plain, labels))) == needed or "" in labels:
        raise InputError(f"--actions needs {needed} different labels, not {', '.join(labels)}.")
    return labels


def _recorded_labels(sheet: Sheet) -> Labels | None:
    """As `read` writes them for data with no task."""
    with suppress(KeyError, ValueError, TypeError, RecursionError):
        return tuple(map(str, json.loads(sheet.cells["action_labels"].iloc[0])))
    return None


def _labels_in(choices: Sequence[tuple[Sheet, str]]) -> Labels:
    """With no task, the actions are those that occur, in order of number or letter."""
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


def _best_schemes(used: set[str], column: str, labels: Labels) -> list[Labels]:
    """The usual labellings that fit a file's choices best."""
    usual = [labels, _counting(0, len(labels)), _counting(1, len(labels))]
    if names.key(column) == "action":  # its numbers count from 0
        usual = [scheme for scheme in usual if scheme != usual[2]]
    fits = {scheme: len(used & set(map(_plain, scheme))) for scheme in usual}
    return [scheme for scheme, fit in fits.items() if fit == max(fits.values())]


def _choices_by_file(sheet: Sheet, column: str) -> dict[int, set[str]]:
    plain = list(map(_plain, sheet.texts(column)))
    rows = first_rows(number_groups(sheet.codes(column), sheet.file))
    used = defaultdict(set)
    for file, code in zip(sheet.file[rows], sheet.codes(column)[rows], strict=True):
        used[file].add(plain[code])
    return used


def _apply(sheet: Sheet, column: str, fitting: dict[int, list[Labels]], notes: Notes) -> np.ndarray:
    actions = np.zeros(len(sheet), np.int64)
    for schemes in dict.fromkeys(map(tuple, fitting.values())):
        rows = np.isin(sheet.file, [file for file in fitting if tuple(fitting[file]) == schemes])
        places = {_plain(label): action for action, label in enumerate(schemes[0])}
        found = np.array([places.get(_plain(text), -1) for text in sheet.texts(column)])
        actions = np.where(rows, found[sheet.codes(column)], actions)
        listed = [",".join(scheme) for scheme in schemes]
        advice = (
            f"The {len(places)} actions were read as {listed[0]}. Correct the cell, empty it if "
            "the trial was missed, or list the file's labels in order with --actions."
        )
        sheet.refuse(actions < 0, column, advice)
        first = int(rows.argmax())
        if len(schemes) > 1:
            raise InputError(
                f"{sheet.where(first)} onwards: {column} holds only "
                f"{', '.join(sorted(sheet.take(rows).texts(column)))}, which could count from 0 or "
                f"from 1. Pass --actions {listed[0]} or --actions {listed[1]}."
            )
        if schemes[0] != _counting(0, len(places)):
            remark = f"{column} {listed[0]} are actions 0 to {len(places) - 1}."
            notes.say(sheet.files[sheet.file[first]], remark)
    return actions


def decode(
    choices: Sequence[tuple[Sheet, str]], request: Request, notes: Notes
) -> tuple[Labels, list[np.ndarray]]:
    """The actions' labels, and the actions in each sheet's column.

    Where one file leaves the numbering open, others with the same column may settle it.
    """
    scheme = listed_labels(request)
    if request.tasks:
        labels = next(iter(request.tasks.values())).action_labels
    elif recorded := {own for sheet, _ in choices if (own := _recorded_labels(sheet))}:
        labels = recorded.pop()
        if recorded:
            raise InputError("The files have different action_labels. Read them apart.")
        scheme = None if scheme == labels else scheme
    else:
        labels = scheme = scheme or _labels_in(choices)
    fitting = []
    settled: dict[str, list[Labels]] = defaultdict(list)
    for sheet, column in choices:
        used = _choices_by_file(sheet, column)
        fitting.append(
            {f: [scheme] if scheme else _best_schemes(used[f], column, labels) for f in used}
        )
        settled[names.key(column)] += [own[0] for own in fitting[-1].values() if len(own) == 1]
    decoded = []
    for (sheet, column), by_file in zip(choices, fitting, strict=True):
        known = set(settled[names.key(column)])
        by_file = {file: [s for s in own if s in known] or own for file, own in by_file.items()}
        decoded.append(_apply(sheet, column, by_file, notes))
    return labels, decoded
