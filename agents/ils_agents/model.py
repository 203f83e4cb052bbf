"""What a cognitive model is: parameters, a starting state, choice logits, and an update."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, overload

import numpy as np

from ils_gym import InputError, Task, checks

Array: TypeAlias = Any  # a NumPy array, or a number that broadcasts like one
State: TypeAlias = dict[str, Array]


class Cues(dict[str, Array]):
    """What people are shown before a choice, by name. `trial` counts missed trials too."""

    def __missing__(self, name: str) -> Array:
        raise InputError(
            f"The model needs the cue {name!r}, and here there is only: {', '.join(self)}. "
            f"Give --cue {name} for a file, or use a task that shows it."
        )


@dataclass(frozen=True)
class Parameter:
    """A free parameter. On a model instance, the attribute holds its value for each person."""

    low: float
    high: float
    default: float
    meaning: str = ""

    def __post_init__(self) -> None:
        if not -np.inf < self.low <= self.default <= self.high < np.inf or self.low == self.high:
            raise InputError(f"{self} needs finite bounds, low < high, with the default between.")

    def check(self, name: str, value: Any) -> np.ndarray:
        with suppress(ValueError):  # a ragged list
            values = np.asarray(value)
            if values.dtype.kind in "iuf" and ((self.low <= values) & (values <= self.high)).all():
                return values.astype(float)
        raise InputError(f"{name} must be from {self.low:g} to {self.high:g}, not {value!r}.")

    if TYPE_CHECKING:

        @overload
        def __get__(self, model: None, owner: type) -> Self: ...
        @overload
        def __get__(self, model: "Model", owner: type) -> Array: ...
        def __get__(self, model: Any, owner: type) -> Any: ...


@dataclass(frozen=True)
class Context:
    """What a model knows of its task. These are settings, and are never fitted."""

    n_actions: int
    outcome_scale: float = 1.0
    initial_expectancy: float = 0.0
    max_total: float | None = None  # the most that an episode can pay, in the task's units
    ordered_actions: bool = True
    cues: tuple[str, ...] = ()  # the names of what is shown before each choice
    task: str | None = None  # the name of the task's class, for models that were made from its data

    SETTINGS: ClassVar = ("outcome_scale", "initial_expectancy", "max_total")

    def __post_init__(self) -> None:
        most = checks.MAX_AMOUNT
        checks.check_number("outcome_scale", self.outcome_scale, checks.MIN_AMOUNT, most)
        checks.check_number("initial_expectancy", self.initial_expectancy, -most, most)
        if self.max_total is not None:
            checks.check_number("max_total", self.max_total, 0, most * checks.MAX_TRIALS)

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(
            len(task.action_labels),
            task.outcome_scale,
            task.initial_expectancy,
            task.max_total,
            task.ordered_actions,
            task.cues,
            type(task).__name__,
        )


class Trial(NamedTuple):
    """A choice and its outcome. Amounts are already divided by the outcome scale."""

    t: Array  # counts choices from 1
    action: Array
    chosen: Array  # actions on the first axis: 1 for the one taken, else 0
    win: Array
    loss: Array
    net: Array


class Model(ABC):
    """A cognitive model of a whole batch of people at once.

    Every array has the batch on its last axes, and anything per action has actions on its first,
    so the equations for one person broadcast to all. Write `initial_state`, `logits` and `update`;
    playing, calibrating and fitting are loops over those three.
    """

    name: ClassVar[str]  # by default, the class name in lower case with hyphens
    source: ClassVar[str] = ""
    parameters: ClassVar[dict[str, Parameter]] = {}

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", cls.__name__).lower()
        names = [name for base in cls.__bases__ for name in getattr(base, "parameters", ())]
        names += [name for name, value in vars(cls).items() if isinstance(value, Parameter)]
        # A subclass fixes an inherited parameter by setting it to a number.
        declared = {name: getattr(cls, name) for name in names}
        cls.parameters = {name: p for name, p in declared.items() if isinstance(p, Parameter)}
        if taken := {*vars(Model), "name", "context", "batch", "actions"} & set(cls.parameters):
            raise InputError(f"Rename the parameter {min(taken)}: every model uses that name.")

    def __init__(self, context: Context, batch: tuple[int, ...], **values: Array) -> None:
        """`values` broadcast to `batch`. They are not checked here: see `checked`."""
        self.context, self.batch = context, batch
        self.actions = np.arange(context.n_actions).reshape(-1, *[1] * len(batch))
        for name, parameter in self.parameters.items():
            # [()] makes one value a NumPy scalar, whose arithmetic is quicker than an array's.
            setattr(self, name, np.asarray(values.get(name, parameter.default), float)[()])

    @classmethod
    def checked(cls, values: dict[str, Any]) -> dict[str, np.ndarray]:
        """Users' parameter values, refused if unknown, NaN or out of bounds."""
        for name in values:
            if name not in cls.parameters:
                raise checks.unknown(f"{cls.name} parameter", name, cls.parameters)
        return {name: cls.parameters[name].check(name, value) for name, value in values.items()}

    @classmethod
    def objection(cls, context: Context) -> str | None:
        """Why this model cannot play such a task, if it cannot."""
        return None

    @abstractmethod
    def initial_state(self) -> State:
        """What people know before their first choice."""

    @abstractmethod
    def logits(self, state: State, t: Array) -> Array:
        """The log probability of each action at choice `t`, up to a constant."""

    @abstractmethod
    def update(self, state: State, trial: Trial) -> State:
        """What people know after `trial`. Returns new arrays, and changes none in place."""

    def see_cues(self, state: State, cues: Cues) -> State:
        """What people know once they have seen a trial's cues, just before they choose."""
        return state

    @classmethod
    def uses_cues(cls) -> bool:
        return cls.see_cues is not Model.see_cues

    def signals(self, state: State, trial: Trial) -> State:
        """Values to report for a trial, given the state before it, for use as regressors."""
        return state

    def restart(self, state: State, who: np.ndarray, t: np.ndarray) -> State:
        """`state`, with the people marked in `who` back at the start. `t` is their next choice."""
        return {
            name: np.where(who, fresh, state[name]) for name, fresh in self.initial_state().items()
        }

    def per_person(self, value: Array) -> np.ndarray:
        return np.full(self.batch, value, float)

    def per_action(self, value: Array) -> np.ndarray:
        return np.full((self.context.n_actions, *self.batch), value, float)

    def trial(self, t: Array, action: Array, win: Array, loss: Array) -> Trial:
        """A trial as `update` takes it, from amounts in the task's own units."""
        scale = self.context.outcome_scale
        if scale != 1:
            win, loss = win / scale, loss / scale
        if type(action) is int:
            return Trial(t, action, self._one_hot[action], win, loss, win - loss)
        return Trial(t, action, (self.actions == action).astype(float), win, loss, win - loss)

    @cached_property
    def _one_hot(self) -> list[np.ndarray]:
        return [(self.actions == action).astype(float) for action in range(len(self.actions))]

    def choice_logits(self, state: State, t: Array) -> np.ndarray:
        """`logits`, checked, in the full shape of (actions, *batch)."""
        logits = np.asarray(self.logits(state, t), float)
        shape = (self.context.n_actions, *self.batch)
        if logits.shape == shape:
            return logits
        if logits.ndim == len(shape) and len(logits) == shape[0]:
            return np.broadcast_to(logits, shape)
        raise InputError(
            f"{self.name}: logits() returned shape {logits.shape}, not {shape}. Actions go on the "
            "first axis and people on the others, as in self.per_action(0)."
        )
