"""How a task is made from its keywords, some of which may vary (see `ils_gym.varying`)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

import numpy as np

from ils_gym import varying
from ils_gym.checks import Drawn, InputError, unknown


@dataclass(kw_only=True)
class Keywords(ABC):
    """The dataclass fields are the keywords. They cannot be set again once `create` has run."""

    # The keywords that were given as a range or per copy. Their own fields hold their upper ends.
    varying: Mapping[str, Any] | None = None

    _in_use = False

    @abstractmethod
    def __post_init__(self) -> None:
        """Check the keywords, and work out what follows from them."""

    @abstractmethod
    def _shared_by_copies(self) -> tuple[Any, ...]:
        """What no varying keyword may change."""

    def __setattr__(self, name: str, value: Any) -> None:
        if self._in_use and not name.startswith("_"):
            raise InputError(
                f"A task cannot be changed once it is made. Make a new env with {name}=..., or "
                f'for a new number in each episode, with {name}={{"range": [low, high]}}.'
            )
        super().__setattr__(name, value)

    @classmethod
    def create(cls, **keywords: Any) -> Self:
        """The task with these keywords, any of which may vary."""
        valid = [field.name for field in fields(cls) if field.name != "varying"]
        if isinstance(keywords.get("varying", ()), Mapping | None):  # as `asdict` gives it
            keywords |= keywords.pop("varying") or {}
        for name in keywords:
            if name in valid:
                continue
            if name in cls.__annotations__ and "__dataclass_fields__" not in vars(cls):
                raise InputError(f"To take {name}, {cls.__name__} needs @dataclass(kw_only=True).")
            raise unknown("task keyword", name, valid)
        spread = {name: value for name, value in keywords.items() if varying.varies(value)}
        highest = {name: varying.ends(name, value, max) for name, value in spread.items()}
        task = cls(**keywords | highest, varying=spread or None)
        for name in spread:
            task._check_can_vary(name)
        task._in_use = True
        return task

    @property
    def keywords(self) -> dict[str, Any]:
        """Every keyword, such that `create` makes this task again."""
        given = {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        spread: dict[str, Any] = dict(given.pop("varying") or {})
        return given | spread

    def changed(self, **keywords: Any) -> Self:
        """A new task, with some keywords changed."""
        return self.create(**self.keywords | keywords)

    def for_copies(self, values: Mapping[str, Any]) -> Self:
        """These rules, where the varying keywords are arrays with a value for each copy."""

        def marked(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(marked, value))
            return value.view(Drawn) if isinstance(value, np.ndarray) else value

        twin = copy(self)
        state = vars(twin)
        state.update({name: marked(x) for name, x in values.items()}, varying=None, _in_use=False)
        twin.__post_init__()
        state.update({name: np.asarray(x) for name, x in state.items() if isinstance(x, Drawn)})
        return twin

    def is_whole(self, keyword: str) -> bool:
        annotation = str(next(field.type for field in fields(self) if field.name == keyword))
        return "int" in annotation and "float" not in annotation

    def at_end(self, end: Callable[[Any], Any]) -> Self:
        """This task with every varying number fixed at its `min` or its `max`."""
        spread = (self.varying or {}).items()
        return self.changed(**{name: varying.ends(name, value, end) for name, value in spread})

    def _check_can_vary(self, name: str) -> None:
        lowest = self.at_end(min)  # which checks the lower ends
        if self.is_whole(name):
            varying.ends(name, self.keywords[name], partial(_require_whole, name))
        two = np.array([getattr(lowest, name), getattr(self, name)]).T
        try:
            twin = self.for_copies({name: list(two) if two.ndim > 1 else two})
            same = twin._shared_by_copies() == self._shared_by_copies()
        except (TypeError, ValueError):  # an array, where one number is needed
            same = False
        if not same:
            raise InputError(
                f"{name} must be the same in every episode and copy. To mix its values, make an "
                "env for each."
            )


def _require_whole(name: str, numbers: list[Any]) -> None:
    if not all(isinstance(number, int) for number in numbers):
        raise InputError(f"{name} takes whole numbers, not {numbers}.")
