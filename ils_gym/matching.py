"""The two-button matching task, where each button's reward depends on the recent choices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ils_gym import checks
from ils_gym.measures import Games
from ils_gym.task import Named, Step, Task
from ils_gym.values import Value, Values, lookup
from ils_gym.words import figure, percent

MAX_WINDOW = 1000


def _at_tenths(*rewards: float) -> list[tuple[float, float]]:
    return [(index / 10, reward) for index, reward in enumerate(rewards)]


# fmt: off
SCHEDULES: dict[str, dict[str, Any]] = {
    # This project's own: Belogolova and Daitch say only that one button throughout pays best.
    "extremes": {"window": 40, "trials": 240, "A": [(0, .2), (1, 1)], "B": [(0, 1), (1, .2)]},
    # Read off Figure 10 of Montague, Dayan and Sejnowski (1996).
    "montague1996": {
        "window": 40, "trials": 250,
        "A": _at_tenths(.50, .45, .41, .25, .22, .19, .20, .208, .217, .227, .238),
        "B": _at_tenths(.25, .238, .227, .25, .312, .333, .358, .385, .616, .744, .874),
    },
    # Read off Otto et al. (2010).
    "rising-optimum": {
        "window": 20, "trials": 250,
        "A": [
            (0, .38), (.2, .30), (.3, .25), (.35, .225), (.4, .215),
            (.45, .21), (.5, .22), (.55, .25), (.6, .29), (1, .73),
        ],
        "B": [(0, .19), (.3, .25), (.55, .40), (.6, .44), (1, .88)],
    },
    # Gureckis and Love (2009), divided by 100.
    "farming-on-mars": {
        "window": 10, "trials": 500, "A": [(0, .1), (1, .8)], "B": [(0, .3), (1, 1)],
    },
}
# fmt: on


def counts_of_a(actions: np.ndarray, window: int) -> np.ndarray:
    """For (trials, games) of actions: the presses of A in the window, at the start and after each.

    A missed trial, whose action is -1, leaves the window as it was.
    """
    played = actions >= 0
    pressed_a = np.take_along_axis(actions == 0, np.argsort(~played, axis=0, kind="stable"), axis=0)
    at_start = np.broadcast_to(np.arange(window)[:, None] % 2 == 0, (window, actions.shape[1]))
    so_far = np.pad(np.concatenate([at_start, pressed_a]).cumsum(axis=0), ((1, 0), (0, 0)))
    presses = np.pad(played.cumsum(axis=0), ((1, 0), (0, 0)))
    return np.take_along_axis(so_far[window:] - so_far[:-window], presses, axis=0)


@dataclass(kw_only=True)
class Matching(Task):
    """Press A or B. The reward depends on the button, and on A's share of the last few choices.

    Action: 0 is A and 1 is B.
    Observation: the share of trials played, then `features`, each scaled to 0..1.
    Reward: the schedule's value at A's share of the `window` choices before this one.
    Start: the window holds A, B, A, B, ...
    End: terminated after `trials` trials.
    """

    # A name in SCHEDULES, or {"A": [[share, reward], ...], "B": [...]}, linear between points.
    schedule: str | Mapping[str, Any] = "extremes"
    trials: int | None = None  # by default, the schedule's
    window: int | None = None
    observe_fraction: bool = False

    always_pays = True
    variant_keywords = ("schedule",)
    action_name = "Button"
    graphs: ClassVar[dict[str, str]] = {"action": "choice", "win": "reward", "total": "total"}

    def __post_init__(self) -> None:
        super().__post_init__()
        schedule = self._chosen_schedule()
        self.trials = trials = schedule["trials"] if self.trials is None else self.trials
        self.window = window = schedule["window"] if self.window is None else self.window
        checks.check_whole("trials", trials, 1, checks.MAX_TRIALS)
        checks.check_whole("window", window, 1, MAX_WINDOW)
        checks.check_flag("observe_fraction", self.observe_fraction)
        self._trials, self._window = int(trials), int(window)
        self._curves = [
            checks.as_points(f"schedule {button}", schedule[button], checks.MAX_AMOUNT)
            for button in self.action_labels
        ]
        if any(shares[0] != 0 or shares[-1] != 1 for shares, _ in self._curves):
            raise checks.InputError("Each button's schedule must run from x = 0 to x = 1.")
        self._largest_reward = max(float(rewards.max()) for _, rewards in self._curves)
        self._fractions = np.arange(window + 1) / window
        self._rewards = self.rewards_at(self._fractions).T.ravel()

    def _chosen_schedule(self) -> dict[str, Any]:
        if isinstance(self.schedule, str) and self.schedule in SCHEDULES:
            return SCHEDULES[self.schedule]
        if isinstance(self.schedule, Mapping) and set(self.schedule) == {"A", "B"}:
            return SCHEDULES["extremes"] | dict(self.schedule)
        own = 'or your own as {"A": [[x, reward], ...], "B": [[x, reward], ...]}'
        raise checks.unknown("schedule", self.schedule, [*SCHEDULES, own])

    def rewards_at(self, fraction_a: np.ndarray) -> np.ndarray:
        """The rewards of A and of B, on the first axis."""
        return np.array([np.interp(fraction_a, *curve) for curve in self._curves])

    @property
    def horizon(self) -> int:
        return self._trials

    @property
    def action_labels(self) -> tuple[str, ...]:
        return ("A", "B")

    @property
    def max_total(self) -> float:
        return self._trials * self._largest_reward

    @property
    def features(self) -> dict[str, float]:
        seen = {"action": 1, "win": self._largest_reward, "loss": 1, "total": self.max_total}
        return seen | {"fraction_a": 1} if self.observe_fraction else seen

    def start(self) -> tuple[Values, Values]:
        chose_a = tuple(1 - place % 2 for place in range(self._window))
        seen = (0, 0.0, 0.0, 0.0, sum(chose_a) / self._window)
        return (chose_a, sum(chose_a), 0.0), seen[: len(self.features)]

    def step(self, state: Values, action: Value, luck: Values) -> Step:
        chose_a, count_a, total = state
        win = lookup(self._rewards, count_a + count_a + action)
        newest = 1 - action
        count_a = count_a + newest - chose_a[0]
        total = total + win
        info = {"win": win, "loss": win - win, "fraction_a": lookup(self._fractions, count_a)}
        seen: Values = (action, win, 0.0, total)
        if self.observe_fraction:
            seen += (info["fraction_a"],)
        return (chose_a[1:] + (newest,), count_a, total), seen, +win, info  # noqa: RUF005 (faster)

    def _recorded_features(self, games: Games) -> dict[str, np.ndarray]:
        counts = counts_of_a(games["action"], self._window)
        return super()._recorded_features(games) | {"fraction_a": counts[1:] / self._window}

    @property
    def training_hints(self) -> dict[str, float]:
        return {"reach": self._window}

    def instructions(self) -> list[str]:
        return [
            f"You will choose between two buttons, A and B, {self.horizon} times. Each choice "
            "earns a reward, which is added to your total.",
            "Rewards can change as you play. Try to make your total as large as you can.",
        ]

    def status(self, seen: Named) -> dict[str, str]:
        shown = {"Total": figure(seen["total"])}
        if self.observe_fraction:
            shown["Recent share of A"] = percent(seen["fraction_a"])
        return shown

    def feedback(self, seen: Named, info: Named) -> list[str]:
        return [f"Button {self.action_labels[seen['action']]} earned {figure(seen['win'])}."]
