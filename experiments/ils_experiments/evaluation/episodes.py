"""Agents playing whole episodes of a vector env."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from ils_agents import Agent
from ils_gym import InputError, make_task, task_id

MAX_ROWS = 20_000_000


def check_size(trials: int) -> None:
    if trials > MAX_ROWS:
        raise InputError(f"{trials:,} trials in all are over the limit of {MAX_ROWS:,}. Lower -n.")


def make_copies(task: str, copies: int, settings: Mapping[str, Any] | None = None) -> Any:
    make_task(task, **settings or {})  # make_vec would take some wrong keywords as its own
    return gym.make_vec(task_id(task), copies, **settings or {})


def play(env: Any, agent: Agent, seed: int) -> Iterator[dict[str, np.ndarray]]:
    """One episode in each copy. Yields each trial's action, info and reward."""
    observations, _ = env.reset(seed=seed)
    agent.reset(seed=seed)
    for _ in range(env.unwrapped.task.horizon):
        actions = agent.act(observations)
        observations, rewards, terminated, truncated, info = env.step(actions)
        agent.update(actions, rewards, terminated, truncated, info)
        outcomes = {name: values for name, values in info.items() if not name.startswith("_")}
        yield {"action": actions.reshape(len(actions)), **outcomes, "reward": rewards}
