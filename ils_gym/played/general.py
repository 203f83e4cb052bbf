"""Explaining the games of a task that says nothing about how, by playing the same actions again."""

from functools import singledispatch

import numpy as np

from ils_gym.chance import Dealer, new_keys
from ils_gym.checks import InputError
from ils_gym.measures import Games
from ils_gym.played.findings import (
    SURE,
    Explanation,
    Found,
    close,
    largest,
    lingers,
    rough_units,
    tidy,
)
from ils_gym.task import Task

_REPLAYED_TRIALS = 100_000  # at least, so that rare amounts turn up
_FEW_AMOUNTS = 50  # a task that pays more amounts than this is taken to pay any
_ADVICE = "pass the keywords that they played with"


@singledispatch
def explain(task: Task, games: Games) -> Explanation:
    """The unit of money in `games`, and for each the task as it was played."""
    count = games["action"].shape[1]
    try:
        task = task.lasting(len(games["action"]))
    except InputError:  # a fixed horizon, and nothing is known of later trials
        games = {name: values[: task.horizon] for name, values in games.items()}
    net = games["win"] - games["loss"]
    action, replayed = _replay(task, games["action"])
    paid, possible = (np.unique(x[~np.isnan(x)].astype(np.float32)) for x in (net, replayed))
    ratio = tidy(float(largest(np.abs(net)) / largest(np.abs(replayed))))

    for unit in (1.0, ratio):
        if not task.draws:
            known = ~np.isnan(replayed[:, :count])
            fits = close(net / unit, replayed[:, :count])[known].all()
        elif len(possible) <= _FEW_AMOUNTS:
            fits = close(paid[:, None] / unit, possible).any(axis=1).all()
        else:
            fits = unit == 1 and 0.5 < np.nanmean(np.abs(net)) / np.nanmean(np.abs(replayed)) < 2
        if fits:
            found = Found(task, "the task as it was named")
            if task.draws and _pays_otherwise(net / unit, games["action"], replayed, action):
                found = Found(None, f"their choices paid more or less than usual; {_ADVICE}", task)
            why = "that makes them the amounts that the task pays"
            return Explanation(unit, why, [found] * count, np.full(count, np.nan), unit == 1)

    found = Found(None, f"their outcomes are not those that the task pays; {_ADVICE}", task)
    why = "that makes the largest outcome as large as the task's"
    return Explanation(ratio, why, [found] * count, rough_units(net, ratio))


def _replay(task: Task, action: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The actions, side by side as often as needed, and their net outcomes on fresh luck."""
    action = np.tile(action, 1 + _REPLAYED_TRIALS // action.size if task.draws else 1)
    net = np.empty(action.shape)
    state, _ = task.start()
    dealer = Dealer(task, new_keys(np.random.default_rng(0), action.shape[1]))
    for trial, luck in zip(range(len(action)), dealer, strict=False):
        state, _, _, info = task.step(state, action[trial].clip(0), luck)
        net[trial] = info["win"] - info["loss"]
    # After a missed trial, the state is no longer the player's.
    known = action >= 0 if task.draws else np.logical_and.accumulate(action >= 0)
    return action, np.where(known, net, np.nan)


def _pays_otherwise(
    net: np.ndarray, action: np.ndarray, replayed: np.ndarray, replayed_action: np.ndarray
) -> bool:
    surprise, differs = np.zeros(replayed.shape), False
    for choice in np.unique(action[action >= 0]):
        usual, theirs = replayed[replayed_action == choice], net[action == choice]
        surprise[replayed_action == choice] = usual - usual.mean()
        error = usual.std() * np.sqrt(1 / len(usual) + 1 / len(theirs))
        margin = SURE * error + np.ptp(usual) / len(theirs)
        differs |= not close(theirs.mean(), usual.mean(), margin)
    # Where luck lasts, a player who learns it earns more than the same actions do on other luck.
    return differs and not lingers(surprise, replayed_action)
