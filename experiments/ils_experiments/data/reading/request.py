"""What the user asked for, and which task each row was played on."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

import ils_gym
from ils_experiments.data.reading import names
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.roles import ON_REQUEST, chosen_columns, find_roles
from ils_experiments.data.reading.sheets import Sheet, first_rows
from ils_gym import CONDITIONS, InputError, Task, condition_of, make_env, make_task, task_ids
from ils_gym.checks import MAX_AMOUNT, MIN_AMOUNT, as_list, check_number

PLACES = ("participant", "session", "trial", "block", "game", "game_trial")
_ALWAYS = (*PLACES, "action", "forced", "win", "loss", "net", "reward", "condition")
EXTRAS = {"typed_amount": float, "early": bool, "response_time": float}  # passed on, by trial
_INVESTING = ("investment", "income", "damage")
_WITHOUT_TASK = {"outcome_scale": MIN_AMOUNT, "initial_expectancy": -MAX_AMOUNT}  # lowest values


class Request:
    def __init__(
        self,
        task: str | None,
        settings: Mapping[str, Any] | None,
        columns: Mapping[str, str] | None,
        actions: Sequence[object] | None,
        cues: str | Sequence[str],
        need: Collection[str] | None,
    ) -> None:
        """With no `need`, it is for everything, even the columns that no analysis uses."""
        self.task_id, self.settings = task and ils_gym.task_id(task), settings or {}
        self.chosen, self.actions, self.cues = chosen_columns(columns), actions, as_list(cues)
        self.need, self.everything = ("action", "outcome") if need is None else need, need is None
        self.notes = Notes()
        # A task for each id and settings in the data.
        self.tasks: dict[tuple[str, str], Task] = {}
        self.setups: dict[tuple[str, str], int] = {}  # numbers those in use

    @cached_property
    def task(self) -> Task | None:
        """The first, as rules to read by. None if there is none, or several kinds."""
        kinds = {type(task) for task in self.tasks.values()}
        return next(iter(self.tasks.values())) if len(kinds) == 1 else None

    @property
    def invests(self) -> bool:
        return self.task is not None and self.task.invests

    @property
    def action_labels(self) -> tuple[str, ...]:
        """All the tasks have the same. Empty with no task."""
        return next((task.action_labels for task in self.tasks.values()), ())

    @cached_property
    def info(self) -> dict[str, type]:
        """What the task reports on each trial, in order, with each value's type."""
        if self.task is None:
            return {"win": float, "loss": float}
        info: dict[str, Any] = {}
        for env in map(make_env, self.tasks.values()):
            env.reset(seed=0)
            info |= env.step(env.action_space.sample())[-1]
        return {name: type(value) for name, value in info.items()}

    @cached_property
    def task_cues(self) -> list[str]:
        return list(dict.fromkeys(cue for task in self.tasks.values() for cue in task.cues))

    @cached_property
    def roles(self) -> list[str]:
        task: Any = self.task
        own = [*_INVESTING, *(f"{harm}_loss" for harm in task.harms)] if self.invests else []
        more = [*self.info, *self.task_cues, *EXTRAS, "finished", "n_missed", *ON_REQUEST]
        return list(dict.fromkeys([*_ALWAYS, *own, *more]))

    def do_without_outcomes(self, error: InputError) -> None:
        if "outcome" in self.need:
            raise error
        self.notes.closing.append(f"Left out the outcomes. {error}")

    def confirms(self, column: str, role: str = "") -> bool:
        """Whether the user vouches for a column. Naming one that needs no naming does so too."""
        vouched = map(names.key, self.chosen.get("as_is", "").split(","))
        needless = role in self.chosen and names.usual_role(column)[0] == role
        return names.key(column) in vouched or needless


def _settings(cell: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(cell), dict):
            return value
    return {}


def _about_investing(sheet: Sheet, request: Request) -> bool:
    """Whether conditions called low and high name tasks, and not, say, a bandit's volatility."""
    roles = {names.role_of(column, request.chosen) for column in sheet.columns}
    if "investment" in request.need or {"investment", "income"} <= roles:
        return True
    if "action" not in sheet or "action_labels" in sheet or "condition" not in roles:
        return False
    values = sheet.parse("action")
    values = values[np.isfinite(values)]
    return bool((values >= 5).any() or (values % 1).any())  # many bins, or shares


