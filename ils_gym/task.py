"""What a task is: checked keywords, and rules that work on Python numbers and arrays alike."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from gymnasium import spaces

from ils_gym.checks import MAX_AMOUNT, MIN_AMOUNT, InputError, check_number
from ils_gym.keywords import Keywords
from ils_gym.measures import Games, Measure, action_shares, staying
from ils_gym.values import Value, Values, happens, lookup, uniform
from ils_gym.words import figure, listed

# What users' own tasks are written with.
__all__ = ["Named", "Step", "Task", "Value", "Values", "happens", "lookup", "uniform"]

# An observation or an info of one player, by name and in the task's own units.
Named: TypeAlias = Mapping[str, Any]
# The next state, what the player sees, the reward, and the info.
Step: TypeAlias = tuple[Values, Values, Value, dict[str, Value]]


@dataclass(kw_only=True)
class Task(Keywords):
    """A task's rules. The dataclass fields are its keywords.

    A state is a tuple of values, or of tuples of values. `step` changes nothing in place, and no
    array in its info is also in the next state, because users may write to what they receive.
    """

    outcome_scale: float = 1.0  # cognitive models divide wins and losses by this
    initial_expectancy: float = 0.0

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

    def __post_init__(self) -> None:
        check_number("outcome_scale", self.outcome_scale, MIN_AMOUNT, MAX_AMOUNT)
        check_number("initial_expectancy", self.initial_expectancy, -MAX_AMOUNT, MAX_AMOUNT)

    def _shared_by_copies(self) -> tuple[Any, ...]:
        return self.horizon, self.n_actions, self.outcome_scale, self.initial_expectancy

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
            tops = {name: max(top, tops[name]) for name, top in self.at_end(min).features.items()}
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
