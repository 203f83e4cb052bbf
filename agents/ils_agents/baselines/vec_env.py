"""Stable-Baselines3's `VecEnv`, over the native vector env."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from ils_gym import InputError, Task, make_task
from ils_gym.vector import TaskVectorEnv


class TaskVecEnv(VecEnv):
    """Stands in for `make_vec_env(task, n_envs, seed, env_kwargs=keywords)`.

    All copies are one env, so attributes and methods are shared. They start and end together.
    As under SB3's `Monitor`, an episode's last info holds its return and length in "episode".
    """

    def __init__(
        self,
        task: str | Task,
        n_envs: int = 1,
        seed: int | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        rules = task.changed(**keywords) if isinstance(task, Task) else make_task(task, **keywords)
        self.env: Any = TaskVectorEnv(rules, n_envs, AutoresetMode.DISABLED, render_mode)
        super().__init__(n_envs, self.env.single_observation_space, self.env.single_action_space)
        self.seed(seed)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Takes effect at the next reset. Neighbouring seeds share no episodes."""
        self._seeds = [seed] * self.num_envs
        return self._seeds

    def reset(self) -> np.ndarray:
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._returns = np.zeros(self.num_envs)
        return np.ascontiguousarray(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, _, info = self.env.step(self._actions)
        self._returns += rewards
        infos = self._split(info)
        if dones[0]:
            for own, last, total in zip(infos, observations, self._returns.tolist(), strict=True):
                own["terminal_observation"] = last
                own["episode"] = {"r": total, "l": self.env.task.horizon}
            observations, _ = self.env.reset()
            self._returns = np.zeros(self.num_envs)
        return np.ascontiguousarray(observations), rewards.astype(np.float32), dones, infos

    def _split(self, info: dict[str, np.ndarray]) -> list[dict[str, Any]]:
        infos = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        for name, values in info.items():
            if not name.startswith("_"):
                for own, value in zip(infos, values.tolist(), strict=True):
                    own[name] = value
        return infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[np.ndarray]:
        return list(self.env.render())

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._refuse_some(indices)
        setattr(self.env, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        self._refuse_some(indices)
        return [getattr(self.env, method_name)(*arguments, **keywords)] * self.num_envs

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _refuse_some(self, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InputError("The copies are one env, and change together. Leave out indices.")
