"""Whether the columns make sense as what they were taken for. Each error says how to settle it.

Labs use many payoff tables, so no amount is doubted for being unfamiliar.
"""

import re

import numpy as np
import pandas as pd

from ils_experiments.data.notation import UNSAVED
from ils_experiments.data.reading import names
from ils_experiments.data.reading.request import Request
from ils_experiments.data.reading.sheets import Sheet
from ils_gym import InputError

_AMOUNT = re.compile("amount|points|money|value|earn")
_MONEY = "(money|points|rewards?|score|earnings|net|amount|outcome|payoff|wins?|gains?|won)?"
_TOTAL = re.compile(
    f"(current|running|new)?{_MONEY}(total|cum(ulative)?|balance|bank|score|cash){_MONEY}|netmoney"
)
_CODES = [99, *(int(digit * length) for digit in "789" for length in range(3, 9))]
_LEAD, _THOUSANDS = re.compile(r"-?\d{1,3}"), re.compile(r"\d{3}(\.\d+)?")
_OFFERED = re.compile("presented|offered|shown")
_STIMULUS = re.compile(r"cue(type|id)?|stim(ulus|uli)?(id|type|pair)?|pair|state|context|condition")
_ENOUGH = 20  # trials, to judge a column by its values alone


def _outcomes(sheet: Sheet) -> dict[str, str]:
    """The columns that give the outcomes. Beside a win and a loss, a net is only a check."""
    roles = sheet.roles
    unused = ["net"] if "loss" in roles and roles.keys() & {"win", "reward"} else []
    return {role: roles[role] for role in names.OUTCOMES if role in roles and role not in unused}


def _as_is(column: str) -> str:
    return f'--column as_is="{column}"'


def _is_numeric(sheet: Sheet, column: str) -> bool:
    """Whether the column holds numbers that vary. Its top rules most columns out."""
    if np.isinf(sheet.take(np.arange(min(len(sheet), 50))).parse(column)).any():
        return False
    values = sheet.parse(column)
    return not np.isinf(values).any() and len(pd.unique(values)) > 1


def spare_amounts(sheet: Sheet) -> dict[str, np.ndarray]:
    """The columns with no role that could hold each trial's amounts."""
    spare = [c for c in sheet.columns if c not in sheet.roles.values() and not _is_balance(c)]
    numbers = {column: sheet.parse(column) for column in spare if _is_numeric(sheet, column)}
    return {c: x for c, x in numbers.items() if not _is_flag(x) and not _climbs(np.diff(x))}


def _is_balance(column: str) -> bool:
    return _TOTAL.fullmatch(names.key(column)) is not None


