"""Wins and losses, from whichever of win, loss, net and reward a file has."""

from collections.abc import Mapping

import numpy as np

from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import id_codes, missing
from ils_experiments.data.reading.sheets import Sheet
from ils_gym import InputError, Task


def _wins(sheet: Sheet, column: str) -> np.ndarray:
    wins = sheet.numbers(column)
    advice = f'A win cannot be negative. If this is the net outcome, pass --column net="{column}".'
    sheet.refuse(wins < 0, column, advice)
    return wins


def _losses(sheet: Sheet, roles: Mapping[str, str], notes: Notes) -> np.ndarray:
    column = roles["loss"]
    losses = sheet.numbers(column, blanks=True)
    if (blank := np.isnan(losses)).any():
        unwritten = sheet.text(column).map({"", "-", "–"}.__contains__)
        sheet.refuse(blank & ((losses == 0).any() | ~unwritten), column, "Give a number.")
        notes.say(sheet.name, f"{column} is never 0, so an empty cell is no loss.")
        losses = np.where(blank, 0, losses)
    negative, positive = losses < 0, losses > 0
    if negative.any() and positive.any():
        # Merged studies may differ in sign, but one person's losses should not.
        ids = id_codes(sheet, roles)
        rarer, usual = sorted([negative, positive], key=np.count_nonzero)
        advice = "This person's other losses have the opposite sign. Give all losses one sign."
        sheet.refuse(rarer & np.isin(ids, ids[usual]), column, advice)
    return np.asarray(np.abs(losses))


def find_outcomes(
    sheet: Sheet,
    roles: Mapping[str, str],
    task: Task,
    derived: Mapping[str, np.ndarray],
    notes: Notes,
) -> dict[str, np.ndarray]:
    """`win` and `loss`, or else `net`."""
    found = dict(derived)
    if "loss" in roles:
        found["loss"] = _losses(sheet, roles, notes)
    reward_is_win = "loss" in found or "net" in roles
    win = roles.get("win") or (roles.get("reward") if reward_is_win else None)
    if win and "win" not in found:
        found["win"] = _wins(sheet, win)
    if len(found) == 2:
        return found

    only_wins = task.max_total is not None
    if column := roles.get("net") or (None if found else roles.get("reward")):
        net = sheet.numbers(column)
        if found:
            other = found["win"] - net if "win" in found else net + found["loss"]
            advice = (
                f'It does not fit the wins or losses. To use it alone: --column net="{column}".'
            )
            sheet.refuse(other < 0, column, advice)
            return {"win": other, "loss": other.copy()} | found
        if (net < 0).any() or ("net" in roles and not only_wins):
            notes.say(sheet.name, f"{column} is the net outcome, with no separate win and loss.")
            return {"net": net}
        win, found["win"] = column, net
    if "win" in found and only_wins:
        return found | {"loss": np.zeros(len(sheet))}
    if "win" in found:
        raise InputError(
            f"{missing(sheet, 'loss column', 'loss')} If {win!r} is the net outcome, "
            f'pass --column net="{win}".'
        )
    absent = ["win"] if found else ["win", "loss"]
    raise missing(sheet, f"{' or '.join(absent)} column", *absent)
