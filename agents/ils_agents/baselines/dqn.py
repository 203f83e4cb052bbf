"""DQN for tasks in which one choice counts for little, and rare losses count for much."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN


class PersistentDQN(DQN):
    """Explores in runs of one action (Dabney, Ostrovski and Barreto 2021), with a squared loss."""

    def __init__(self, *arguments: Any, exploration_run: int, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._rng = np.random.default_rng(self.seed)
        self._lengths = np.arange(1, exploration_run + 1)
        self._length_chances = (1 / self._lengths) / (1 / self._lengths).sum()
        self._held, self._left = np.zeros((2, self.n_envs), int)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        share = self.exploration_rate if self.num_timesteps >= learning_starts else 1.0
        # Runs start just often enough to fill that share of the trials.
        chance = share / (share + (1 - share) * (self._lengths @ self._length_chances))
        starting = (self._left <= 0) & (self._rng.random(n_envs) < chance)
        count = starting.sum()
        self._left[starting] = self._rng.choice(self._lengths, count, p=self._length_chances)
        self._held[starting] = self._rng.integers(self.action_space.n, size=count)  # type: ignore[attr-defined]
        greedy, _ = self.policy.predict(self._last_obs)  # type: ignore[arg-type]
        actions = np.where(self._left > 0, self._held, greedy)
        self._left -= 1
        return actions, actions

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """SB3's Huber loss would treat a rare, large loss as a small one."""
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            steps = self.replay_buffer.sample(batch_size, self._vec_normalize_env)  # type: ignore[union-attr]
            discounts = self.gamma if steps.discounts is None else steps.discounts
            with torch.no_grad():
                later = self.q_net_target(steps.next_observations).amax(dim=1, keepdim=True)
            targets = steps.rewards + (1 - steps.dones) * discounts * later
            values = self.q_net(steps.observations).gather(1, steps.actions.long())
            self.policy.optimizer.zero_grad()
            torch.nn.functional.mse_loss(values, targets).backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
