"""What a study asks of people: its arms, texts and questions."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ils_experiments.collection.links import KEPT_PARAMETERS
from ils_experiments.collection.questions import Question
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError, Task, condition_of, make_task, task_id, user_code

MAX_TRIALS = 2_000
MAX_BUTTONS = 100
MAX_TEXT_BYTES = 100_000


@dataclass(frozen=True)
class Picture:
    content: bytes
    media_type: str

    @cached_property
    def name(self) -> str:
        """It gives nothing away, and changes whenever the picture does."""
        return hashlib.sha256(self.content).hexdigest()[:16]


@dataclass(frozen=True)
class Arm:
    task: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    instructions: str | None = None
    graphs: bool = True
    pictures: Mapping[str, Picture] = field(default_factory=dict)  # by kind of damage
    folder: Path = Path()  # where a task's own file is looked for

    @cached_property
    def rules(self) -> Task:
        """The task as people play it."""
        name = located(self.task, self.folder)
        task = make_task(name, **self.settings)
        if task.horizon > MAX_TRIALS:
            raise InputError(
                f"A person's game has at most {MAX_TRIALS:,} trials, not {task.horizon:,}."
            )
        if task.invests:
            if not self.settings.get("continuous", True):
                raise InputError(
                    "People always type an amount. Leave out the `continuous` setting."
                )
            return make_task(name, **{**self.settings, "continuous": True})
        if not 0 < task.n_actions <= MAX_BUTTONS:
            raise InputError(
                f"{self.task} has no page. People can invest an amount, or choose among at most "
                f"{MAX_BUTTONS} discrete actions."
            )
        return task

    def record(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "condition": label_of(self.task),
            "settings": self.settings,
            "graphs": self.graphs,
            "pictures": {kind: picture.name for kind, picture in self.pictures.items()},
        }


@dataclass(frozen=True)
class Design:
    """A text or a code that is None stays as the study's file has it."""

    arms: Mapping[str, Arm]
    consent: str | None = None
    completion_code: str | None = None
    completion_url: str | None = None
    before: Sequence[Question] = ()
    after: Sequence[Question] = ()
    kept_parameters: Sequence[str] = KEPT_PARAMETERS
    replace_after_minutes: float | None = None

    def record(self) -> dict[str, Any]:
        """All that must stay the same once somebody has started, under the study file's keys."""
        record = {
            "arm": {name: arm.record() for name, arm in self.arms.items()},
            "before": {question.name: asdict(question) for question in self.before},
            "after": {question.name: asdict(question) for question in self.after},
        }
        return dict(json.loads(json.dumps(record)))


def located(task: str, folder: Path) -> str:
    return str(folder / task) if user_code.is_file(task) else task


def label_of(task: str) -> str:
    return condition_of(task) or task


def design_of_tasks(
    tasks: Sequence[str], settings: Mapping[str, Any], instructions: str | None = None
) -> Design:
    """An arm for each task."""
    ids = sorted(map(task_id, tasks))
    if not ids or len(set(ids)) < len(ids):
        raise InputError("Name one task or more, each of them once, or give a --study file.")
    return Design({label_of(id): Arm(id, settings, instructions) for id in ids})


def read_text(path: PathLike) -> str:
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    if Path(path).stat().st_size <= MAX_TEXT_BYTES:
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not plain text in UTF-8. Save it as that.") from None
        if text.strip():
            return text
    raise InputError(f"{path} must hold some text, and at most {MAX_TEXT_BYTES:,} bytes.")
