"""One sheet's trials, with a meaning for each column."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from ils_experiments.data.published import CONDITION_TASKS, TASK_CONDITIONS
from ils_experiments.data.reading import investments, names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.outcomes import find_outcomes
from ils_experiments.data.reading.roles import find_roles, missing
from ils_experiments.data.reading.rows import trial_rows
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.text import Text
from ils_gym import InputError, Task, make_task
from ils_gym.landslide import Landslide

_LAST_TRIAL = 10**9
_ALWAYS = ("participant", "trial", "block", "action", "win", "loss", "net", "reward", "condition")


@dataclass
class Request:
    task: str | None  # None leaves it to the condition column
    settings: Mapping[str, Any]
    chosen: Mapping[str, str]
    need: Collection[str]
    everything: bool  # also the columns that no analysis needs

    @cached_property
    def rules(self) -> Task:
        # The conditions differ only in chances and property, which reading does not use.
        return make_task(self.task or CONDITION_TASKS["medium"], **self.settings)

    @cached_property
    def info(self) -> dict[str, bool]:
        """What the task reports on each trial, in order, and whether each is a flag."""
        env = gym.make(self.task or CONDITION_TASKS["medium"], **self.settings)
        env.reset(seed=0)
        info = env.step(env.action_space.sample())[-1]
        return {name: isinstance(value, bool) for name, value in info.items()}

    @cached_property
    def roles(self) -> list[str]:
        own = investments.ROLES if isinstance(self.rules, Landslide) else ()
        return [
            *dict.fromkeys([*_ALWAYS, *own, *self.info, "response_time", "finished", "n_missed"])
        ]


@dataclass
class Part:
    sheet: Sheet  # every trial, answered or missed
    roles: dict[str, str]
    answered: np.ndarray
    participant: Text
    condition: Text
    trial: np.ndarray
    answers: Sheet  # the answered trials
    values: dict[str, np.ndarray]  # of those


def _conditions(sheet: Sheet, column: str | None, request: Request) -> Text:
    labels = sheet.text(column) if column else Text.repeat("", len(sheet))
    own = TASK_CONDITIONS.get(request.task or "", "")
    if request.task and not own:
        return labels
    labels = labels.recode(lambda label: names.condition(label) or label or own)
    if column:
        names_task = labels.map(CONDITION_TASKS.__contains__)
        if own:
            advice = f"That is not the task {request.task}. Leave out --task to go by this column."
            sheet.refuse(names_task & labels.map(own.__ne__), column, advice)
        else:
            advice = f"Give one of {', '.join(CONDITION_TASKS)}, or name the task with --task."
            sheet.refuse(~names_task, column, advice)
    return labels


def _ids(sheet: Sheet, roles: Mapping[str, str], request: Request) -> Text:
    column, guessed = roles.get("participant"), "participant" not in request.chosen
    advice = "Pass --column participant=NAME, or --column participant= if it is all one person."
    if column is None:
        if guessed and "trial" not in roles and len(sheet) >= 2 * request.rules.horizon:
            raise InputError(f"{sheet.name} has no ids, and trials for several people. {advice}")
        return Text.repeat(sheet.label, len(sheet))
    sheet.refuse(~sheet.typed(column), column, "Give every trial a participant's id.")
    ids = sheet.text(column)
    if guessed and names.key(column) == "id" and len(ids.used()) == len(sheet) > 2:
        raise InputError(f"{sheet.name}: {column!r} differs on every row. {advice}")
    return ids


def _trial_numbers(sheet: Sheet, column: str) -> np.ndarray:
    numbers = sheet.parse(column)
    wrong = ~((numbers >= 0) & (numbers <= _LAST_TRIAL) & (numbers == np.floor(numbers)))
    advice = "Give the trial's number, or pass --column trial= to go by the order of the rows."
    sheet.refuse(wrong, column, advice)
    return numbers.astype(np.int64)


def person_codes(ids: Text, condition: Text, split: np.ndarray | bool) -> np.ndarray:
    """Numbers people as they appear. Where `split`, an id is one person in each condition."""
    keys = ids.codes.astype(np.int64) << 32 | condition.codes * split
    return np.asarray(pd.factorize(keys)[0], np.int64)


def place_in_group(groups: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows are in its group."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    places = np.empty(len(groups), int)
    places[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places


def _choice_column(sheet: Sheet, roles: Mapping[str, str], request: Request) -> str:
    if request.task is None and "condition" not in roles:
        raise InputError(
            f"{sheet.name} does not say which task was played. Pass --task, or for the landslide "
            f"task give a column of {', '.join(CONDITION_TASKS)} with --column condition=NAME."
        )
    absent = [role for role in ("investment", "income") if role not in roles]
    if not absent:
        return roles["investment"]
    if "investment" in request.need or ("action" not in roles and "income" in request.roles):
        raise missing(sheet, f"{' or '.join(absent)} column", *absent)
    if "action" not in roles:
        raise missing(sheet, "column of choices", "action")
    return roles["action"]


def _refuse_lookalikes(
    answers: Sheet, roles: Mapping[str, str], values: Mapping[str, np.ndarray], request: Request
) -> None:
    """Shares that pass for amounts, and running totals that pass for wins."""
    if "investment" in values:
        role, problem = "investment", "shares of income. Give amounts"
        amounts = values[role]
        tiny = amounts.max() <= 1 and (amounts % 1).any() and values["income"].max() > 10
        doubtful = "%" in roles[role] or (tiny and "action" not in roles)
    elif "win" in values and not isinstance(request.rules, Landslide):
        role, problem = "win" if "win" in roles else "reward", "a running total. Give each win"
        wins = values["win"][:1000]
        climbs = len(wins) >= 20 and np.mean(np.diff(wins) > 0) > 0.9
        doubtful = role in roles and climbs and wins.max() > 10 * wins[wins > 0].min()
    else:
        return
    if doubtful and role not in request.chosen:
        raise InputError(
            f"{answers.where(0)} onwards: {roles[role]} looks like {problem}, or to read it as it "
            f'is, pass --column {role}="{roles[role]}".'
        )


def _values(
    answers: Sheet, roles: Mapping[str, str], request: Request, notes: Notes
) -> dict[str, np.ndarray]:
    task = request.rules
    values, derived = {}, {}
    if isinstance(task, Landslide):
        values = investments.choices(answers, roles, task)
    if "outcome" in request.need:
        if isinstance(task, Landslide) and "investment" in values:
            derived = investments.outcomes(answers, roles, task, values, notes)
        if request.everything and "investment" in values and not roles.keys() & names.OUTCOMES:
            notes.say(answers.name, "no losses, so it can be calibrated to but not fitted.")
        else:
            values |= find_outcomes(answers, roles, task, derived, notes)
    _refuse_lookalikes(answers, roles, values, request)
    if request.everything:
        for role, is_flag in (request.info | {"response_time": False}).items():
            if role in roles and role not in (*values, *names.OUTCOMES):
                convert = answers.flags if is_flag else answers.numbers
                try:
                    values[role] = convert(roles[role], blanks=True)
                except InputError as error:
                    notes.closing.append(f"Left out {role}. {error}")
    return values


def understand(sheet: Sheet, request: Request, notes: Notes) -> Part:
    roles = find_roles(sheet, request.chosen, request.roles)
    choice = _choice_column(sheet, roles, request)
    shown = {"participant": "the name of the file or sheet", "trial": "the order of the rows"}
    shown |= {role: repr(column) for role, column in roles.items() if column != role}
    described = (
        role if roles.get(role) == role else f"{role} from {shown[role]}"
        for role in request.roles
        if role in shown or role in roles
    )
    notes.say(sheet.name, f"{', '.join(described)}.")
    sheet, answered = trial_rows(sheet, roles, choice, notes)
    ids = _ids(sheet, roles, request)
    condition = _conditions(sheet, roles.get("condition"), request)
    if "trial" in roles:
        trial = _trial_numbers(sheet, roles["trial"])
    else:
        trial = place_in_group(person_codes(ids, condition, request.task is None)) + 1
    answers = sheet.take(answered)
    values = _values(answers, roles, request, notes) if len(answers) else {}
    return Part(sheet, roles, answered, ids, condition, trial, answers, values)
