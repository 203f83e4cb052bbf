"""The landslide task's choices, and the outcomes that follow from its web tool's columns."""

from collections.abc import Mapping

import numpy as np

from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.text import Text
from ils_gym.landslide import Landslide

ROLES = ("investment", "income", "damage", "injury_loss", "fatality_loss")
_ROUNDING = 1e-9


def _amounts(sheet: Sheet, column: str) -> np.ndarray:
    amounts = sheet.numbers(column)
    sheet.refuse(amounts < 0, column, "It cannot be negative.")
    return amounts


def _shares(sheet: Sheet, column: str, advice: str) -> np.ndarray:
    shares = _amounts(sheet, column)
    sheet.refuse(shares > 1, column, advice)
    return shares


def choices(sheet: Sheet, roles: Mapping[str, str], task: Landslide) -> dict[str, np.ndarray]:
    """The action, with the amounts if there are any. Nothing if the file holds labels of bins."""
    if "investment" in roles and "income" in roles:
        investment, income = (_amounts(sheet, roles[role]) for role in ("investment", "income"))
        if isinstance(cells := sheet.columns[roles["investment"]], Text):
            advice = "Give an amount, or for shares of income, pass --column action=NAME."
            sheet.refuse(cells.map(lambda cell: "%" in cell), roles["investment"], advice)
        above = investment > income * (1 + _ROUNDING)
        if above.any():
            advice = f"That is above the income of {income[above.argmax()]:g}. Correct one of them."
            sheet.refuse(above, roles["investment"], advice)
        investment = np.minimum(investment, income)
        share = np.divide(investment, income, out=np.zeros(len(sheet)), where=income > 0)
        return {"action": task.bin_of(share), "income": income, "investment": investment}
    values = sheet.parse(roles["action"])
    if task.continuous or (np.isfinite(values) & (values != np.floor(values))).any():
        advice = "Give shares of income from 0 to 1, whole bins, or an investment and an income."
        return {"action": task.bin_of(_shares(sheet, roles["action"], advice))}
    return {}


def outcomes(
    sheet: Sheet,
    roles: Mapping[str, str],
    task: Landslide,
    amounts: Mapping[str, np.ndarray],
    notes: Notes,
) -> dict[str, np.ndarray]:
    """The win and the loss, where the file lacks them and they can be worked out."""
    found = {}
    if "loss" not in roles and {"damage", "injury", "fatality"} <= roles.keys():
        kept = np.ones(len(sheet))
        for harm in ("injury", "fatality"):
            share = getattr(task, f"{harm}_loss")
            if column := roles.get(f"{harm}_loss"):
                share = _shares(sheet, column, "Give a share of income from 0 to 1.")
            kept *= 1 - share * sheet.flags(roles[harm])
        found["loss"] = _amounts(sheet, roles["damage"]) + amounts["income"] * (1 - kept)
        notes.say(sheet.name, "loss is the damage plus the income lost to injury and fatality.")
    if "win" not in roles and ("loss" in roles or found):
        found["win"] = amounts["income"] - amounts["investment"]
        notes.say(sheet.name, "win is the income less the investment.")
    return found
