"""Any task, paying its wins and losses in another unit of money."""

from collections import ChainMap
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ils_gym.measures import Games, Measure
from ils_gym.task import Step, Task, Value, Values

AMOUNTS = ("win", "loss", "net", "payoffs", "income", "investment")


def in_units(task: Task, unit: float) -> Task:
    """Its info and `max_total` are times `unit`. Its keywords, rewards and features stay."""
    return task if unit == 1 else _remade(type(task), unit, task.keywords)


def times(games: Any, factor: float) -> Games:
    """Other entries are left unread, since a mapping may build each one when asked for it."""
    return ChainMap({name: games[name] * factor for name in AMOUNTS if name in games}, games)


def _remade(plain: type[Task], unit: float, keywords: dict[str, Any]) -> Task:
    return _rescaled(plain, unit).create(**keywords)


def _in_standard_amounts(measure: Measure, unit: float, games: Games, choice: np.ndarray) -> Any:
    return measure.value(times(games, 1 / unit), choice)


@lru_cache(maxsize=32)
def _rescaled(plain: Any, unit: float) -> type[Task]:
    class Rescaled(plain):  # type: ignore[misc]
        def step(self, state: Values, action: Value, luck: Values) -> Step:
            state, seen, reward, info = super().step(state, action, luck)
            return state, seen, reward, dict(times(info, unit))

        def recorded(self, games: Games) -> Any:
            return super().recorded(times(games, 1 / unit))

        def own_measures(self) -> tuple[Measure, ...]:
            return tuple(
                replace(measure, value=partial(_in_standard_amounts, measure, unit))
                for measure in super().own_measures()
            )

        @property
        def max_total(self) -> float | None:
            total: float | None = super().max_total
            return None if total is None else total * unit

        def __copy__(self) -> Any:
            """Not through `__reduce__`, since making a task that varies takes a copy of it."""
            twin: Any = object.__new__(type(self))
            vars(twin).update(vars(self))
            return twin

        def __reduce__(self) -> Any:
            return _remade, (plain, unit, self.keywords)

    Rescaled.__name__ = Rescaled.__qualname__ = plain.__name__
    return Rescaled
