"""Two bandits whose best arm changes: by drifting, and by reversing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from string import ascii_uppercase
from typing import Any, ClassVar

import numpy as np

from ils_gym import checks
from ils_gym.chance import splitmix64
from ils_gym.measures import Games, Measure
from ils_gym.task import Named, Step, Task
from ils_gym.values import Value, Values, by_copy, pick, uniform
from ils_gym.words import figure, listed

MAX_ARMS = len(ascii_uppercase)
WALK_ARMS, LEAST_WIN, MOST_WIN = 4, 1, 100
_NORMAL_BITS = 12


@cache
def _normal_table() -> np.ndarray:
    """Evenly spaced quantiles of the normal distribution. A look-up is faster than a formula."""
    size = 2**_NORMAL_BITS
    quantiles = np.array([NormalDist().inv_cdf((i + 0.5) / size) for i in range(size)])
    return np.asarray(quantiles / quantiles.std(), np.float32)


def _normals(draw: np.ndarray, count: int) -> np.ndarray:
    """Up to five independent normal numbers from each draw, on a new axis before the copies."""
    bits: np.ndarray = draw[..., None, :] >> _NORMAL_BITS * np.arange(count)[:, None]
    bits &= 2**_NORMAL_BITS - 1
    return _normal_table().take(bits, mode="clip")  # none needs clipping, and none is checked


def evidence(wins: np.ndarray, misses: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The log likelihood of these tallies under each chance, on a new first axis."""
    chance = chances.clip(1e-3, 1 - 1e-3)[:, None, None]
    return np.asarray(wins * np.log(chance) + misses * np.log1p(-chance))


@dataclass(kw_only=True)
class Bandit(Task):
    """What the bandits share. Their luck is every arm's net payoff, and which arm is best."""

    draws = 1
    action_name = "Arm"
    graphs: ClassVar[dict[str, str]] = {"action": "choice", "win": "win", "total_win": "total win"}

    def _set_up(self, trials: Any, arms: int, most_won: float, most_lost: Value) -> None:
        checks.check_whole("trials", trials, 1, checks.MAX_TRIALS)
        checks.check_whole("The number of arms", arms, 2, MAX_ARMS)
        self._trials, self._arms = int(trials), arms
        self._most = float(most_won), float(np.max(most_lost))
        self._loses = self._most[1] > 0

    @property
    def horizon(self) -> int:
        return self._trials

    @property
    def action_labels(self) -> tuple[str, ...]:
        return tuple(ascii_uppercase[: self._arms])

    @property
    def max_total(self) -> float | None:
        return None if self._loses else self._trials * self._most[0]

    @property
    def features(self) -> dict[str, float]:
        win, loss = self._most
        totals = {"total_win": self._trials * win, "total_loss": self._trials * loss}
        return {"action": self._arms - 1, "win": win, "loss": loss, **totals}

    def start(self) -> tuple[Values, Values]:
        return (0.0, 0.0), (0, 0.0, 0.0, 0.0, 0.0)

    def step(self, state: Values, action: Value, luck: Values) -> Step:
        (total_win, total_loss), (payoffs, best_action) = state, luck
        win = net = pick(payoffs, action)
        if self._loses:
            win = (abs(net) + net) / 2
        loss = win - net
        total_win = total_win + win
        if self._loses:
            total_loss = total_loss + loss
        return (
            (total_win, total_loss),
            (action, win, loss, total_win, total_loss),
            self.reward(win, loss),
            {"win": win, "loss": loss, "best_action": best_action},
        )

    @property
    def training_hints(self) -> dict[str, float]:
        return {"reach": 10}  # about as long as what a choice reveals stays of use

    def own_measures(self) -> tuple[Measure, ...]:
        meaning = "The share of choices that were the best arm at the time."
        return (Measure("best_arm", "Share of the best arm", meaning, self._chose_best),)

    def _chose_best(self, games: Games, choice: np.ndarray) -> np.ndarray:
        best = games.get("best_action", np.full(choice.shape, -1))
        return np.where(best >= 0, choice == best, np.nan)

    def _opening(self) -> str:
        arms = listed(self.action_labels, "and")
        return f"You will choose between the arms of a slot machine, {arms}, {self.horizon} times."

    def status(self, seen: Named) -> dict[str, str]:
        return {"Total": figure(seen["total_win"] - seen["total_loss"])}

    def feedback(self, seen: Named, info: Named) -> list[str]:
        outcome = f"lost {figure(seen['loss'])}" if seen["loss"] else f"won {figure(seen['win'])}"
        return [f"Arm {self.action_labels[seen['action']]}: you {outcome}."]


