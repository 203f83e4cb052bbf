"""One sheet's trials, with a meaning for each column."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ils_experiments.data.notation import flag, is_blank
from ils_experiments.data.reading import doubts, investments, names
from ils_experiments.data.reading.actions import listed_labels
from ils_experiments.data.reading.outcomes import find_outcomes
from ils_experiments.data.reading.request import EXTRAS, Request, setup_of_rows
from ils_experiments.data.reading.roles import ON_REQUEST, find_column, find_roles, missing
from ils_experiments.data.reading.rows import trial_rows
from ils_experiments.data.reading.sheets import Sheet, first_rows
from ils_experiments.data.reading.tables import UNNAMED
from ils_gym import InputError

SPARE = "spare "  # starts the name of a column with no role, among a part's trials
_LABELS = ("participant", "sample", "session", "condition", "group", "block", "game", "finished")
_LAST_TRIAL = 10**9
_NEVER_CARRIED = re.compile(
    r"task(settings)?|actionlabels|trial(type|index)|completioncode|(payoff|reward)\d+"
)
_SITTING = re.compile(
    r"(pre|post|re)?[\W_]?(test)?|baseline|follow.?up|(ses|session|visit|wave|day|time|t)[\W_]?\d+",
    re.I,
)
_TASK_MACHINERY = re.compile(
    r"^deck(?!.?order)|(^|\.)this[a-z]+$|\.(ran|order|started|stopped)$", re.I
)


class Part(NamedTuple):
    trials: Sheet  # whose each is and where it belongs, under the names of roles
    answers: Sheet  # the answered trials, as the file has them
    values: dict[str, Any]  # of those


def with_made_columns(sheet: Sheet, request: Request) -> Sheet:
    """Adds the columns `file` and `folder`, or one of several joined, if given a role."""
    asked = {name.casefold() for text in request.chosen.values() for name in text.split(",")}
    made = sheet.names_of_files
    wanted = [name for name in made if name in asked and not find_column(sheet, name)]
    sheet = sheet.assign({name: sheet.by_file(made[name]) for name in wanted})
    game = request.chosen.get("game", "")
    columns = [find_column(sheet, name.strip()) for name in game.split(",")]
    if len(columns) > 1 and all(columns) and game not in sheet:  # a game for each pairing
        joined = sheet.cells[columns[0]].array
        for column in columns[1:]:
            joined = joined + "/" + sheet.cells[column].array
        sheet = sheet.assign({game: pd.Series(joined).replace("^/.*|.*/$", "", regex=True).array})
    return sheet


def _roles(sheet: Sheet, request: Request) -> dict[str, str]:
    wanted = [role for role in request.roles if role not in ON_REQUEST]
    chosen = {role: name for role, name in request.chosen.items() if role != "as_is"}
    roles = find_roles(sheet, chosen, wanted)
    if not roles.keys() & {*names.CHOICES} and (arm := find_column(sheet, "arm")):
        roles["action"] = arm  # beside a choice, it is the arm of a study
    if chosen.get("block") == "" and (block := find_roles(sheet, {}, ["block"]).get("block")):
        roles["block"] = block  # it still puts the trials in order
    for column in sheet.columns:
        if match := re.fullmatch(r"(?:payoff|reward)([1-9]\d*)", names.key(column)):
            roles.setdefault(f"payoff_{match[1]}", column)
        is_kind = "forced" not in chosen and re.search("type|kind|mode", names.key(column))
        if is_kind and {text.casefold() for text in sheet.texts(column)} >= {"forced", "free"}:
            roles.setdefault("forced", column)
    for cue in request.cues:
        if not (column := find_column(sheet, cue) or ""):
            raise InputError(f"{sheet.name} has no column {cue!r}. It has {sheet.columns[:40]}.")
        roles[f"cue {cue}"] = column
    return roles


def _choice_column(sheet: Sheet, request: Request) -> str:
    absent = [role for role in ("investment", "income") if role not in sheet.roles]
    if request.invests and not absent:
        return sheet.roles["investment"]
    if "investment" in request.need or ("action" not in sheet.roles and request.invests):
        raise missing(sheet, f"{' or '.join(absent)} column", *absent)
    if "action" not in sheet.roles:
        raise missing(sheet, "column of choices", "action")
    return sheet.roles["action"]


def _ids_of_files(sheet: Sheet) -> list[str]:
    """With the folder in front, unless that has a role of its own."""
    stems = [label.rpartition("/")[2] for label in sheet.labels]
    if "folder" in sheet.columns_for("sample", "session", "game", "block"):
        return stems
    folders = set(sheet.names_of_files["folder"])
    if len(set(stems)) < len(stems) and len(folders) > 1 and all(map(_SITTING.fullmatch, folders)):
        raise InputError(
            f"The folders {' and '.join(sorted(folders))} hold files with the same names. If these "
            'are the same people, pass --column session="folder", and if not, --column '
            'sample="folder".'
        )
    return sheet.labels


def _ids(sheet: Sheet, request: Request) -> Any:
    column, guessed = sheet.roles.get("participant"), "participant" not in request.chosen
    advice = "Pass --column participant=NAME, or --column participant= if it is all one person."
    if column is None:
        sizes = np.bincount(sheet.file, minlength=1)
        one_game = not sheet.columns_for("trial", "game", "session")
        if guessed and one_game and request.task and sizes.max() >= 2 * request.task.horizon:
            name = sheet.files[sizes.argmax()]
            raise InputError(f"{name} has no ids, and trials for several people. {advice}")
        return sheet.by_file(_ids_of_files(sheet))
    sheet.refuse(~sheet.typed(column), column, "Give every trial a participant's id.")
    if guessed and names.key(column) == "id":
        ids = first_rows(sheet.groups(column, sheet.file))
        if len(ids) == len(sheet) > 2 * len(sheet.files):
            raise InputError(f"{sheet.name}: {column!r} differs on every row. {advice}")
    return sheet.cells[column].array


def _labels(sheet: Sheet, request: Request) -> dict[str, Any]:
    roles = sheet.roles
    labels = {role: sheet.cells[roles[role]].array for role in _LABELS if role in roles}
    labels["participant"] = _ids(sheet, request)
    if "condition" in roles and request.invests:
        labels["condition"] = sheet.recode(roles["condition"], lambda x: names.condition(x) or x)
    if "finished" in roles:
        sheet.flags(roles["finished"], True, "Or pass --column finished= to ignore this column.")
    taken = {column for role, column in roles.items() if role not in ("sample", "game")}
    for column in sheet.columns:
        role, plain = names.usual_role(column)[0], names.key(column)
        has_role = role in request.roles and role not in ("participant", "trial", "block", "game")
        if plain in map(names.key, request.roles) and plain not in ("game", "group", "sample"):
            continue
        if column in taken or has_role or column.startswith(UNNAMED):
            continue
        if not _NEVER_CARRIED.fullmatch(plain) and not _TASK_MACHINERY.search(column):
            labels[SPARE + column] = sheet.cells[column].array
    return labels


def _whole_numbers(sheet: Sheet, role: str, advice: str, blanks: bool = False) -> np.ndarray:
    """With -1 where there is none."""
    if role not in sheet.roles:
        return np.full(len(sheet), -1, np.int32)
    numbers = sheet.parse(sheet.roles[role])
    whole = (numbers >= 0) & (numbers <= _LAST_TRIAL) & (numbers == np.floor(numbers))
    sheet.refuse(~whole & ~(np.isnan(numbers) & blanks), sheet.roles[role], advice)
    return np.where(whole, numbers, -1).astype(np.int32)


def _forced(answers: Sheet, column: str) -> np.ndarray:
    words = {"forced": 1.0, "instructed": 1.0, "free": 0.0}
    forced = answers.map(column, lambda cell: words.get(cell.casefold(), flag(cell)), float)
    unwritten = ~answers.typed(column) & ~np.isin(answers.file, answers.file[forced == 0])
    advice = "Give true or false, 1 or 0, or forced or free."
    answers.refuse(~np.isfinite(forced) & ~unwritten, column, advice)
    return np.asarray(forced == 1)


def _cue(answers: Sheet, column: str) -> Any:
    """Numbers, or else labels, which are numbered once all files are in."""
    answers.refuse(~answers.filled(column), column, "Give the cue of every trial.")
    if np.isfinite(answers.parse(column)).mean() > 0.5:
        return answers.numbers(column)
    return answers.recode(column, str.casefold)


def _outcomes(answers: Sheet, amounts: Mapping[str, Any], request: Request) -> dict[str, Any]:
    """The net, with the win and the loss if they are known."""
    doubts.check_amounts(answers, request)
    derived = {}
    if "investment" in amounts and "net" not in request.chosen:
        derived = investments.outcomes(answers, request.task, amounts, request.notes)
    found = find_outcomes(answers, request.task, derived, request.notes)
    return found if "net" in found else found | {"net": found["win"] - found["loss"]}


def _values(answers: Sheet, request: Request) -> dict[str, Any]:
    values, roles, notes = {}, answers.roles, request.notes
    if request.invests:
        values = investments.choices(answers, request.task, "investment" in request.chosen)
    has_outcomes = answers.columns_for(*names.OUTCOMES)
    if request.everything and "investment" in values and not has_outcomes:
        notes.say(answers.name, "no losses, so it can be calibrated to but not fitted.")
    elif has_outcomes or "outcome" in request.need:
        try:
            values |= _outcomes(answers, values, request)
        except InputError as error:
            request.do_without_outcomes(error)
    if "game" in roles:
        answers.refuse(~answers.filled(roles["game"]), roles["game"], "Give every trial's game.")
    if "forced" in roles:
        values["forced"] = _forced(answers, roles["forced"])
    for role, column in roles.items():
        if role in request.task_cues:  # empty for people whose task has no such cue
            values[role] = answers.numbers(column, blanks=True)
        elif role.startswith("payoff_"):
            with suppress(InputError):
                values[role] = answers.numbers(column, blanks=True)
    values |= {cue: _cue(answers, roles[f"cue {cue}"]) for cue in request.cues}
    for role, kind in (request.info | EXTRAS).items():
        seen = request.task is not None and role in request.task.features
        wanted = request.everything or seen or kind is not float or role == "response_time"
        if wanted and role in roles and role not in (*values, *names.OUTCOMES):
            try:
                found = (answers.flags if kind is bool else answers.numbers)(roles[role], True)
                is_whole = kind is int and (found % 1 == 0).all()
                values[role] = found.astype(int) if is_whole else found
            except InputError as error:
                notes.closing.append(f"Left out {role}. {error}")
    return values


def understand(sheet: Sheet, request: Request) -> Part:
    roles = sheet.roles = _roles(sheet, request)
    doubts.check_choices(sheet, request)
    choice = _choice_column(sheet, request)
    shown = {"participant": "the name of the file or sheet", "trial": "the order of the rows"}
    shown |= {role: repr(column) for role, column in roles.items()}
    described = [
        role if roles.get(role) == role else f"{role} from {shown[role]}"
        for role in request.roles
        if role in shown
    ]
    request.notes.say(sheet.files, f"{', '.join(described)}.")
    sheet = trial_rows(sheet, choice, request.notes)
    blank_is_choice = any(map(is_blank, listed_labels(request) or ()))
    answered = sheet.filled(choice, *sheet.columns_for(*names.OUTCOMES if blank_is_choice else ()))
    advice = "Give the trial's number, or pass --column trial= to go by the order of the rows."
    columns = _labels(sheet, request) | {
        "setup": setup_of_rows(sheet, request),
        "trial": _whole_numbers(sheet, "trial", advice),
        "game_trial": _whole_numbers(sheet, "game_trial", "Give a count from 1."),
        "n_missed": _whole_numbers(sheet, "n_missed", "Give a count.", blanks=True),
        "answered": answered,
    }
    answers = sheet.take(answered)
    values = _values(answers, request) if len(answers) else {}
    return Part(sheet.with_cells(columns), answers, values)
