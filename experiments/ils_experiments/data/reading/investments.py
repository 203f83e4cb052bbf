"""Choices that are shares of an income, and the outcomes that follow from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.sheets import Sheet
from ils_gym import InputError

_ROUNDING = 1e-9


def _amounts(sheet: Sheet, column: str) -> np.ndarray:
    amounts = sheet.numbers(column)
    sheet.refuse(amounts < 0, column, "It cannot be negative.")
    return amounts


def _shares(sheet: Sheet, column: str, advice: str = "Give a share from 0 to 1.") -> np.ndarray:
    shares = _amounts(sheet, column)
    sheet.refuse(shares > 1, column, advice)
    return shares


def choices(sheet: Sheet, task: Any, named: bool) -> dict[str, Any]:
    """The action, with the amounts if there are any. Nothing if the file holds labels of bins."""
    roles = sheet.roles
    if "investment" not in roles or "income" not in roles:
        values = sheet.parse(roles["action"])
        if task.continuous or (np.isfinite(values) & (values != np.floor(values))).any():
            advice = (
                "Give shares of income from 0 to 1, whole bins, or an investment and an income."
            )
            return {"action": task.bin_of(_shares(sheet, roles["action"], advice))}
        return {}
    column = roles["investment"]
    investment, income = _amounts(sheet, column), _amounts(sheet, roles["income"])
    advice = "Give an amount, or for shares of income, pass --column action=NAME."
    sheet.refuse(sheet.matches(column, ".*%.*"), column, advice)
    above = investment > income * (1 + _ROUNDING)
    advice = f"That is above the income of {income[above.argmax()]:g}. Correct one of them."
    sheet.refuse(above, column, advice)
    tiny = investment.max() <= 1 and (investment % 1).any() and income.max() > 10
    if not named and ("%" in column or (tiny and "action" not in roles)):
        raise InputError(
            f"{sheet.where(0)} onwards: {column} looks like shares of income. Give amounts, or to "
            f'read it as it is, pass --column investment="{column}".'
        )
    amounts = {"income": income, "investment": np.minimum(investment, income)}
    if "share" in sheet and "task" in sheet:  # an export has the very choice
        share = amounts["share"] = _shares(sheet, "share")
    else:
        share = np.divide(amounts["investment"], income, out=0 * income, where=income > 0)
    return {"action": task.bin_of(share)} | amounts


def outcomes(
    sheet: Sheet, task: Any, amounts: Mapping[str, Any], notes: Notes
) -> dict[str, np.ndarray]:
    """The win and the loss, where the file lacks them and they can be worked out."""
    found, roles = {}, sheet.roles
    if "loss" not in roles and {"damage", *task.harms} <= roles.keys():
        kept = np.ones(len(sheet))
        for harm, share in task.harms.items():
            column = roles.get(f"{harm}_loss")
            kept *= 1 - (_shares(sheet, column) if column else share) * sheet.flags(roles[harm])
        found["loss"] = _amounts(sheet, roles["damage"]) + amounts["income"] * (1 - kept)
        harms = " and ".join(task.harms)
        notes.say(sheet.name, f"loss is the damage plus the income lost to {harms}.")
    if "win" not in roles and ("loss" in roles or found):
        found["win"] = amounts["income"] - amounts["investment"]
        notes.say(sheet.name, "win is the income less the investment.")
    return found