@dataclass(kw_only=True)
class RestlessBandit(Bandit):
    """Four arms whose mean wins wander (Daw, O'Doherty, Dayan, Seymour and Dolan 2006).

    Action: arms A to D are 0 to 3.
    Observation: the share of trials played, then `features`, each scaled to 0..1.
    Reward: (win − loss) / `reward_scale`.
    Start: the means are drawn from the walk's stationary distribution.
    End: terminated after `trials` trials. A table of payoffs that runs out starts again.
    """

    trials: int | None = None  # by default 150, or the length of the table
    payoffs: Sequence[Sequence[float]] | None = None  # trials × arms, in place of the walk
    decay: float = 0.9836  # the share of a mean's distance from the centre that outlasts a trial
    centre: float = 50.0
    drift_sd: float = 2.8
    noise_sd: float = 4.0
    reward_scale: float = 100.0
    outcome_scale: float = 100.0
    initial_expectancy: float = 0.5

    binary_wins = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.decay = checks.as_number("decay", self.decay, 0, 0.9999)
        for name in ("centre", "drift_sd", "noise_sd"):
            setattr(self, name, checks.as_number(name, getattr(self, name), 0, MOST_WIN))
        self.reward_scale = checks.as_amount("reward_scale", self.reward_scale)
        self.drifts = self.payoffs is None
        if self.payoffs is None:
            trials, arms, least, most = 150, WALK_ARMS, LEAST_WIN, MOST_WIN
        else:
            self._table = table = checks.as_table("payoffs", self.payoffs)
            (trials, arms), least, most = table.shape, table.min(), table.max()
        self.always_pays = bool(least > 0)
        trials = trials if self.trials is None else self.trials
        self._set_up(trials, arms, max(most, 0), max(-least, 0))

    def reward(self, win: Value, loss: Value) -> Value:
        return (win - loss if self._loses else win) / self.reward_scale

    @property
    def return_meaning(self) -> str:
        return f"the points earned, divided by {self.reward_scale:g}"

    def site(self, draw: np.ndarray) -> np.ndarray:
        """Each mean's distance from the centre, in units of `drift_sd`."""
        return np.asarray(_normals(draw[0], WALK_ARMS) / np.sqrt(1 - self.decay**2), np.float32)

    def luck(self, draws: list[np.ndarray], trial: np.ndarray, site: np.ndarray) -> Values:
        if not self.drifts:
            rows = np.broadcast_to(trial % len(self._table), draws[0].shape)
            return self._table[rows].swapaxes(1, 2), self._table.argmax(axis=1).take(rows)
        decay, centre, drift_sd, noise_sd = (
            np.asarray(x, np.float32)
            for x in (self.decay, self.centre, self.drift_sd, self.noise_sd)
        )
        normals = _normals(draws[0], WALK_ARMS + 1)
        # Only one arm's win is ever seen, so one noise serves all.
        walk, noise = normals[:, :WALK_ARMS], normals[:, WALK_ARMS:]
        for distance in walk:
            distance += decay * site
            site = distance
        wins = drift_sd * walk
        wins += centre + noise_sd * noise
        np.rint(wins, out=wins).clip(LEAST_WIN, MOST_WIN, out=wins)
        a, b, c, d = walk.swapaxes(0, 1)
        later_pair = np.maximum(c, d) > np.maximum(a, b)
        second = (later_pair & (d > c)) | (~later_pair & (b > a))
        best = later_pair.view(np.uint8) * 2 + second.view(np.uint8)  # argmax, at a tenth the cost
        return wins, best.astype(int), walk

    def _chose_best(self, games: Games, choice: np.ndarray) -> np.ndarray:
        if self.drifts:
            return super()._chose_best(games, choice)
        table = self._table.take(np.arange(len(choice)), axis=0, mode="wrap")
        is_best = table == table.max(axis=1, keepdims=True)
        values = np.where(is_best.all(axis=1, keepdims=True), np.nan, is_best)
        return np.asarray(np.take_along_axis(values, choice, axis=1))

    def instructions(self) -> list[str]:
        outcome = "wins or loses" if self._loses else "wins"
        return [
            f"{self._opening()} Each choice {outcome} you points.",
            "What each arm pays changes as you play, so the best arm now may not stay the best. "
            "Try to make your total as large as you can.",
        ]


