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
    middle,
    rough_units,
    tidy,
)
from ils_gym.task import Task

_REPLAYED_TRIALS = 100_000  # at least, so that rare amounts turn up
_FEW_AMOUNTS = 50  # a task that pays more amounts than this is taken to pay any
_ROUND = np.array([1, 2, 2.5, 5, 10])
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
    ratio = tidy(float(largest(np.abs(net)) / largest(np.abs(replayed))))
    unknown = np.full(count, np.nan)

    paid, possible = (np.unique(x[~np.isnan(x)].astype(np.float32)) for x in (net, replayed))
    if not task.draws:
        same = replayed[:, :count]
        units = [unit for unit in (1.0, ratio) if close(net / unit, same)[~np.isnan(same)].all()]
    elif len(possible) <= _FEW_AMOUNTS:
        # The largest amount on record need not be the task's largest, which may be rare.
        tops = largest(np.abs(net)) / np.unique(np.abs(possible[possible != 0]))[::-1]
        units = [
            unit
            for unit in (1.0, *map(tidy, tops))
            if close(paid[:, None] / unit, possible).any(axis=1).all()
        ]
    else:
        units = [_round_unit(net, replayed)]
        if np.isnan(units[0]):
            why = "they are no round multiple of what the task pays"
            return Explanation(np.nan, why, [_not_paid(task)] * count, unknown)

    if not units:
        why = "that makes the largest outcome as large as the task's"
        return Explanation(ratio, why, [_not_paid(task)] * count, rough_units(net, ratio))
    why = "that makes them the amounts that the task pays"
    for unit in units[:1] if units[0] == 1 else units:
        if not (task.draws and _pays_otherwise(net / unit, games["action"], replayed, action)):
            return Explanation(
                unit, why, [Found(task, "the task as it was named")] * count, unknown
            )
    found = Found(None, f"their choices paid more or less than usual; {_ADVICE}", task)
    return Explanation(units[0], why, [found] * count, unknown)


def _not_paid(task: Task) -> Found:
    return Found(None, f"their outcomes are not those that the task pays; {_ADVICE}", task)


def _round_unit(net: np.ndarray, replayed: np.ndarray) -> float:
    """For a task that pays any amount: 1, or a round factor that fits the large ones, or NaN."""
    theirs, usual = (np.abs(x[np.abs(x) > 0]) for x in (net, replayed))
    if not len(theirs):
        return np.nan
    ratio = np.quantile(theirs, 0.9) / np.quantile(usual, 0.9)
    if 1 / 1.6 < ratio < 1.6:
        return 1.0
    factors = _ROUND * 10 ** np.floor(np.log10(ratio))
    return tidy(middle(factors[close(ratio, factors, 0.1 * factors)]))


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
