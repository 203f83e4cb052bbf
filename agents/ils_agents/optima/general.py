"""Searches that work on any task, by playing its rules."""

from functools import partial
from typing import Any

import numpy as np

from ils_agents import cohort
from ils_agents.baselines import fixed
from ils_agents.cognitive import CognitiveAgent
from ils_agents.env_facts import EnvFacts
from ils_agents.model import Array, Context, State
from ils_agents.models.kalman import KalmanFilter
from ils_agents.optima.solution import Solution, greedy, planned
from ils_agents.playing import play
from ils_gym import Task, make_vec

_PLAN_TRIALS = 4_000_000  # played in each round of the search for a plan
_PLAN_ROUNDS = 12
_MOST_PLANS = 20_000
_LEARNERS = 128


def solve(task: Task) -> Solution:
    steady = Solution(
        partial(fixed.best_fixed, task=task),
        False,
        "the best fixed policy, which no other that was tried beat",
        "which fixed choice pays best",
    )
    if not task.n_actions:
        return steady
    if task.draws or task.varying:
        rival = tuned_learner(task, "how fast to learn and how much to explore")
    else:
        rival = best_plan(task)
    return max(rival, steady, key=partial(_mean_return, task))


def _mean_return(task: Task, solution: Solution) -> float:
    env = make_vec(task, fixed.search_episodes(task, 10))
    agent, seed = solution.agent(EnvFacts.of(env)), int(fixed.search_stream().generate_state(1)[0])
    return float(np.mean(sum(step["reward"] for step in play(env, agent, seed))))


def best_plan(task: Task) -> Solution:
    """For a task without luck: the best cycle of two actions, improved one stretch at a time."""
    rng = np.random.default_rng(fixed.search_stream())
    count = min(_MOST_PLANS, _PLAN_TRIALS // task.horizon)
    trial = np.arange(task.horizon)[:, None]
    longest = min(task.horizon, 2 * int(task.training_hints.get("reach", task.horizon)))

    first, second = rng.integers(task.n_actions, size=(2, count))
    one, other = rng.integers(1, longest + 1, size=(2, count))
    plans = np.where(trial % (one + other) < one, first, second)
    for _ in range(_PLAN_ROUNDS):
        best = plans[:, _returns(task, plans).argmax()]
        # Each rival puts a stretch of one action in place of another stretch, which may be longer
        # or shorter. The first rival is the best plan itself.
        start = rng.integers(task.horizon, size=count)
        added, removed = (longest ** rng.random((2, count))).astype(int) - 1
        removed[::2] = added[::2]
        added[0] = removed[0] = 0
        kept = best.take(np.where(trial < start, trial, trial - added + removed), mode="clip")
        plans = np.where((start <= trial) & (trial < start + added), first, kept)
    return Solution(
        planned(best),
        False,
        "a sequence of choices, from a search over cycles and small changes to them",
        "what every sequence of choices pays",
    )


def _returns(task: Task, plans: np.ndarray) -> np.ndarray:
    state, returns = task.start()[0], np.zeros(plans.shape[1])
    for actions in plans:
        state, _, rewards, _ = task.step(state, actions, ())
        returns += rewards
    return returns


class GreedyKalman(KalmanFilter):
    def logits(self, state: State, t: Array) -> Array:
        return greedy(super().logits(state, t))


def tuned_learner(task: Task, knows: str, **known: float) -> Solution:
    """The Kalman filter that earns most, among many. `known` fixes some of its parameters."""
    rng = np.random.default_rng(fixed.search_stream())

    def spread(low: float, high: float) -> np.ndarray:
        return np.exp(rng.uniform(np.log(low), np.log(high), _LEARNERS))

    rivals: dict[str, Any] = {
        "retention": 1 - spread(1e-4, 0.3),
        "drift": spread(1e-5, 10),
        "prior_variance": spread(0.1, 100),
        # Only their ratio matters, and it must suit outcomes of any size.
        "inverse_temperature": spread(0.01, 10),
        "exploration_bonus": spread(0.01, 10),
    } | {name: np.full(_LEARNERS, value) for name, value in known.items()}
    batch = _LEARNERS, fixed.search_episodes(task, _LEARNERS * max(1, task.n_actions // 4))
    model = GreedyKalman(Context.of(task), batch, **{k: v[:, None] for k, v in rivals.items()})
    returns = sum(step["reward"] for step in cohort.play(task, model, fixed.search_stream()))
    best = {name: values[np.mean(returns, axis=1).argmax()] for name, values in rivals.items()}
    return Solution(
        partial(CognitiveAgent, GreedyKalman, **best),
        False,
        "a Kalman filter that takes the action of highest value plus a bonus for uncertainty",
        knows,
    )