@dataclass(kw_only=True)
class ReversalLearning(Bandit):
    """Each arm wins with its own chance. Now and then, the chances move on by one arm.

    Action: arms A, B, ... are 0, 1, ...
    Observation: the share of trials played, then `features`, each scaled to 0..1.
    Reward: 1 for a win, and otherwise minus the `penalty`.
    Start: the chances go to the arms in a random order.
    End: terminated after `trials` trials.
    """

    trials: int = 160
    probabilities: Sequence[float] = (0.8, 0.2)
    reverse_every: int | None = 40  # None makes it a plain Bernoulli bandit
    penalty: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._chances = checks.as_numbers("probabilities", self.probabilities, 0, 1)
        if self.reverse_every is not None:
            checks.check_whole("reverse_every", self.reverse_every, 1, checks.MAX_TRIALS)
        self.penalty = checks.as_number("penalty", self.penalty, 0, checks.MAX_AMOUNT)
        self._set_up(self.trials, len(self._chances), 1, self.penalty)

    def reversals(self, trial: np.ndarray) -> np.ndarray:
        """How many times the chances have moved on, after `trial` trials."""
        return np.zeros_like(trial) if self.reverse_every is None else trial // self.reverse_every

    def site(self, draw: np.ndarray) -> np.ndarray:
        """Each arm's chance at the start."""
        lots = splitmix64(draw.view(np.uint64), np.arange(1, self._arms + 1)[:, None])
        return by_copy(self._chances, lots.argsort(axis=0))

    def luck(self, draws: list[np.ndarray], trial: np.ndarray, site: np.ndarray) -> Values:
        arms, moves = np.arange(self._arms), self.reversals(trial) % self._arms
        first_held_by = (arms[:, None] - moves[:, None]) % self._arms  # (trials, arms, copies)
        best_after = (site.argmax(axis=0) + arms[:, None]) % self._arms  # by moves and copy
        wins = uniform(draws[0])[:, None] < by_copy(site, first_held_by)
        payoffs = np.where(wins, 1.0, 0.0 - self.penalty) if self._loses else wins.astype(float)
        return payoffs, by_copy(best_after, moves)

    def first_arms(self, action: np.ndarray) -> np.ndarray:
        """For (trials, games) of actions, the arm that began with the chosen one's chance."""
        moves = self.reversals(np.arange(len(action))[:, None])
        return np.asarray((action - moves) % self._arms)

    def tallies(self, games: Games) -> tuple[np.ndarray, np.ndarray]:
        """Wins and misses, of (arms, games), under the chance that each arm began with."""
        action, won = games["action"], games["win"] > games.get("loss", 0)
        tried = (self.first_arms(action) == np.arange(self._arms)[:, None, None]) & (action >= 0)
        return (tried & won).sum(axis=1), (tried & ~won).sum(axis=1)

    def _chose_best(self, games: Games, choice: np.ndarray) -> np.ndarray:
        """Where nobody recorded the best arm, the chance that it was, given the whole game."""
        recorded = super()._chose_best(games, choice)
        if self.varying:
            return recorded
        *others, best = evidence(*self.tallies(games), np.sort(self._chances))
        log_odds = best - np.logaddexp.reduce(others)
        was_best = np.exp(log_odds - np.logaddexp.reduce(log_odds))
        inferred = np.take_along_axis(was_best, self.first_arms(choice), axis=0)
        return np.where(np.isnan(recorded), inferred, recorded)

    def instructions(self) -> list[str]:
        miss = f"loses you {figure(self.penalty)}" if self._loses else "wins nothing"
        change = "" if self.reverse_every is None else ", and this may change as you play"
        return [
            f"{self._opening()} Each choice either wins you 1 point or {miss}.",
            f"The arms differ in how often they win{change}. "
            "Try to make your total as large as you can.",
        ]
