"""Wins and losses, from whichever of win, loss, net and reward a file has."""

from collections.abc import Mapping

import numpy as np

from ils_experiments.data.reading.doubts import spare_amounts
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import missing
from ils_experiments.data.reading.sheets import Sheet
from ils_gym import InputError, Task


def _wins(sheet: Sheet, column: str, loss: np.ndarray) -> np.ndarray:
    wins = sheet.numbers(column)
    advice = "A win cannot be negative. Correct it, or empty the choice if the trial was missed."
    # Taking it for the net must not cost the losses.
    if not loss.any():
        advice += f' If this is the net outcome, pass --column net="{column}".'
    elif (wins + loss >= 0).all() and "loss" in sheet.roles:
        advice += f' If this is the net outcome, pass --column net="{column}"'
        advice += f' --column loss="{sheet.roles["loss"]}".'
    sheet.refuse(wins < 0, column, advice)
    return wins


def _losses(sheet: Sheet, notes: Notes) -> np.ndarray:
    column = sheet.roles["loss"]
    losses = sheet.numbers(column, blanks=True)
    if (blank := np.isnan(losses)).any():
        writes_zero = np.isin(sheet.file, sheet.file[losses == 0])
        unwritten = sheet.matches(column, "|-|–")
        sheet.refuse(blank & (writes_zero | ~unwritten), column, "Give a number.")
        notes.say(sheet.name, f"{column} is never 0, so an empty cell is no loss.")
        losses = np.where(blank, 0, losses)
    negative, positive = losses < 0, losses > 0
    if negative.any() and positive.any():
        # Merged studies may differ in sign, but one person's losses should not.
        ids = sheet.groups(sheet.roles.get("participant"), sheet.file)
        rarer, usual = sorted([negative, positive], key=np.count_nonzero)
        advice = "This person's other losses have the opposite sign. Give all losses one sign, "
        advice += "or empty the choice if this marks a missed trial."
        sheet.refuse(rarer & np.isin(ids, ids[usual]), column, advice)
    return np.asarray(np.abs(losses))


def _no_losses(sheet: Sheet, win: str, task: Task | None) -> np.ndarray:
    """For wins alone: zeros, unless the task or another column says that people lost."""
    error = missing(sheet, "loss column", "loss")
    for column, values in spare_amounts(sheet).items():
        if np.nanmax(values) <= 0 and (task is None or task.can_lose):
            raise InputError(
                f'{error} It may be {column!r}: pass --column loss="{column}". Only if nobody '
                f'ever lost anything, pass --column net="{win}".'
            )
    if task and task.can_lose:
        raise InputError(f'{error} Only if nobody ever lost anything, pass --column net="{win}".')
    return np.zeros(len(sheet))


def find_outcomes(
    sheet: Sheet, task: Task | None, derived: Mapping[str, np.ndarray], notes: Notes
) -> dict[str, np.ndarray]:
    """`win` and `loss`, or else `net`."""
    found, roles = dict(derived), sheet.roles
    if "loss" in roles:
        found["loss"] = _losses(sheet, notes)
    reward_is_win = "loss" in found or "net" in roles
    win = roles.get("win") or (roles.get("reward") if reward_is_win else None)
    if win and "win" not in found:
        found["win"] = _wins(sheet, win, found.get("loss", np.zeros(1)))
    if len(found) == 2:
        return found

    if column := roles.get("net") or (None if found else roles.get("reward")):
        net = sheet.numbers(column)
        if found:
            other = found["win"] - net if "win" in found else net + found["loss"]
            advice = "It does not fit the wins or losses. Correct one of them, or if this is each "
            advice += f'trial\'s net outcome, pass --column net="{column}" to use it alone.'
            sheet.refuse(other < -1e-9 * np.abs(net), column, advice)
            return dict.fromkeys(["win", "loss"], np.maximum(other, 0)) | found
        if (net < 0).any() or ("net" in roles and (task is None or task.can_lose)):
            notes.say(sheet.name, f"{column} is the net outcome, with no separate win and loss.")
            return {"net": net}
        win, found["win"] = column, net
    if win and "win" in found:
        return found | {"loss": _no_losses(sheet, win, task)}
    absent = ["win"] if found else ["win", "loss"]
    raise missing(sheet, f"{' or '.join(absent)} column", *absent)
