"""Parameters calibrated to the landslide study's two published means.

calibrated.csv is a copy of the generalisation.csv that `ils replicate landslide` writes.
"""

import csv
from pathlib import Path

from ils_agents.catalogue import MODELS
from ils_gym import condition_of

FILE = Path(__file__).with_suffix(".csv")
JOINT = "low+high"


def _row(task_id: str, model_name: str) -> dict[str, str]:
    """The set calibrated on this task's condition alone, or else on low and high jointly."""
    with FILE.open(encoding="utf-8", newline="") as file:
        rows = {r["calibrated_on"]: r for r in csv.DictReader(file) if r["model"] == model_name}
    condition = condition_of(task_id)
    if JOINT not in rows or condition is None:
        return {}
    return rows.get(condition, rows[JOINT])


def parameters_for(task_id: str, model_name: str) -> dict[str, float]:
    """Empty for other tasks, and for models that were not calibrated."""
    row = _row(task_id, model_name)
    return {name: float(row[name]) for name in MODELS[model_name].parameters} if row else {}


def origin_of(task_id: str, model_name: str) -> str:
    conditions = _row(task_id, model_name)["calibrated_on"].replace("+", " and ")
    return f"calibrated to the human mean in {conditions}"
