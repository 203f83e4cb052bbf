"""An agent for a vector env whose copies play different tasks."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ils_agents.agent import Agent
from ils_agents.env_facts import EnvFacts
from ils_gym import Task


def for_each_task(
    env: EnvFacts, kind: Callable[[Task], Hashable], make: Callable[[EnvFacts, Any], Agent]
) -> Agent:
    """An agent for each `kind` of task among the copies. `make` is also told which copies."""
    groups: dict[Hashable, list[int]] = {}
    for copy, task in enumerate(env.each_task):
        groups.setdefault(task and kind(task), []).append(copy)
    if len(groups) < 2:
        return make(env, slice(None))
    parts = []
    for copies in groups.values():
        own = replace(env, copies=len(copies), task=env.each_task[copies[0]], each_task=())
        parts.append((copies, make(own, copies)))
    return MixedAgent(parts)


class MixedAgent(Agent):
    """Each of its agents plays some of the copies."""

    def __init__(self, parts: list[tuple[list[int], Agent]]) -> None:
        self.parts = parts
        self._order = np.argsort(np.concatenate([copies for copies, _ in parts]))

    def reset(self, seed: int | None = None, mask: np.ndarray | None = None) -> None:
        seeds = np.random.SeedSequence(seed).generate_state(len(self.parts)).tolist()
        for (copies, agent), own in zip(self.parts, seeds, strict=True):
            agent.reset(None if seed is None else own, _share(mask, copies))

    def probabilities(self, observation: Any) -> np.ndarray:
        return self._joined([a.probabilities(_share(observation, c)) for c, a in self.parts])

    def act(self, observation: Any) -> Any:
        return self._joined([a.act(_share(observation, c)) for c, a in self.parts])

    def update(self, action: Any, reward: Any, terminated: Any, truncated: Any, info: Any) -> None:
        for copies, agent in self.parts:
            agent.update(
                *(_share(x, copies) for x in (action, reward, terminated, truncated, info))
            )

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        actions, states = [], []
        for (copies, agent), own in zip(self.parts, state or [None] * len(self.parts), strict=True):
            seen, starting = _share(observation, copies), _share(episode_start, copies)
            action, own = agent.predict(seen, own, starting, deterministic)
            actions.append(action)
            states.append(own)
        return self._joined(actions), tuple(states)

    def _joined(self, values: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(values)[self._order]


def _share(values: Any, copies: list[int]) -> Any:
    """These copies' part of an array, a list or an info."""
    if isinstance(values, Mapping):
        return {name: _share(part, copies) for name, part in values.items()}
    if isinstance(values, list | tuple):
        return [values[copy] for copy in copies]
    return values[copies] if np.ndim(values) else values
