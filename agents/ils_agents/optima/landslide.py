"""Investing pays while much property is left, and while enough rounds remain to protect it."""

from functools import partial
from typing import Any

import numpy as np

from ils_agents.baselines import fixed
from ils_agents.optima.solution import Solution, following
from ils_gym.chance import Dealer, new_keys
from ils_gym.landslide import Landslide

# When to stop with the property whole, as a share of the rounds; and how much sooner after damage.
_STOPS = (*np.arange(0, 1, 1 / 15), 1.5, 4, 100)
_POWERS = (0, 0.5, 0.75, 1)


def solve(task: Landslide) -> Solution:
    """Income, property and the investment ratio are continuous, so there is no exact solution."""
    stops, powers = (grid.reshape(-1, 1) for grid in np.meshgrid(_STOPS, _POWERS))
    stops = stops * task.horizon
    keys = new_keys(
        np.random.default_rng(fixed.search_stream()), fixed.search_episodes(task, len(stops))
    )
    dealer = Dealer(task, keys)
    (state, seen), returns = dealer.task.start(), np.zeros((len(stops), len(keys)))
    for trial, luck in enumerate(dealer):
        shown = dict(zip(task.observation_scales, (trial, *seen), strict=True))
        actions = np.broadcast_to(_invest(task, stops, powers, shown), returns.shape)
        state, seen, rewards, _ = dealer.task.step(state, actions, luck)
        returns = returns + rewards
    # Where stopping gains next to nothing, luck would pick the winner. It must be clearly ahead.
    always = len(_STOPS) - 1
    gains = returns - returns[always]
    best = int(gains.mean(axis=1).argmax())
    if gains[best].mean() <= 3 * gains[best].std() / np.sqrt(len(keys)) + 1e-3 * gains.std():
        best = always
    stop, power = stops.item(best), powers.item(best)
    until = f"{stop:.3g}" + (f" × (share of property left)^{power:g}" if power else "")
    method = f"invest the most while the rounds played are under {until}, and then the least"
    if stop >= task.horizon and not power:
        method = "invest the most in every round"
    knows = "how well such rules pay, from many simulated episodes"
    return Solution(following(partial(_invest, task, stop, power)), False, method, knows)


def _invest(task: Landslide, stop: Any, power: Any, seen: dict[str, Any]) -> np.ndarray:
    left = seen["property"] / task.observation_scales["property"]
    most = task.n_actions - 1 if task.n_actions else 1
    return np.where(seen["trial"] < stop * left**power, most, 0)
