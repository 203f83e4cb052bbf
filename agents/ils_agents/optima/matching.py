"""The matching task has no luck, so its optimum is one sequence of choices."""

import numpy as np

from ils_agents.optima.solution import Solution, planned
from ils_gym.matching import Matching

_MAX_STATES = 300_000_000  # windows times trials


def solve(task: Matching) -> Solution | None:
    """Backward induction. A state is the window as bits, with 1 for A and the newest lowest."""
    chose_a = task.start()[0][0]
    size, states = len(chose_a), 2 ** len(chose_a)
    if task.varying or states * max(task.horizon, 100) > _MAX_STATES:
        return None
    # The oldest choice is on the first axis, since the next state does not depend on it.
    shares = np.bitwise_count(np.arange(states)).reshape(2, -1) / size
    reward_a, reward_b = task.rewards_at(shares)
    values, a_is_best = np.zeros(states), []
    for _ in range(task.horizon):
        with_a, with_b = reward_a + values[1::2], reward_b + values[::2]
        a_is_best.append(np.packbits(with_a >= with_b, bitorder="little"))
        values = np.maximum(with_a, with_b, out=with_a).ravel()

    state, actions = int("".join(map(str, chose_a)), 2), []
    for best in reversed(a_is_best):
        choose_a = int(best[state // 8]) >> state % 8 & 1
        actions.append(1 - choose_a)
        state = (2 * state + choose_a) % states
    method = "a sequence of choices, by dynamic programming over every window"
    return Solution(planned(np.array(actions)), True, method, "the schedule and the window")
