"""Each algorithm's class and network, built the same way for training and for loading."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from ils_agents.baselines.dqn import PersistentDQN

ALGORITHMS: dict[str, Any] = {
    "ppo": PPO,
    "a2c": A2C,
    "dqn": PersistentDQN,
    "recurrent-ppo": RecurrentPPO,
}
NETWORK_SETTINGS = ("net_arch", "lstm_hidden_size", "octaves")


class Centred(BaseFeaturesExtractor):
    """Spreads observations from 0..1 over −2..2, where a small network learns much faster.

    Each octave adds a sine and a cosine of every value, twice as fast as the last octave's. With
    those, a network can tell close values apart.
    """

    def __init__(self, observation_space: spaces.Box, octaves: int = 0) -> None:
        super().__init__(observation_space, observation_space.shape[0] * (1 + 2 * octaves))
        self._speeds = [torch.pi * 2**octave for octave in range(octaves)]

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        if not self._speeds:
            return 4 * observations - 2
        angles = torch.hstack([speed * observations for speed in self._speeds])
        return torch.hstack([4 * observations - 2, angles.sin(), angles.cos()])


def network_of(algorithm: str, settings: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """SB3's policy class, and its `policy_kwargs`."""
    keywords = {name: settings[name] for name in NETWORK_SETTINGS if name in settings}
    keywords["features_extractor_class"] = Centred
    keywords["features_extractor_kwargs"] = {"octaves": keywords.pop("octaves", 0)}
    alias = "MlpLstmPolicy" if algorithm == "recurrent-ppo" else "MlpPolicy"
    return ALGORITHMS[algorithm].policy_aliases[alias], keywords


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, whose number would change their sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
