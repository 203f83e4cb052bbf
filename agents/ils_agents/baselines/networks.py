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
NETWORK_SETTINGS = ("net_arch", "lstm_hidden_size")


class Centred(BaseFeaturesExtractor):
    """Spreads observations from 0..1 over −2..2, where a small network learns much faster."""

    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, observation_space.shape[0])

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return 4 * observations - 2


def network_of(algorithm: str, settings: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """SB3's policy class, and its `policy_kwargs`."""
    keywords = {name: settings[name] for name in NETWORK_SETTINGS if name in settings}
    keywords["features_extractor_class"] = Centred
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
