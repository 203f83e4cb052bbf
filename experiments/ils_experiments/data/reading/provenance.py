"""The task and its settings, as `ils export` records them in every row."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ils_experiments.data.reading.sheets import Sheet
from ils_gym import task_ids


def _refuse_other_tasks(sheet: Sheet, task: str | None) -> None:
    if task and "task" in sheet.columns:
        others = set(task_ids()) - {task}
        advice = f"That is not {task}. Take one task's people with `ils export --task`."
        sheet.refuse(sheet.text("task").map(others.__contains__), "task", advice)


def recorded_settings(sheets: Sequence[Sheet], task: str | None) -> dict[str, Any]:
    for sheet in sheets:
        _refuse_other_tasks(sheet, task)
    first = None
    for sheet in (sheet for sheet in sheets if "task_settings" in sheet.columns):
        cells = sheet.text("task_settings")
        found = {cell: own for cell in cells.used() if (own := _object(cell)) is not None}
        first = next(iter(found.values()), None) if first is None else first
        differing = {cell for cell, own in found.items() if own != first}
        advice = (
            f"Others played with {json.dumps(first)}. Analyse them apart, or delete this column."
        )
        sheet.refuse(cells.map(differing.__contains__), "task_settings", advice)
    return first or {}


def _object(cell: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(cell), dict):
            return value
    return None
