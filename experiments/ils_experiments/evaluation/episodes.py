"""Agents playing whole episodes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ils_agents import Agent
from ils_agents.playing import play
from ils_gym import InputError, Task, make_env, make_vec

__all__ = ["check_size", "make_copies", "play", "play_any", "takes_batches"]

MAX_ROWS = 20_000_000


def check_size(trials: int) -> None:
    if trials > MAX_ROWS:
        raise InputError(f"{trials:,} trials in all are over the limit of {MAX_ROWS:,}. Lower -n.")


def make_copies(task: str, copies: int, settings: Mapping[str, Any] | None = None) -> Any:
    return make_vec(task, copies, **settings or {})


def play_any(task: Task, copies: int, agent: Agent, seed: int) -> Iterator[dict[str, np.ndarray]]:
    """As `play`, also for an agent that was written for a single env. It meets the same luck."""
    if takes_batches(agent, task, copies):
        yield from play(make_vec(task, copies), agent, seed)
        return
    env, bits = make_env(task), np.random.PCG64(seed)
    episodes = []
    for own_seed in np.random.SeedSequence(seed).generate_state(copies).tolist():
        env.np_random = np.random.Generator(bits)  # the env keys its luck as the next copy would
        agent.reset(seed=own_seed)
        episodes.append(_one_episode(env, agent))
    columns = {name: np.array([episode[name] for episode in episodes]).T for name in episodes[0]}
    for trial in range(task.horizon):
        yield {name: values[trial] for name, values in columns.items()}


def _one_episode(env: Any, agent: Agent) -> dict[str, np.ndarray]:
    (observation, _), steps = env.reset(), []
    for _ in range(env.unwrapped.task.horizon):
        action = agent.act(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        agent.update(action, reward, terminated, truncated, info)
        steps.append({"action": np.ravel(action)[0], **info, "reward": reward})
    return {name: np.array([step[name] for step in steps]) for name in steps[0]}


def takes_batches(agent: Agent, task: Task, copies: int) -> bool:
    """The policy API does not say, so a user's agent is tried on the first trials of a batch."""
    if type(agent).__module__.startswith("ils_agents."):
        return True
    # In a square batch, an agent could take a row for one value of an observation, and not fail.
    square = copies == len(task.observation_scales)
    try:
        for size in (copies, copies + 1) if square else (copies,):
            list(zip(range(3), play(make_vec(task, size), agent, 0), strict=False))
    except Exception:  # a real fault comes up again in the single env
        return False
    return True
