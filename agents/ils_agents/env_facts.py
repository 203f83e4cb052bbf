"""What an agent needs to know of an env, whichever library's kind of env it is."""

import re
from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from ils_gym import InputError, Task

# Wrappers that change nothing that a learner meets.
_ONLOOKERS = {
    *("Autoreset", "DataCollector", "DictInfoToList", "HumanRendering", "Monitor"),
    *("OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "RecordVideo"),
    *("RenderCollection", "VecCheckNan", "VecMonitor", "VecVideoRecorder"),
}


@dataclass(frozen=True)
class EnvFacts:
    action_space: gym.Space[Any]  # of one copy, as is the observation space
    observation_space: gym.Space[Any]
    copies: int | None  # None for a single env
    autoreset_mode: AutoresetMode | None
    task: Task | None  # None for other people's envs
    each_task: tuple[Task | None, ...] = ()  # where the copies are separate envs, and may differ

    @classmethod
    def of(cls, env: Any) -> Self:
        """Reads a Gymnasium env or vector env, or a Stable-Baselines3 `VecEnv`."""
        if isinstance(env, gym.Env):
            task = getattr(env.unwrapped, "task", None)
            wrapped = AutoresetMode.NEXT_STEP if env.has_wrapper_attr("autoreset") else None
            return cls(env.action_space, env.observation_space, None, wrapped, _ours(task))
        if isinstance(env, VectorEnv):
            bare: Any = env.unwrapped
            # Asking an async env's workers for an attribute that they lack would kill them.
            in_copies = hasattr(bare, "call") and all(bare.call("has_wrapper_attr", "task"))
            found = bare.get_attr("task") if in_copies else [getattr(bare, "task", None)]
            mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
            spaces = env.single_action_space, env.single_observation_space
        elif hasattr(env, "step_wait"):
            found = env.get_attr("task") if env.has_attr("task") else [None]
            mode, spaces = AutoresetMode.SAME_STEP, (env.action_space, env.observation_space)
        else:
            raise InputError(f"An agent needs an env from gym.make or gym.make_vec, not {env!r}.")
        tasks = tuple(map(_ours, found))
        shared = all(task is tasks[0] for task in tasks)
        return cls(*spaces, env.num_envs, mode, tasks[0], () if shared else tasks)


def _ours(task: object) -> Task | None:
    return task if isinstance(task, Task) else None


def altering_wrappers(env: Any) -> list[str]:
    """The names of the wrappers, around an env or its copies, that may change the task."""
    names = set()
    while isinstance(env, gym.Wrapper | VectorWrapper) or hasattr(env, "venv"):
        names.add(type(env).__name__)
        env = env.env if isinstance(env, gym.Wrapper | VectorWrapper) else env.venv
    if isinstance(env, VectorEnv) and env.spec and env.spec.kwargs.get("max_episode_steps"):
        names.add("TimeLimit")
    if ask_copies := getattr(env, "call", None) or getattr(env, "env_method", None):
        # Copies may be in other processes. Each describes itself as <Outer<Inner<Env<ID>>>>.
        for text in ask_copies("__str__"):
            names.update(re.findall(r"<(\w+)(?=<\w+[< ])", text))
    return sorted(names - _ONLOOKERS)
