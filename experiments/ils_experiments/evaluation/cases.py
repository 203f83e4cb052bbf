"""A case is a task with its keywords set. One comparison may hold several of the same task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeAlias

from ils_agents.baselines.record import describe
from ils_agents.env_facts import EnvFacts
from ils_experiments.evaluation.episodes import make_copies
from ils_gym import Task, make_task, task_id
from ils_gym.checks import unknown

# An id, or an id and keywords for that task alone.
TaskLike: TypeAlias = str | tuple[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Case:
    id: str
    settings: dict[str, Any]
    label: str

    @cached_property
    def task(self) -> Task:
        return make_task(self.id, **self.settings)

    def env(self, copies: int = 1) -> Any:
        return make_copies(self.id, copies, self.settings)

    @property
    def facts(self) -> EnvFacts:
        return EnvFacts.of(self.env())

    @property
    def title(self) -> str:
        """The label, shortened for plots."""
        return self.label.removeprefix("ILS/").replace("-v0", "").replace(":schedule=", " ")


def cases_of(tasks: Sequence[TaskLike], shared: Mapping[str, Any]) -> list[Case]:
    """Each of the `shared` keywords goes to the tasks that have it."""
    cases = {}
    keywords: dict[str, None] = {}
    for task in tasks:
        name, own = task if isinstance(task, tuple) else (task, {})
        id = task_id(name)
        valid = dict.fromkeys(field.name for field in fields(make_task(id)))
        keywords |= valid
        settings = {key: value for key, value in shared.items() if key in valid} | dict(own)
        make_task(id, **settings)
        case = Case(id, settings, describe(id, own))
        cases[case.label] = case
    for key in shared:
        if key not in keywords:
            raise unknown("task keyword", key, keywords)
    return list(cases.values())
