"""Policies that ignore all feedback. Random choice and the best of them are 0 and 1 on a score."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from ils_agents.agent import Agent, own_generator
from ils_agents.env_facts import EnvFacts
from ils_gym import InputError, Task
from ils_gym.chance import Dealer, new_keys

SHARE = spaces.Box(0, 1, (1,), np.float32)  # the one continuous action space
_SHARES = np.linspace(0, 1, 41)  # the candidate mixtures, or continuous actions
_SEARCH_TRIALS = 5_000_000  # shared among the candidates
_SEARCH_EPISODES = (10, 10_000)  # the fewest and the most for each


class Memoryless(Agent):
    """The policy API of an agent whose choice depends on the observation alone."""

    def __init__(self, env: EnvFacts) -> None:
        self.env = env
        self._rng = np.random.default_rng()

    @abstractmethod
    def choose(self, observation: Any, deterministic: bool) -> np.ndarray: ...

    def reset(self, seed: int | None = None, mask: np.ndarray | None = None) -> None:
        if seed is not None:
            self._rng = own_generator(seed)

    def act(self, observation: Any) -> Any:
        actions = self.choose(observation, deterministic=False)
        return actions if actions.ndim else actions.item()

    def update(self, action: Any, reward: Any, terminated: Any, truncated: Any, info: Any) -> None:
        pass

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        return self.choose(observation, deterministic), None


class FixedAgent(Memoryless):
    """Draws every action from the same `chances` of the same `moves`."""

    def __init__(self, env: EnvFacts, moves: np.ndarray, chances: np.ndarray) -> None:
        super().__init__(env)
        self.moves, self.chances = moves, chances

    def choices(self) -> dict[str, float]:
        """The chance of each action that it ever takes."""
        pairs = zip(self.moves.ravel().tolist(), self.chances.tolist(), strict=True)
        return {f"p(action {move:g})": chance for move, chance in pairs if chance}

    def probabilities(self, observation: Any) -> np.ndarray:
        require_discrete(self.env.action_space)
        return np.tile(self.chances, (*np.shape(observation)[:-1], 1))

    def choose(self, observation: Any, deterministic: bool) -> np.ndarray:
        batch = np.shape(observation)[:-1]
        if deterministic:
            return np.asarray(self.moves[np.full(batch, self.chances.argmax())])
        return np.asarray(self._rng.choice(self.moves, batch, p=self.chances))


def require_discrete(action_space: spaces.Space[Any]) -> int:
    """The number of actions."""
    if not isinstance(action_space, spaces.Discrete):
        raise InputError("A continuous action has no table of probabilities. Use act().")
    return int(action_space.n)


def search_stream() -> np.random.SeedSequence:
    """The luck on which policies are chosen, which no evaluation meets."""
    return np.random.SeedSequence(0, spawn_key=[2])


def search_episodes(task: Task, candidates: int) -> int:
    return int(np.clip(_SEARCH_TRIALS // (task.horizon * candidates), *_SEARCH_EPISODES))


def _moves(task: Task) -> np.ndarray:
    return np.arange(task.n_actions) if task.n_actions else _SHARES[:, None]


def random_shares(env: EnvFacts) -> FixedAgent:
    """Random choice where the action is a share, and cognitive models cannot play."""
    shares = (np.arange(1000)[:, None] + 0.5) / 1000
    return FixedAgent(env, shares, np.full(len(shares), 1 / len(shares)))


def best_fixed(env: EnvFacts, task: Task) -> FixedAgent:
    """The one action, or with two actions the one mixture, that earns most in simulation."""
    moves = _moves(task)
    mixtures = len(moves) == 2
    candidates = np.column_stack([1 - _SHARES, _SHARES]) if mixtures else np.eye(len(moves))
    episodes = search_episodes(task, len(candidates))
    rng = np.random.default_rng(search_stream())  # all candidates meet the same luck
    dealer = Dealer(task, new_keys(rng, episodes))
    state, returns = dealer.task.start()[0], 0.0
    actions = np.repeat(moves.reshape(-1, 1), episodes, axis=1)
    for luck in dealer:
        if mixtures:
            actions = (rng.random(episodes) < _SHARES[:, None]).astype(int)
        state, _, rewards, _ = dealer.task.step(state, actions, luck)
        returns = returns + rewards
    return FixedAgent(env, moves, candidates[np.mean(returns, axis=1).argmax()])
