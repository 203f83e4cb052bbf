"""A case is a task with its keywords set. One comparison may hold several of the same task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypeAlias

from ils_agents.baselines.record import describe
from ils_gym import Task, make_task, make_vec, task_id
from ils_gym.checks import unknown

# An id, or an id and keywords for that task alone.
TaskLike: TypeAlias = str | tuple[str, Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Case:
    id: str
    settings: dict[str, Any]
    label: str
    task: Task

    @classmethod
    def of(cls, name: str, own: Mapping[str, Any], shared: Mapping[str, Any] | None = None) -> Self:
        """The label lists the case's `own` keywords."""
        id, settings = task_id(name), {**(shared or {}), **own}
        return cls(id, settings, describe(id, own), make_task(id, **settings))

    def env(self, copies: int = 1) -> Any:
        return make_vec(self.task, copies)

    @property
    def title(self) -> str:
        """The label, shortened for plots and sentences."""
        title = self.label.removeprefix("ILS/").replace("-v0", "")
        for keyword in self.task.variant_keywords:
            title = title.replace(f":{keyword}=", " ")
        return title


def cases_of(tasks: Sequence[TaskLike], shared: Mapping[str, Any]) -> list[Case]:
    """Each of the `shared` keywords goes to the tasks that have it."""
    cases = {}
    keywords: dict[str, None] = {}
    for task in tasks:
        name, own = task if isinstance(task, tuple) else (task, {})
        id = task_id(name)
        valid = dict.fromkeys(field.name for field in fields(make_task(id)))
        keywords |= valid
        case = Case.of(id, own, {key: value for key, value in shared.items() if key in valid})
        cases[case.label] = case
    for key in shared:
        if key not in keywords:
            raise unknown("task keyword", key, keywords)
    return list(cases.values())
