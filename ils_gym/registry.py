"""Tasks by name, and the rules behind them."""

import importlib
import sys
from functools import lru_cache
from inspect import isabstract
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from ils_gym import user_code
from ils_gym.checks import InputError, unknown
from ils_gym.task import Task

# "module:Class", the class itself, or a task whose keywords are set already.
Rules: TypeAlias = str | type[Task] | Task

# The ids that a trial table may name by a label in its `condition` column.
CONDITIONS: dict[str, str] = {}

_ENTRY_POINT = "ils_gym.env:TaskEnv"
_SPEC: dict[str, Any] = {
    "entry_point": _ENTRY_POINT,
    "vector_entry_point": "ils_gym.vector:TaskVectorEnv",
    # The env makes these checks itself, at a fraction of the wrappers' cost.
    "order_enforce": False,
    "disable_env_checker": True,
}


class _OwnTask(str):
    """The name of a user's task. It carries the rules, for workers that lack the user's file."""

    keywords: dict[str, Any]  # as an env takes them: `rules`, and any that were registered


def register(id: str, rules: str, **keywords: Any) -> None:
    """Register the `Task` at "module:Class" as a single and a vector env."""
    kwargs = {"rules": rules, **keywords}
    if id not in gym.registry or gym.registry[id].kwargs != kwargs:
        gym.register(id, kwargs=kwargs, **_SPEC)


def task_ids() -> list[str]:
    return [id for id, spec in gym.registry.items() if spec.entry_point == _ENTRY_POINT]


def condition_of(id: str) -> str | None:
    """The label of a registered id in CONDITIONS, if it has one."""
    return next((label for label, known in CONDITIONS.items() if known == id), None)


def task_id(name: str) -> str:
    """The usual spelling of a registered id, of `module:ID` or of `FILE.py:Class`.

    Ids may be in any letter case. The last two forms run the user's code, so never pass a name
    that a data file supplied unless it is in `task_ids()`.
    """
    if isinstance(name, _OwnTask):
        return name
    if user_code.is_file(name):
        rules = _task_class(name)
        return _own(f"{user_code.split(name)[0].as_posix()}:{rules.__name__}", {"rules": rules})
    module, _, wanted = str(name).rpartition(":")
    if module.lower() not in ("", "ils_gym"):
        _import(module)
    for id in task_ids():
        if id.lower() == wanted.lower():
            keywords = gym.spec(id).kwargs
            if str(keywords["rules"]).startswith("ils_gym.") and module.lower() in ("", "ils_gym"):
                return id
            spelling = f"{module}:{id}" if module else id
            return _own(spelling, keywords | {"rules": _task_class(keywords["rules"])})
    raise unknown("task", name, [*task_ids(), "or your own as module:ID or FILE.py:Class"])


def make_task(id: str, /, **keywords: Any) -> Task:
    """A task's rules, with no env around them."""
    registered = dict(_spec(id).kwargs)
    return load_rules(registered.pop("rules"), registered | keywords)


def make_env(task: str | Task, /, **keywords: Any) -> Any:
    """`gym.make`, for any name that `task_id` takes, or for a task itself."""
    return gym.make(_spec(task), **keywords)


def make_vec(task: str | Task, /, num_envs: int = 1, **keywords: Any) -> Any:
    """`gym.make_vec`, for any name that `task_id` takes, or for a task itself."""
    return gym.make_vec(_spec(task), num_envs, **keywords)


def load_rules(rules: Rules, keywords: dict[str, Any]) -> Task:
    if isinstance(rules, Task):
        return rules.changed(**keywords)
    return _task_class(rules).create(**keywords)


def _spec(task: str | Task) -> EnvSpec:
    if isinstance(task, Task):
        return EnvSpec(type(task).__name__, kwargs={"rules": task}, **_SPEC)
    id = task_id(task)
    if isinstance(id, _OwnTask):
        return EnvSpec(id.rpartition(":")[2], kwargs=id.keywords, **_SPEC)
    return gym.spec(id)


def _own(name: str, keywords: dict[str, Any]) -> _OwnTask:
    import cloudpickle

    for cls in keywords["rules"].__mro__:
        module = sys.modules.get(cls.__module__)
        if module and issubclass(cls, Task) and not cls.__module__.startswith("ils_gym."):
            cloudpickle.register_pickle_by_value(module)
    own = _OwnTask(name)
    own.keywords = keywords
    return own


def _import(module: str) -> None:
    """As under `python`, and unlike an installed command, the present folder is searched too."""
    usual = sys.path
    sys.path = [*usual, str(Path.cwd())]
    try:
        importlib.invalidate_caches()
        importlib.import_module(module)
    except Exception as error:
        raise InputError(f"Could not import {module!r}: {user_code.describe(error)}") from error
    finally:
        sys.path = usual


def _task_class(rules: str | type[Task]) -> type[Task]:
    found: Any = rules
    if isinstance(rules, str) and user_code.is_file(rules):
        path, wanted = user_code.split(rules)
        found = _from_file(f"{path.resolve()}:{wanted}", path.is_file() and path.read_bytes())
    elif isinstance(rules, str):
        try:
            found = load_env_creator(rules)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f'There is no task at "{rules}": {error}.') from error
    if not _is_task(found):
        raise InputError(f"{rules} is not a subclass of ils_gym.Task.")
    if isabstract(found):
        missing = ", ".join(sorted(found.__abstractmethods__))
        raise InputError(f"The task {found.__name__} must define {missing}.")
    task_class: type[Task] = found
    return task_class


@lru_cache(maxsize=32)
def _from_file(reference: str, source: object) -> Any:
    """The file is run again only when its `source` has changed."""
    known = set(gym.registry)
    try:
        return user_code.load(reference, "task", _is_task)
    finally:  # the file's own `register` line names a module that may not be on the path
        for id in set(task_ids()) - known:
            del gym.registry[id]


def _is_task(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Task)
