"""What a task is: checked keywords, and rules that work on Python numbers and arrays alike."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from gymnasium import spaces

from ils_gym import varying
from ils_gym.checks import MAX_AMOUNT, MIN_AMOUNT, Drawn, InputError, check_number, unknown
from ils_gym.measures import Games, Measure, action_shares, staying
from ils_gym.words import figure, listed

# A Python number in the single env, and an array with one entry per copy in the vector env.
Value: TypeAlias = Any
Values: TypeAlias = tuple[Value, ...]
# An observation or an info of one player, by name and in the task's own units.
Named: TypeAlias = Mapping[str, Any]
# The next state, what the player sees, the reward, and the info.
Step: TypeAlias = tuple[Values, Values, Value, dict[str, Value]]

# glibc hands freed memory back to the system, and faults it in again on the next step, until it
# has seen one large block freed (see mallopt(3)). That would cost batched loops a fifth of their
# time. This block is never touched, so it costs nothing.
np.empty(2**24, np.uint8)


def lookup(table: np.ndarray, index: Value) -> Value:
    """`table[index]`, keeping Python numbers out of NumPy's slower scalar types."""
    return table.item(index) if type(index) is int else table.take(index)


def copied(value: Value) -> Value:
    """For an info entry that is also part of the state."""
    return value if type(value) is float else value.copy()


def anyone(flags: Value) -> bool:
    """Whether a flag is set in any copy, for work that most trials can skip."""
    return flags if type(flags) is bool else bool(flags.item(flags.argmax()))