def _is_flag(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > 0 and bool(0 < np.ptp(known) <= 2 and np.isin(known, (-1, 0, 1)).all())


def _climbs(steps: np.ndarray) -> bool:
    return bool((steps > 0).sum() >= max(4, 9 * (steps < 0).sum()))


def check_choices(sheet: Sheet, request: Request) -> None:
    """Formulas with no value, and options that people were offered and did not choose."""
    advice = "That is a formula with no saved value. Open the workbook in Excel, and save it."
    for column in [] if sheet.separator else sheet.roles.values():
        sheet.refuse(sheet.matches(column, UNSAVED), column, advice)
    for column in sheet.columns:
        if column == sheet.roles.get("action") or names.usual_role(column)[0] == "action":
            answers = {text.casefold() for text in sheet.texts(column)}
            too_many = request.task is not None and len(request.task.action_labels) > 2
            from_offers = _OFFERED.search(names.key(sheet.roles.get("action", "")))
            is_offer = {"play", "pass"} <= answers or {"accept", "reject"} <= answers
            if is_offer and (too_many or from_offers):
                raise InputError(
                    f"{sheet.name}: {column!r} says play or pass, so options were offered, not "
                    "chosen. Read it without --task, with that column as the action, and the "
                    "column of offers as --column game=NAME."
                )


def _refuse_split(sheet: Sheet, column: str) -> None:
    """An unquoted 1,250 pushes a number into a later column that otherwise holds none."""
    later = sheet.columns[sheet.columns.index(column) + 1 :]
    for filled_in in {*later[:1], *later[-1:]} - set(sheet.roles.values()):
        numbers = np.isfinite(sheet.parse(filled_in))
        if 0 < numbers.mean() < 0.5:
            spilled = sheet.map(later[0], _THOUSANDS.fullmatch) & sheet.map(column, _LEAD.fullmatch)
            alone = ~np.isin(sheet.codes(column), sheet.codes(column)[~numbers])
            if (spilled & alone)[numbers].all():
                row = sheet.cells.iloc[numbers.argmax()]
                whole = f"{row[column]},{row[later[0]]}"
                advice = (
                    f"It looks like {whole}, split at its comma into {later[0]}. Write it as "
                    f"{whole.replace(',', '')}. If the row is right, pass {_as_is(column)}."
                )
                sheet.refuse(numbers, column, advice)


def _refuse_codes(sheet: Sheet, column: str, values: np.ndarray) -> None:
    """Such as -999, where it is far from the other amounts, or is the only one not round."""
    coded = np.isin(np.abs(values), _CODES)
    if coded.any() and len(others := values[~coded & np.isfinite(values)]):
        low, high = others.min(), others.max()
        far = (values < low - (high - low)) | (values > 2 * high - low) | (values < 0) & (low >= 0)
        advice = (
            'That may be a code for "missing". Write the amount, or empty the row\'s choice if the '
            f"trial was missed. If it is an amount, pass {_as_is(column)}."
        )
        sheet.refuse(coded & (far | (others % 5 == 0).all()), column, advice)


def _refuse_flag(sheet: Sheet, role: str, request: Request) -> None:
    """A column that says whether someone won, or never changes, where amounts are due."""
    column = sheet.roles[role]
    values = sheet.parse(column)
    is_flag = _is_flag(values)
    if not is_flag and (role == "loss" or sheet.codes(column).any()):
        return
    start = f"{sheet.where(0)} onwards: {column} holds only {', '.join(sheet.texts(column)[:3])}"
    end = f"If those are the amounts, pass {_as_is(column)}."
    for rival, amounts in spare_amounts(sheet).items():
        if names.usual_role(rival)[0] in names.OUTCOMES or _AMOUNT.search(names.key(rival)):
            use = "net" if role != "loss" and (amounts < 0).any() else role
            use = "win" if use == "reward" and "loss" in sheet.roles else use
            raise InputError(f'{start}. To use {rival!r}, pass --column {use}="{rival}". {end}')
    judged = role != "loss" or len(sheet) >= _ENOUGH
    if is_flag and judged and request.task and not request.task.binary_wins:
        raise InputError(f"{start}, like a flag. Name the amounts with --column {role}=NAME. {end}")


def check_amounts(sheet: Sheet, request: Request) -> None:
    """What shows in the answered trials, in any order."""
    for role, column in _outcomes(sheet).items():
        if not request.confirms(column):
            if sheet.separator == ",":
                _refuse_split(sheet, column)
            _refuse_codes(sheet, column, sheet.parse(column))
        if not request.confirms(column, role) and role != "damage":
            _refuse_flag(sheet, role, request)


def _is_total(values: np.ndarray, follows: np.ndarray, request: Request) -> bool:
    """Whether values climb, or move in steps that are small beside the way that they go."""
    task, steps = request.task, np.diff(values)[follows[1:]]
    if _climbs(steps) or (values.max() <= 0 and _climbs(-steps)):
        from_nothing = abs(values[0]) <= 3 * np.abs(steps).max()
        return bool(from_nothing or not (task and task.always_pays))
    if task and not task.can_lose:
        return False
    levels, runs = len(np.unique(values)), np.cumsum(~follows) - 1
    spread = values - (np.bincount(runs, values) / np.bincount(runs))[runs]
    wanders = levels >= 8 and len(steps) > 10 and np.mean(steps**2) < np.mean(spread**2) / 2
    # With no task, amounts may drift as well, but not by the same few steps.
    return bool(wanders and (task or len(np.unique(steps.round(9))) <= levels / 2))


def _refuse_disagreement(
    sheet: Sheet, column: str, net: np.ndarray, win: np.ndarray, follows: np.ndarray
) -> None:
    """A net or a total that the outcomes do not add up to. A total may come before the trial."""
    values = sheet.parse(column)
    steps = np.where(follows, np.diff(values, prepend=0), np.nan)
    digits = max(len(text.partition(".")[2]) for text in sheet.texts(column)[:100])
    slack = min(2 * 10.0**-digits, np.median(np.abs(net)) / 10) + 1e-9 * np.nanmax(abs(values))
    as_net, as_total = np.abs(values - net) > slack, np.abs(steps - net) > slack
    totals = [np.abs(steps - own) > slack for own in (net, np.roll(net, 1), win)]
    counted = np.isfinite(steps)
    adds_up = counted.any() and any(wrong[counted].mean() <= 0.1 for wrong in totals)
    if adds_up or not as_net.any():
        return
    ignore = f"To ignore this column, pass {_as_is(column)}."
    if names.usual_role(column)[0] == "net" or ("net" in column and as_net.mean() < 0.8):
        advice = (
            f"The other columns give a net of {net[as_net.argmax()]:g}. Correct them, or if "
            f'this is each trial\'s net outcome, pass --column net="{column}". {ignore}'
        )
        sheet.refuse(as_net, column, advice)
    elif (counted & ~as_total & (net != 0)).sum() >= max(2, counted.sum() / 5):
        row = as_total.argmax()
        advice = (
            f"It moved by {steps[row]:g}, and the outcome was read as {net[row]:g}. Name each "
            f"trial's amounts with --column win=NAME --column loss=NAME. {ignore}"
        )
        sheet.refuse(as_total, column, advice)


def check_sequence(
    sheet: Sheet, values: pd.DataFrame, follows: np.ndarray, request: Request
) -> None:
    """What shows in the order of trials. `follows` is where a row goes on from the one above."""
    used = _outcomes(sheet)
    net = values["net"].to_numpy()
    if values["action"].nunique() > 1 and not np.ptp(net) and used:
        column = next(iter(used.values()))
        problem = f"{sheet.name}: {column} gives {net[0]:g} on every trial, whatever was chosen."
        if len(used) == 1 and len(net) >= (5 if abs(net[0]) > 1 else _ENOUGH):
            raise InputError(f"{problem} The file needs a column of each trial's outcome.")
        if len(net) >= _ENOUGH and abs(net[0]) > 1 and not request.confirms(column):
            raise InputError(f"{problem} If that is what people got, pass {_as_is(column)}.")
    for role, column in used.items():
        amounts = np.nan_to_num(sheet.parse(column))
        if request.confirms(column, role) or not follows.any():
            continue
        if "income" in values and role != "loss":  # an investor may well keep more each round
            is_total = role == "net" and (amounts > 1.01 * values["income"]).mean() > 0.5
        else:
            is_total = _is_total(amounts, follows, request)
        if is_total:
            own = names.usual_role(column)[0] == role != "net"
            confirm = f'--column {role}="{column}"' if own else _as_is(column)
            raise InputError(
                f"{sheet.where(0)} onwards: {column} looks like a running total. Give each trial's "
                f"own amount. Only if it holds that already, pass {confirm}."
            )
    for column in sheet.columns:
        is_check = names.usual_role(column)[0] == "net" or _is_balance(column)
        is_spare = column not in used.values() and not request.confirms(column)
        if is_check and is_spare and _is_numeric(sheet, column):
            _refuse_disagreement(sheet, column, net, np.asarray(values.get("win", net)), follows)


def check_stimuli(sheet: Sheet, follows: np.ndarray, request: Request) -> None:
    """A cue or stimulus that changes from trial to trial must not be dropped unasked."""
    for column in sheet.columns:
        name = names.key(column)
        is_stimulus = _STIMULUS.fullmatch(name) or _OFFERED.search(name)
        if not is_stimulus or request.cues or request.confirms(column):
            continue
        if (request.tasks and name != "cue") or column == sheet.roles.get("game"):
            continue
        same_game = np.diff(sheet.codes(sheet.roles.get("game"))) == 0
        changes = (np.diff(sheet.codes(column)) != 0) & follows[1:] & same_game
        if changes.sum() > len(sheet) / 10 and len(sheet.texts(column)) <= len(sheet) / 2:
            game = ",".join([*sheet.columns_for("game"), column])
            raise InputError(
                f"{sheet.name}: {column!r} changes from trial to trial. If people learn about each "
                f'apart, pass --column game="{game}". To show it to models: --cue "{column}". To '
                f"ignore it: {_as_is(column)}."
            )
