"""From the labels of choices to actions that count from 0."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from ils_experiments.data.reading import names
from ils_experiments.data.reading.notation import as_whole
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.text import spell
from ils_gym import InputError, Task

_WRAPPING = "[]'\"′’ "  # PsychoPy writes ['deck_A'], and some versions of the task have A′
_DECORATED = re.compile(
    r"(?:deck|card|button|btn|key|option|choice|bin|num)?[\s_:]*(.+?)(?:[\s_]*deck)?"
)


def _plain(label: str) -> str:
    label = label[:100].strip(_WRAPPING).casefold()
    match = _DECORATED.fullmatch(label)
    return as_whole(match[1]) if match else label


def check_labels(labels: Sequence[object], task: Task) -> list[str]:
    texts = labels.split(",") if isinstance(labels, str) else list(map(spell, labels))
    needed = len(task.action_labels)
    if len(texts) != needed or len({_plain(text) for text in texts} - {""}) != needed:
        raise InputError(f"--actions needs {needed} different labels, not {', '.join(texts)}.")
    return texts


def _schemes(sheet: Sheet, column: str, task: Task) -> list[tuple[str, ...]]:
    """The usual labellings that fit the column best."""
    actions = range(len(task.action_labels))
    usual = [task.action_labels, tuple(map(str, actions))]
    if names.key(column) != "action":
        usual.append(tuple(str(action + 1) for action in actions))
    cells = sheet.text(column).recode(_plain)
    used = set(cells.used())
    fits = {scheme: len(used & set(map(_plain, scheme))) for scheme in usual}
    return [scheme for scheme, fit in fits.items() if fit == max(fits.values())]


def _action(places: dict[str, int], label: str) -> int:
    return places.get(_plain(label), -1)


def decode(
    choices: Sequence[tuple[Sheet, str]], task: Task, labels: Sequence[str] | None, notes: Notes
) -> list[np.ndarray]:
    """The actions in each sheet's column.

    Where one sheet leaves the numbering open, others with the same column may settle it.
    """
    fitting = [[tuple(labels)] if labels else _schemes(*choice, task) for choice in choices]
    settled = defaultdict(set)
    for (_, column), schemes in zip(choices, fitting, strict=True):
        if len(schemes) == 1:
            settled[names.key(column)].add(schemes[0])
    decoded = []
    for (sheet, column), schemes in zip(choices, fitting, strict=True):
        schemes = [scheme for scheme in schemes if scheme in settled[names.key(column)]] or schemes
        places = {_plain(label): action for action, label in enumerate(schemes[0])}
        actions = sheet.text(column).map(partial(_action, places), int)
        listed = [",".join(scheme) for scheme in schemes]
        advice = (
            f"The task's {len(places)} actions were read as {listed[0]}. Correct the cell, empty "
            "it if the trial was missed, or list the file's labels in order with --actions."
        )
        sheet.refuse(actions < 0, column, advice)
        if len(schemes) > 1 and len(sheet):
            raise InputError(
                f"{sheet.where(0)} onwards: {column} holds only "
                f"{', '.join(sorted(sheet.text(column).used()))}, which could count from 0 or "
                f"from 1. Pass --actions {listed[0]} or --actions {listed[1]}."
            )
        if len(sheet) and schemes[0] != tuple(map(str, range(len(places)))):
            notes.say(sheet.name, f"{column} {listed[0]} are actions 0 to {len(places) - 1}.")
        decoded.append(actions)
    return decoded