def by_copy(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`table[index]`, where the table may have a column for each copy."""
    if table.ndim == 1:
        return table.take(index, mode="clip")  # none needs clipping, and none is checked
    if index.shape[-1] == 1:
        return table.take(index[..., 0], axis=0)
    cells: np.ndarray = index * np.intp(table.shape[1]) + _each_copy(table.shape[1])
    return table.take(cells)


def pick(amounts: Value, action: Value) -> Value:
    """The action's amount: from a list, or from an array of (actions, copies)."""
    if type(amounts) is list:
        return amounts[action]
    copies = amounts.shape[1]
    return amounts.take(action * copies + _each_copy(copies)).astype(float, copy=False)


_each_copy = lru_cache(maxsize=8)(np.arange)


def uniform(draw: np.ndarray) -> np.ndarray:
    """A task's draws are random 64-bit integers. This spreads them evenly over (0, 1)."""
    shares = draw.astype(float)
    shares *= 2.0**-64 * (1 - 2.0**-52)  # keeps the largest draws from rounding up to 1
    shares += 0.5
    return shares


def happens(draw: np.ndarray, probability: Value) -> np.ndarray:
    """`uniform(draw) < probability`, with no conversion where all copies have one probability."""
    if isinstance(probability, np.ndarray) and probability.ndim:
        return np.asarray(uniform(draw) < probability)
    return draw < int(float(probability) * 2.0**64) - 2**63


def _require_whole(name: str, numbers: list[Any]) -> None:
    if not all(isinstance(number, int) for number in numbers):
        raise InputError(f"{name} takes whole numbers, not {numbers}.")


@dataclass(kw_only=True)
class Task(ABC):
    """A task's rules. The dataclass fields are its keywords.

    A state is a tuple of values, or of tuples of values. `step` changes nothing in place, and no
    array in its info is also in the next state, because users may write to what they receive.
    """

    outcome_scale: float = 1.0  # cognitive models divide wins and losses by this
    initial_expectancy: float = 0.0
    # The keywords that were given as a range or per copy. Their own fields hold their upper ends.
    varying: Mapping[str, Any] | None = None

    draws: ClassVar[int] = 0  # per trial; see `uniform` and `happens`
    ordered_actions: ClassVar[bool] = False
    # Whether an action is a share of an income. Such a task has `bin_of`, `aimed`, `harms` and the
    # keyword `continuous`, shows `income`, and has `income` and `investment` in its info.
    invests: ClassVar[bool] = False
    damage_kinds: ClassVar[tuple[str, ...]] = ()  # flags in the info; see `damages_shown`
    blocks_are_pauses: ClassVar[bool] = False  # people play it once, so blocks are not new games
    binary_wins: ClassVar[bool] = True  # whether wins that are all 0 or 1 make sense
    variant_keywords: ClassVar[tuple[str, ...]] = ()  # those that take the name of a variant
    trial_name: ClassVar[str] = "Trial"
    action_name: ClassVar[str] = "Option"
    # The features that a rendered frame plots, with their titles.
    graphs: ClassVar[dict[str, str]] = {"action": "choice", "win": "win", "loss": "loss"}
    always_pays = False  # every trial wins something, and loses nothing
    drifts = False  # the site changes: `luck` adds its value after each trial, as a last item
    _in_use = False

    def __post_init__(self) -> None:
        check_number("outcome_scale", self.outcome_scale, MIN_AMOUNT, MAX_AMOUNT)
        check_number("initial_expectancy", self.initial_expectancy, -MAX_AMOUNT, MAX_AMOUNT)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._in_use and not name.startswith("_"):
            raise InputError(
                f"A task cannot be changed once it is made. Make a new env with {name}=..., or "
                f'for a new number in each episode, with {name}={{"range": [low, high]}}.'
            )
        super().__setattr__(name, value)

    @classmethod
    def create(cls, **keywords: Any) -> Self:
        """The task with these keywords, any of which may vary (see `ils_gym.varying`)."""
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

    def _lowest(self) -> Self:
        lows = {name: varying.ends(name, x, min) for name, x in (self.varying or {}).items()}
        return replace(self, varying=None, **lows)

    def _check_can_vary(self, name: str) -> None:
        lowest = self._lowest()  # which checks the lower ends
        if self.is_whole(name):
            varying.ends(name, self.keywords[name], partial(_require_whole, name))
        two = np.array([getattr(lowest, name), getattr(self, name)]).T
        try:
            twin = self.for_copies({name: list(two) if two.ndim > 1 else two})
            same = (twin.horizon, twin.n_actions) == (self.horizon, self.n_actions)
        except (TypeError, ValueError):
            same = False
        if not same or name in ("outcome_scale", "initial_expectancy"):
            raise InputError(
                f"{name} must be the same in every episode and copy. To mix its values, make an "
                "env for each."
            )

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

    @property
    def can_lose(self) -> bool:
        return self.max_total is None and self.features["loss"] > 0

    @property
    def length_keyword(self) -> str | None:
        """The keyword that sets the horizon, or None where that is fixed."""
        return "trials" if any(field.name == "trials" for field in fields(self)) else None

    def lasting(self, trials: int) -> Self:
        """This task with that many trials. One of fixed length is as it was: stop it early."""
        if self.length_keyword:
            length = {self.length_keyword: int(trials)}
            return self if trials == self.horizon else self.changed(**length)
        if trials > self.horizon:
            raise InputError(
                f"A game of {type(self).__name__} always has {self.horizon:,} trials, not "
                f"{trials:,}. For longer games, give the task a `trials` keyword."
            )
        return self

    def scheduled_cues(self, trial: np.ndarray) -> dict[str, np.ndarray]:
        """The cues that the keywords fix, as they are shown after `trial` trials."""
        return {}

    @property
    def measures(self) -> tuple[Measure, ...]:
        """How players' behaviour is summed up. The first is the task's customary measure."""
        stays = staying(can_lose=self.can_lose, always_pays=self.always_pays)
        return (*self.own_measures(), *stays)

    def own_measures(self) -> tuple[Measure, ...]:
        return action_shares(self.action_labels)

    @property
    def return_meaning(self) -> str:
        return "the sum of an episode's rewards"

    @property
    def training_hints(self) -> dict[str, float]:
        """What RL settings should allow for.

        `reach`: the trials for which a choice goes on paying, if not until the end. `gamma`: a
        discount that suits the task. `effort`: how many times the usual budget it takes.
        """
        return {}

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

    def reward(self, win: Value, loss: Value) -> Value:
        """The reward for an outcome, which `recorded` gives to people's trials."""
        return win - loss

    def recorded(self, games: Games) -> tuple[Values, np.ndarray]:
        """What players saw after each of their recorded trials, in any payoffs, and the rewards."""
        action = games["action"]
        win, loss = (np.where(action >= 0, games[name], 0.0) for name in ("win", "loss"))
        shown = self._recorded_features({**games, "win": win, "loss": loss})
        for name in self.features:
            if name not in shown:
                raise InputError(f"A player of this task sees {name}, which the trials lack.")
        return tuple(shown[name] for name in self.features), self.reward(win, loss)

    def _recorded_features(self, games: Games) -> dict[str, np.ndarray]:
        won, lost = games["win"].cumsum(axis=0), games["loss"].cumsum(axis=0)
        return {"total_win": won, "total_loss": lost, "total": won - lost, **games}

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
        tops = self.features
        if self.varying:
            tops = {name: max(top, tops[name]) for name, top in self._lowest().features.items()}
        scales = {name: top if top >= MIN_AMOUNT else 1.0 for name, top in tops.items()}
        return {"trial": self.horizon} | scales

    # What a player is told, in plain text, in the browser and through the Text wrapper alike.

    def instructions(self) -> list[str]:
        """Paragraphs to read before the game."""
        outcome = "win or lose" if self.can_lose else "win"
        return [
            f"You will choose between {listed(self.action_labels, 'and')}, {self.horizon} times. "
            f"Each choice can {outcome} you points.",
            "Try to end with as many points as you can.",
        ]

    def status(self, seen: Named) -> dict[str, str]:
        """The running figures that stay in view, by title."""
        shown = self.readout(dict(seen))
        return {
            name.replace("_", " ").capitalize(): figure(value)
            for name, value in shown.items()
            if name not in ("action", "win", "loss")
        }

    def question(self, seen: Named) -> str:
        return f"Choose {listed(self.action_labels, 'or')}."

    def feedback(self, seen: Named, info: Named) -> list[str]:
        """Sentences on the trial just played. They give away nothing that is still hidden."""
        chosen = f"{self.action_name} {self.action_labels[seen['action']]}"
        lost = f" and lost {figure(seen['loss'])}" if seen["loss"] else ""
        return [f"{chosen}: you won {figure(seen['win'])}{lost}."]

    def damages_shown(self, seen: Named, info: Named) -> list[str]:
        """The `damage_kinds` that the feedback reports."""
        return [kind for kind in self.damage_kinds if info[kind]]

    def action_for(self, reply: str, seen: Named) -> float:
        """The action that a reply to the question means. An `InputError` is for the player."""
        if reply in self.action_labels:
            return self.action_labels.index(reply)
        wanted = reply.strip().casefold()
        for action, label in enumerate(self.action_labels):
            if wanted in (label.casefold(), f"{self.action_name} {label}".casefold()):
                return action
        raise InputError(f"Choose one of {', '.join(self.action_labels)}.")
