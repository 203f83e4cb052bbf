"""Training a baseline on a task."""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from ils_agents.baselines.networks import ALGORITHMS, NETWORK_SETTINGS, network_of, one_thread
from ils_agents.baselines.policy import NetworkAgent, PolicyAgent
from ils_agents.baselines.record import Record
from ils_agents.baselines.settings import planned_steps
from ils_agents.baselines.vec_env import TaskVecEnv
from ils_agents.playing import play
from ils_gym import InputError, Task, make_vec

_FULL_RATE_SHARE = 0.5  # of a run; over the rest, the learning rate falls to 0
_MOST_TRYOUTS, _EPISODES_PER_TRYOUT = 100, 20


class _TrainingEnv(TaskVecEnv):
    """Its copies play in groups, and the copies of a group meet the same luck."""

    def __init__(self, task: Task, n_envs: int, group_size: int, wrapped: Any) -> None:
        super().__init__(task, n_envs)
        self._group_size = group_size
        if wrapped is not None:
            self.env = SyncVectorEnv(
                [partial(_copy_of, wrapped)] * n_envs, autoreset_mode=AutoresetMode.SAME_STEP
            )

    def reset(self) -> np.ndarray:
        groups = np.random.SeedSequence(self._seeds[0]).generate_state(
            self.num_envs // self._group_size, np.uint64
        )
        observations, _ = self.env.reset(seed=groups.repeat(self._group_size).tolist())
        return np.ascontiguousarray(observations)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, _ = self.env.step(self._actions)
        if terminated[0] and self.env.autoreset_mode is AutoresetMode.DISABLED:
            observations, _ = self.env.reset()
        # The observation holds the time, so an episode that is cut short has simply ended.
        dones = terminated | truncated
        return np.ascontiguousarray(observations), rewards, dones, [{}] * self.num_envs


def _copy_of(env: Any) -> Any:
    try:
        return copy.deepcopy(env)
    except Exception as error:
        raise InputError(
            f"A baseline trains on copies of {env}, which cannot be copied: {error}. "
            "Leave out the wrapper that holds that, or use Stable-Baselines3 itself."
        ) from error


class _Hooks(BaseCallback):
    def __init__(self, group_size: int, watch: Callable[[], None]) -> None:
        super().__init__()
        self._group_size, self._watch = group_size, watch

    def _on_rollout_start(self) -> None:
        self._watch()

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        """Judge each action against the others in its group, which cancels their shared luck.

        The others' advantages do not depend on this action, so the gradient keeps its direction.
        """
        if self._group_size > 1:
            buffer = self.locals["rollout_buffer"]
            groups = buffer.advantages.reshape(buffer.buffer_size, -1, self._group_size)
            groups -= groups.mean(axis=2, keepdims=True)


class _KeepBest(BaseCallback):
    """Ends training with the network whose greedy play earned most.

    Without luck, one episode tells that exactly, and it swings widely from update to update.
    """

    def __init__(self, task: Task, steps: int) -> None:
        super().__init__()
        self._env, self._best = make_vec(task), -np.inf
        self._due = self._every = max(steps // _MOST_TRYOUTS, _EPISODES_PER_TRYOUT * task.horizon)

    def _on_step(self) -> bool:
        if self.num_timesteps >= self._due:
            self._due += self._every
            self._try()
        return True

    def _try(self) -> None:
        network = self.model.policy
        earned = sum(step["reward"].item() for step in play(self._env, NetworkAgent(network), 0))
        if earned >= self._best:
            self._best, self._weights = earned, copy.deepcopy(network.state_dict())

    def _on_training_end(self) -> None:
        if self._best > -np.inf:
            self._try()
            self.model.policy.load_state_dict(self._weights)


def learn(
    algorithm: str,
    task: Task,
    settings: dict[str, Any],
    seed: int,
    name: str,
    watch: Callable[[PolicyAgent], None] = lambda _: None,
    wrapped: Any = None,
) -> PolicyAgent:
    """`settings` come from `settings_for`. `watch` sees the policy around each update.

    Given a `wrapped` single env of the task, training is on copies of that.
    """
    keywords = {key: value for key, value in settings.items() if key not in NETWORK_SETTINGS}
    del keywords["total_timesteps"]
    group_size = keywords.pop("group_size", 1)
    env = _TrainingEnv(task, keywords.pop("n_envs"), group_size, wrapped)
    rate = keywords.pop("learning_rate")
    network_type, network_keywords = network_of(algorithm, settings)
    sizes = env.observation_space.shape[0], int(getattr(env.action_space, "n", 0))  # type: ignore[index]
    record = Record(algorithm, name, *sizes, settings, seed, timesteps=0, episodes=0)

    def so_far() -> PolicyAgent:
        steps = model.num_timesteps
        trained = replace(record, timesteps=steps, episodes=round(steps / task.horizon))
        return PolicyAgent(trained, model.policy)

    with _own_random_state(), one_thread():
        model = ALGORITHMS[algorithm](
            network_type,
            # Rewards run from 1e-5 to 10 across the tasks. This puts returns near 1 on all.
            # Its usual clipping would cut the rare, large losses that these tasks are about.
            VecNormalize(
                env, norm_obs=False, clip_reward=np.inf, gamma=settings["gamma"], epsilon=1e-30
            ),
            # The schedule's argument falls from 1 to 0.
            learning_rate=lambda left: rate * min(1, left / (1 - _FULL_RATE_SHARE)),
            policy_kwargs=network_keywords,
            # A child stream, so that training never meets the episodes that `seed` evaluates on.
            seed=int(np.random.SeedSequence(seed, spawn_key=[1]).generate_state(1)[0]),
            device="cpu",
            **keywords,
        )
        model.set_logger(Logger(None, []))  # the default leaves a folder behind
        if not record.n_actions:  # start in the middle of the shares, and not at their edge
            torch.nn.init.constant_(model.policy.action_net.bias, 0.5)
            torch.nn.init.constant_(model.policy.log_std, -1.0)
        try:
            hooks: list[BaseCallback] = [_Hooks(group_size, lambda: watch(so_far()))]
            if algorithm == "dqn" and not (task.draws or task.varying or wrapped):
                hooks.append(_KeepBest(task, planned_steps(settings)))
            model.learn(planned_steps(settings), hooks, log_interval=None)
        except ValueError as error:
            if all(weights.isfinite().all() for weights in model.policy.parameters()):
                raise
            raise InputError("Training diverged. Lower the learning_rate.") from error
    watch(so_far())
    return so_far()


@contextmanager
def _own_random_state() -> Iterator[None]:
    """SB3 seeds the global generators and draws from them. This puts them back."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