def _setups(
    sheet: Sheet, condition: str | None, request: Request
) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """Each row's place in a list of task ids and settings. The id is "" if nothing names one."""
    columns = ["task", "task_settings", condition]
    codes = sheet.groups(*columns)
    by_condition = not request.task_id and _about_investing(sheet, request)
    setups = []
    for row in first_rows(codes):
        named, settings, label = (sheet.cells[c].iloc[row] if c in sheet else "" for c in columns)
        id = request.task_id or (named if named in task_ids() else "")
        if not id and by_condition:
            id = CONDITIONS.get(names.condition(label), "")
        own = _settings(settings)
        own = own if id else {name: own[name] for name in _WITHOUT_TASK if name in own}
        setups.append((id, json.dumps(own | dict(request.settings), default=_plain)))
    return codes, setups


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


def find_tasks(sheets: Sequence[Sheet], request: Request) -> None:
    """Fills in `request.tasks`, which say how the rest is to be read."""
    found = set()
    for sheet in sheets:
        condition = find_roles(sheet, request.chosen, ["condition"]).get("condition")
        recorded = sheet.texts("task") if "task" in sheet else []
        if request.task_id and recorded:
            others = set(task_ids()) - {request.task_id}
            advice = f"That is not {request.task_id}. Leave out --task to read everyone, or take "
            advice += "one task's people with `ils export --task`."
            sheet.refuse(sheet.map("task", others.__contains__), "task", advice)
        elif own := [name for name in recorded if ":" in name]:  # a data file must not run code
            remark = f"its task is your own code. To use it, pass --task {own[0]}."
            request.notes.say(sheet.name, remark)
        for id, settings in _setups(sheet, condition, request)[1]:
            found.add(settings)
            if id and (id, settings) not in request.tasks:
                named = request.task_id or id  # the user's own name may carry the class
                request.tasks[id, settings] = make_task(named, **json.loads(settings))
        unsettled = not request.tasks and "action" not in request.chosen
        if unsettled and _about_investing(sheet, request):
            advice = f"Give one of {', '.join(CONDITIONS)}, or name the task with --task."
            if condition:
                sheet.refuse(sheet.typed(condition), condition, advice)
            raise InputError(
                f"{sheet.name} does not say which task was played. Pass --task, or give a column "
                f"of {', '.join(CONDITIONS)} with --column condition=NAME."
            )
    if len({task.action_labels for task in request.tasks.values()}) > 1:
        raise InputError(
            f"The people in {sheets[0].name} chose among different actions, so no model fits them "
            "all. Read one task's people at a time, as from `ils export --task`."
        )
    for settings in () if request.tasks else found:
        for name, value in json.loads(settings).items():
            if name not in _WITHOUT_TASK:
                raise InputError(
                    f"Without --task, --task-set takes {' and '.join(_WITHOUT_TASK)}, not {name!r}."
                )
            check_number(name, value, _WITHOUT_TASK[name], MAX_AMOUNT)


def setup_of_rows(sheet: Sheet, request: Request) -> np.ndarray:
    """Each trial's number in `request.setups`."""
    condition = sheet.roles.get("condition")
    codes, setups = _setups(sheet, condition, request)
    nameless = np.array([not id for id, _ in setups], bool)[codes] & bool(request.tasks)
    if nameless.any():
        advice = "Other rows name their task. Name this one's too, or pass --task."
        if column := "task" if "task" in sheet else condition:
            sheet.refuse(nameless, column, advice)
        raise InputError(f"{sheet.name} does not say which task was played. {advice}")
    if condition and (own := condition_of(request.task_id or "")):
        other = sheet.map(condition, lambda label: names.condition(label) not in ("", own))
        advice = f"That is not the task {request.task_id}. Leave out --task to go by this column."
        sheet.refuse(other, condition, advice)
    numbers = [request.setups.setdefault(setup, len(request.setups)) for setup in setups]
    return np.asarray(np.array(numbers, int)[codes])
