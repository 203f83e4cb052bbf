"""Users' own agents: objects with the policy API, Stable-Baselines3 models and plain functions."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ils_agents import choice
from ils_agents.agent import Agent
from ils_agents.baselines.fixed import SHARE, Memoryless, require_discrete
from ils_agents.env_facts import EnvFacts
from ils_gym import InputError


def is_agent(agent: object) -> bool:
    if isinstance(agent, str | os.PathLike):
        return False
    return hasattr(agent, "act") or hasattr(agent, "predict") or callable(agent)


def check_spaces(agent: object, name: str, env: EnvFacts) -> None:
    """Refuses an agent that names spaces, as Stable-Baselines3's do, other than the env's."""
    for kind in ("observation_space", "action_space"):
        if (theirs := getattr(agent, kind, None)) not in (None, getattr(env, kind)):
            raise InputError(
                f"{name} has the {kind.replace('_', ' ')} {theirs}. It cannot play a task with "
                f"{getattr(env, kind)}: train one for that task."
            )


def adapted(agent: Any, env: EnvFacts) -> Agent:
    """The agent, with the policy API. A class is called with no arguments."""
    if isinstance(agent, type):
        agent = agent()
    if hasattr(agent, "act"):
        if missing := [name for name in ("reset", "update") if not hasattr(agent, name)]:
            raise InputError(
                f"{type(agent).__name__} has no {missing[0]}(). An agent needs act(observation), "
                "reset(seed) and update(action, reward, terminated, truncated, info). If it keeps "
                "no memory, give its act method as a plain function."
            )
        return agent  # type: ignore[no-any-return]
    if hasattr(getattr(agent, "policy", agent), "obs_to_tensor"):
        from ils_agents.baselines.policy import NetworkAgent  # imports torch

        return NetworkAgent.of_sb3(agent)
    if callable(agent):
        return FunctionAgent(env, agent)
    raise InputError(
        f"{type(agent).__name__} is no Stable-Baselines3 model. Give it act, reset and update "
        "methods, or give a function of the observation that calls it."
    )


class FunctionAgent(Memoryless):
    """Plays a function that maps one observation to an action, or to each action's chance."""

    def __init__(self, env: EnvFacts, function: Callable[[np.ndarray], Any]) -> None:
        super().__init__(env)
        self.function = function

    def answers(self, observations: np.ndarray) -> list[Any] | np.ndarray:
        return [self.function(observation) for observation in observations]

    def probabilities(self, observation: Any) -> np.ndarray:
        count = require_discrete(self.env.action_space)
        answers = self._numbers(observation)
        is_action = answers.shape[1] == 1
        chances = (answers == np.arange(count)).astype(float) if is_action else answers
        valid = (chances >= 0).all(axis=1) & np.isclose(chances.sum(axis=1), 1, atol=1e-4)
        if chances.shape[1] != count or not valid.all():
            raise self._refusal(answers[valid.argmin()].squeeze())
        return chances.reshape(*np.shape(observation)[:-1], count)

    def choose(self, observation: Any, deterministic: bool) -> np.ndarray:
        if self.env.action_space == SHARE:
            shares = self._numbers(observation)
            if shares.shape[1] != 1:
                raise self._refusal(shares[0])
            return shares.reshape(*np.shape(observation)[:-1], 1)
        chances = np.array(self.probabilities(observation), ndmin=2).T
        if deterministic:
            actions = chances.argmax(axis=0)
        else:
            with np.errstate(divide="ignore"):
                actions = choice.sample(np.log(chances), self._rng.random(chances.shape[1:]))
        return np.reshape(actions, np.shape(observation)[:-1])

    def _numbers(self, observation: Any) -> np.ndarray:
        """A row of numbers for each observation."""
        answers = self.answers(np.array(observation, ndmin=2))
        try:
            return np.array(answers, float).reshape(len(answers), -1)
        except (TypeError, ValueError):
            raise self._refusal(answers[0]) from None

    def _refusal(self, answer: object) -> InputError:
        name = getattr(self.function, "__name__", "The function")
        return InputError(
            f"{name} returned {answer}. Given one observation, it must return an action in "
            f"{self.env.action_space}, or a chance for each action, summing to 1."
        )
