"""An agent playing whole episodes of a task's vector env."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ils_agents.agent import Agent


def play(env: Any, agent: Agent, seed: int) -> Iterator[dict[str, np.ndarray]]:
    """One episode in each copy. Yields each trial's action, info and reward."""
    observations, _ = env.reset(seed=seed)
    agent.reset(seed=seed)
    for _ in range(env.unwrapped.task.horizon):
        actions = agent.act(observations)
        observations, rewards, terminated, truncated, info = env.step(actions)
        agent.update(actions, rewards, terminated, truncated, info)
        outcomes = {name: values for name, values in info.items() if not name.startswith("_")}
        yield {"action": np.reshape(actions, len(actions)), **outcomes, "reward": rewards}
