"""A trained network as an agent, and as two files that hold no code."""

import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces

from ils_agents import choice
from ils_agents.agent import Agent, own_generator
from ils_agents.baselines.fixed import require_discrete
from ils_agents.baselines.networks import network_of, one_thread
from ils_agents.baselines.record import RECORD_FILE, WEIGHTS_FILE, Record, unusable
from ils_gym import InputError


class NetworkAgent(Agent):
    """Plays a Stable-Baselines3 policy, on one observation or a batch. It learns nothing more.

    A recurrent network's memory starts afresh wherever the observation shows no trials played.
    """

    def __init__(self, network: Any, normalise: Callable[[Any], Any] = np.asarray) -> None:
        self.network, self._normalise = network, normalise
        self.observation_space, self.action_space = network.observation_space, network.action_space
        self._discrete = isinstance(self.action_space, spaces.Discrete)
        self._rng = np.random.default_rng()
        self._memory: Any = None
        self._next_memory: Any = None

    @staticmethod
    def of_sb3(model: Any) -> "NetworkAgent":
        """A model, with the `VecNormalize` that it trained behind if any, or just its policy."""
        normaliser = model.get_vec_normalize_env() if hasattr(model, "policy") else None
        network = getattr(model, "policy", model)
        network.set_training_mode(False)
        return NetworkAgent(network, normaliser.normalize_obs if normaliser else np.asarray)

    def reset(self, seed: int | None = None, mask: np.ndarray | None = None) -> None:
        if seed is not None:
            self._rng = own_generator(seed)
        if mask is None:
            self._memory = self._next_memory = None

    def probabilities(self, observation: Any) -> np.ndarray:
        require_discrete(self.action_space)
        logits, self._next_memory = self._think(observation, self._memory)
        return choice.softmax(logits).T.reshape(*np.shape(observation)[:-1], -1)

    def act(self, observation: Any) -> Any:
        actions, self._next_memory = self.predict(observation, self._memory)
        return actions if actions.ndim else actions.item()

    def update(self, action: Any, reward: Any, terminated: Any, truncated: Any, info: Any) -> None:
        self._memory = self._next_memory

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        outputs, state = self._think(observation, state)
        batch = np.shape(observation)[:-1]
        if not self._discrete:
            shares = outputs[0] if deterministic else self._rng.normal(*outputs)
            return shares.clip(0, 1).astype(np.float32).reshape(*batch, 1), state
        if deterministic:
            return outputs.argmax(axis=0).reshape(batch), state
        return choice.sample(outputs, self._rng.random(outputs.shape[1:])).reshape(batch), state

    def _think(self, observation: Any, memory: Any) -> tuple[np.ndarray, Any]:
        """Logits, or a share's mean and spread, on the first axis; and the next memory."""
        rows = np.array(observation, np.float32, ndmin=2, order="C")
        if rows.shape[1:] != self.observation_space.shape or not np.isfinite(rows).all():
            raise InputError(
                f"An observation for this policy is {self.observation_space.shape[0]} finite "
                f"numbers, not {observation!r}."
            )
        try:
            with torch.no_grad(), one_thread():
                outputs, memory = self._forward(rows, memory)
        except ValueError as error:  # torch's distributions refuse NaN
            raise _overflow() from error
        if not outputs.isfinite().all():
            raise _overflow()
        result = np.array(outputs.cpu().numpy().T, float, order="C")
        if self._discrete and not hasattr(self.network, "get_distribution"):  # greedy
            result = np.where(result == result.max(axis=0), 0.0, -np.inf)
        return result, memory

    def _forward(self, observations: np.ndarray, memory: Any) -> tuple[torch.Tensor, Any]:
        network = self.network
        rows = torch.as_tensor(self._normalise(observations), device=network.device)
        if hasattr(network, "q_net"):
            return network.q_net(rows), None
        if not hasattr(network, "get_distribution"):  # such as SAC's, which give one best action
            best = torch.as_tensor(network.predict(rows.cpu().numpy(), deterministic=True)[0])
            if self._discrete:
                return torch.nn.functional.one_hot(best, int(self.action_space.n)), None
            return torch.hstack([best, torch.zeros_like(best)]), None
        if lstm := getattr(network, "lstm_actor", None):
            if memory is None or memory[0].shape[1] != len(rows):
                memory = (rows.new_zeros(lstm.num_layers, len(rows), lstm.hidden_size),) * 2
            starting = rows.new_tensor(observations[:, 0] == 0)
            belief, memory = network.get_distribution(rows, memory, starting)
        else:
            belief = network.get_distribution(rows)
        if self._discrete:
            return belief.distribution.logits, memory
        return torch.hstack([belief.distribution.mean, belief.distribution.stddev]), memory


class PolicyAgent(NetworkAgent):
    """One of our baselines, with the record of its training."""

    def __init__(self, record: Record, network: Any) -> None:
        super().__init__(network)
        self.record = record

    def files(self) -> dict[str, bytes]:
        weights = io.BytesIO()
        torch.save(self.network.state_dict(), weights)
        return {WEIGHTS_FILE: weights.getvalue(), RECORD_FILE: self.record.to_json().encode()}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write policy.json and weights.pt, unless the folder already has either."""
        files = self.files()
        if any(Path(folder, name).exists() for name in files):
            raise InputError(f"{folder} already holds a policy. Choose another folder.")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            Path(folder, name).write_bytes(content)

    @classmethod
    def load(cls, folder: Path, record: Record) -> Self:
        network_type, keywords = network_of(record.algorithm, record.settings)
        both = record.observation_space, record.action_space
        with torch.random.fork_rng(devices=[]):
            network = network_type(*both, lambda _: 0.0, **keywords)
        file = folder / WEIGHTS_FILE
        try:
            with warnings.catch_warnings(action="ignore"):
                network.load_state_dict(torch.load(file, map_location="cpu", weights_only=True))
        except Exception as error:  # a damaged file can raise nearly anything
            raise unusable(file, f"it is not the plain weights that {RECORD_FILE} lists") from error
        if not all(weights.isfinite().all() for weights in network.parameters()):
            raise unusable(file, "some weights are NaN or infinite")
        return cls(record, network)


def _overflow() -> InputError:
    return InputError("This policy's weights overflow. Train it again with a lower learning_rate.")
