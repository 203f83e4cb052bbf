"""What a task is: checked keywords, and rules that work on Python numbers and arrays alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeAlias

import numpy as np
from gymnasium import spaces

from ils_gym.checks import MAX_AMOUNT, MIN_AMOUNT, check_number, unknown

# A Python number in the single env, and an array with one entry per copy in the vector env.
Value: TypeAlias = Any
Values: TypeAlias = tuple[Value, ...]
# The next state, what the player sees, the reward, and the info.
Step: TypeAlias = tuple[Values, Values, Value, dict[str, Value]]

# glibc hands freed memory back to the system, and faults it in again on the next step, until it
# has seen one large block freed (see mallopt(3)). That would cost batched loops a fifth of their
# time. This block is never touched, so it costs nothing.
np.empty(2**24, np.uint8)


def lookup(table: np.ndarray, index: Value) -> Value:
    """`table[index]`, keeping Python numbers out of NumPy's slower scalar types."""
    return table.item(index) if type(index) is int else table.take(index)


def uniform(draw: np.ndarray) -> np.ndarray:
    """A task's draws are random 64-bit integers. This spreads them evenly over (0, 1)."""
    shares = draw.astype(float)
    shares *= 2.0**-64 * (1 - 2.0**-52)  # keeps the largest draws from rounding up to 1
    shares += 0.5
    return shares


def happens(draw: np.ndarray, probability: float) -> np.ndarray:
    """`uniform(draw) < probability`, with no conversion."""
    return draw < int(probability * 2.0**64) - 2**63


@dataclass(kw_only=True)
class Task(ABC):
    """A task's rules. The dataclass fields are its keywords.

    A state is a tuple of values, or of tuples of values. `step` changes nothing in place, and no
    array in its info is also in the next state, because users may write to what they receive.
    """

    outcome_scale: float = 1.0  # cognitive models divide wins and losses by this
    initial_expectancy: float = 0.0

    draws: ClassVar[int] = 0  # per trial; see `uniform` and `happens`
    ordered_actions: ClassVar[bool] = False
    trial_name: ClassVar[str] = "Trial"
    # The features that a rendered frame plots, with their titles.
    graphs: ClassVar[dict[str, str]] = {"action": "choice", "win": "win", "loss": "loss"}

    def __post_init__(self) -> None:
        check_number("outcome_scale", self.outcome_scale, MIN_AMOUNT, MAX_AMOUNT)
        check_number("initial_expectancy", self.initial_expectancy, -MAX_AMOUNT, MAX_AMOUNT)

    @classmethod
    def create(cls, **keywords: Any) -> "Task":
        valid = [field.name for field in fields(cls)]
        for name in keywords:
            if name not in valid:
                raise unknown("task keyword", name, valid)
        return cls(**keywords)

    @property
    @abstractmethod
    def horizon(self) -> int:
        """Trials in an episode."""

    @property
    @abstractmethod
    def action_labels(self) -> tuple[str, ...]:
        """What people call each discrete action, in order."""

    @property
    @abstractmethod
    def features(self) -> dict[str, float]:
        """What the player sees, with each item's largest value. Starts with action, win, loss."""

    @property
    def cues(self) -> tuple[str, ...]:
        """The features that are about the next choice, which cognitive models are shown."""
        return ()

    @property
    def max_total(self) -> float | None:
        """A ceiling on an episode's summed outcomes, for tasks that have no losses."""
        return None

    @abstractmethod
    def start(self) -> tuple[Values, Values]:
        """The first state, and what the player sees of it."""

    @abstractmethod
    def step(self, state: Values, action: Value, luck: Values) -> Step:
        """Play one trial."""

    def site(self, draw: np.ndarray) -> np.ndarray:
        """What chance fixes for a whole episode, from one draw."""
        return draw

    def luck(self, draws: list[np.ndarray], trial: np.ndarray, site: np.ndarray) -> Values:
        """What chance holds for many trials, whatever the player does: arrays of (trials, copies).

        Work done here is done in bulk, so it costs far less than the same work in `step`.
        """
        return tuple(map(uniform, draws))

    def readout(self, seen: dict[str, Value]) -> dict[str, Value]:
        """What a rendered frame lists, worked out from what the player sees."""
        return {name: seen[name] for name in self.features}

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(len(self.action_labels))

    @property
    def n_actions(self) -> int:
        """The number of discrete actions, or 0 where the action is a share."""
        space = self.action_space()
        return int(space.n) if isinstance(space, spaces.Discrete) else 0

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (len(self.observation_scales),), np.float32)

    @property
    def observation_scales(self) -> dict[str, float]:
        """An observation is trials played and then the features, each divided by its scale."""
        scales = {name: top if top >= MIN_AMOUNT else 1.0 for name, top in self.features.items()}
        return {"trial": self.horizon} | scales
