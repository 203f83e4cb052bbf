"""Behaviour measures: what a task declares, to describe people and to check models and agents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

# Arrays of (trials, games): `action`, `win` and `loss`, and any more of the task's info.
# The action is -1 on a missed trial, and after the end of a shorter game.
Games: TypeAlias = Mapping[str, np.ndarray]

MAX_SHARES = 10  # with more actions than this, a share for each is no summary


@dataclass(frozen=True)
class Measure:
    """A value for each trial. Its mean over the trials where it applies describes a player."""

    name: str
    title: str
    meaning: str
    # The value of `choice` on each trial, after the earlier trials of `games`.
    value: Callable[[Games, np.ndarray], np.ndarray]
    limits: tuple[float, float] = (0.0, 1.0)

    def __call__(self, games: Games, instead: int | None = None) -> np.ndarray:
        """Values of (trials, games), NaN where the measure does not apply.

        With `instead`, each trial's value had that action been chosen after the real history.
        """
        action = games["action"]
        choice = action if instead is None else np.full(action.shape, instead)
        return np.where(action >= 0, self.value(games, choice), np.nan)


def action_shares(labels: Sequence[str]) -> tuple[Measure, ...]:
    """Each action's share of the choices. Of two actions, the first says it all."""
    if len(labels) > MAX_SHARES:
        return ()
    return tuple(
        Measure(
            f"share_{label}",
            f"Share of {label}",
            f"The share of choices that were {label}.",
            partial(_is, action),
        )
        for action, label in enumerate(labels[:1] if len(labels) == 2 else labels)
    )


def staying(*, can_lose: bool, always_pays: bool) -> tuple[Measure, Measure]:
    """Repeating a choice after a good outcome, and after a bad one."""
    verdict: Callable[[np.ndarray], np.ndarray]
    if always_pays:
        verdict = _against_earlier
        good, bad = (f"paid {how} than the game's average so far" for how in ("no less", "less"))
    elif can_lose:
        verdict, good, bad = np.sign, "won more than it lost", "lost more than it won"
    else:
        verdict, good, bad = _paid, "paid something", "paid nothing"
    win, loss = (
        Measure(
            f"stay_after_{outcome}",
            f"Staying after a {outcome}",
            f"The share of choices that repeat the last one, when that one {words}.",
            partial(_stayed, verdict, sign),
        )
        for outcome, words, sign in (("win", good, 1), ("loss", bad, -1))
    )
    return win, loss


def general_measures(labels: Sequence[str], net: np.ndarray) -> tuple[Measure, ...]:
    """The measures of data with no task, whose trials had these net outcomes."""
    stays = staying(can_lose=bool((net < 0).any()), always_pays=not (net <= 0).any())
    return (*action_shares(labels), *stays)


def _is(action: int, games: Games, choice: np.ndarray) -> np.ndarray:
    return np.asarray(choice == action)


def _paid(net: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(net), np.nan, np.where(net > 0, 1, -1))


def _against_earlier(net: np.ndarray) -> np.ndarray:
    played = ~np.isnan(net)
    count = played.cumsum(axis=0)
    # An outcome is above the mean that includes it just when it is above the earlier ones' mean.
    above = net * count >= np.nancumsum(net, axis=0) * (1 - 1e-9)
    return np.where(played & (count > 1), np.where(above, 1, -1), np.nan)


def _stayed(
    verdict: Callable[[np.ndarray], np.ndarray], sign: int, games: Games, choice: np.ndarray
) -> np.ndarray:
    action = games["action"]
    net = np.where(action >= 0, games["win"] - games["loss"], np.nan)
    values = np.full(action.shape, np.nan)
    values[1:] = np.where(verdict(net)[:-1] == sign, choice[1:] == action[:-1], np.nan)
    return values
