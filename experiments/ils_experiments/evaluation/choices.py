"""How well any policy predicts people's choices, once it is allowed to be noisy as they are."""

from typing import Any

import numpy as np

from ils_agents import Agent
from ils_experiments.evaluation.demonstrations import Replay
from ils_experiments.evaluation.episodes import takes_batches
from ils_gym import InputError, Task

TEMPERATURES = (0.01, 100.0)
_LEAST_LAPSE = 1e-6


def probabilities(agent: Agent, task: Task, replay: Replay) -> np.ndarray:
    """(steps, games, actions): the agent's chances, after living through each person's trials."""
    games = len(replay.lengths)
    if takes_batches(agent, task, games):
        return _relived(agent, task, replay, slice(None))
    return np.stack([_relived(agent, task, replay, game) for game in range(games)], axis=1)


def _relived(agent: Agent, task: Task, replay: Replay, games: int | slice) -> np.ndarray:
    agent.reset(seed=0)
    chances = []
    for step, actions in enumerate(replay.actions[:, games]):
        observation = replay.observations[step, games]
        if hasattr(agent, "probabilities"):
            chances.append(np.array(agent.probabilities(observation), float))
        else:
            chances.append(np.eye(task.n_actions)[agent.act(observation)])
        going = np.zeros(np.shape(actions), bool)[()]
        info = {"win": replay.wins[step, games], "loss": replay.losses[step, games]}
        agent.update(actions, replay.rewards[step, games], going, going, info)
    return np.array(chances)


def score(chances: np.ndarray, replay: Replay) -> dict[str, float]:
    """Fits p = (1 − lapse) × softmax(log chances / temperature) + lapse / actions, to everyone."""
    from scipy.optimize import minimize  # slow to import

    scored = (np.arange(len(chances))[:, None] < replay.lengths) & ~replay.forced
    chances, taken = chances[scored], replay.actions[scored]
    if not ((chances >= 0).all() and np.allclose(chances.sum(axis=1), 1, atol=1e-3)):
        raise InputError("An agent's probabilities() must give chances that sum to 1.")
    with np.errstate(divide="ignore"):
        logs = np.ascontiguousarray(np.log(chances / chances.max(axis=1, keepdims=True)).T)
    places = taken * len(taken) + np.arange(len(taken))

    def losses(values: Any) -> np.ndarray:
        weights, lapse = np.exp(logs / np.exp(values[0])), values[1]
        chosen = weights.take(places) / weights.sum(axis=0)
        return np.asarray(-np.log((1 - lapse) * chosen + lapse / len(logs)))

    starts = [(np.log(temperature), 0.3) for temperature in (0.1, 1, 10)]
    start = min(starts, key=lambda values: (losses(values).mean(), abs(values[0])))
    bounds = np.log(TEMPERATURES), (_LEAST_LAPSE, 1)
    best = minimize(lambda values: losses(values).mean(), start, bounds=bounds).x

    owner = replay.person[np.nonzero(scored)[1]]
    each = losses(best)
    residuals = np.bincount(owner, each - each.mean())  # people are independent; choices are not
    people = len(np.unique(owner))
    error = (
        np.sqrt((residuals**2).sum() * people / (people - 1)) / len(each) if people > 1 else np.nan
    )
    return {
        "nll": each.mean(),
        "nll_se": error,
        "chance_nll": np.log(len(logs)),
        # Any temperature leaves a policy that is certain, or indifferent, as it is.
        "temperature": np.exp(best[0]) if np.isfinite(logs[logs < 0]).any() else np.nan,
        "lapse_rate": best[1] if logs.any() else np.nan,
        "people": people,
        "choices": len(each),
    }
