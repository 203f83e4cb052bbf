"""Each algorithm's settings, tuned from the task's properties. The names are SB3's."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ils_gym import InputError, Task
from ils_gym.checks import check_flag, check_number, check_whole, unknown

MAX_LAYERS, MAX_WIDTH = 8, 1024
MAX_STORED_STEPS = 5_000_000  # in a rollout or a replay buffer

# Each setting's lowest and highest value. Whole bounds mean a whole number.
_SHARED = {
    "total_timesteps": (2, 10**10),
    "n_envs": (1, 65_536),
    "net_arch": (1, MAX_WIDTH),
    "learning_rate": (1e-8, 1.0),
    "gamma": (0.0, 1.0),
    "n_steps": (1, 100_000),
    "max_grad_norm": (1e-8, 1e8),
}
_A2C = _SHARED | {
    "normalize_advantage": (False, True),
    "group_size": (1, 65_536),
    "gae_lambda": (0.0, 1.0),
    "ent_coef": (0.0, 10.0),
    "vf_coef": (0.0, 10.0),
}
_PPO = _A2C | {
    "batch_size": (2, MAX_STORED_STEPS),
    "n_epochs": (1, 1000),
    "clip_range": (1e-8, 10.0),
}
_DQN = _SHARED | {
    "n_steps": (1, 100),
    "batch_size": (1, 100_000),
    "buffer_size": (1, MAX_STORED_STEPS),
    "learning_starts": (0, 10**10),
    "train_freq": (1, 100_000),
    "gradient_steps": (1, 10_000),
    "target_update_interval": (1, 10**10),
    "exploration_fraction": (1e-8, 1.0),
    "exploration_final_eps": (0.0, 1.0),
    "exploration_run": (1, 200_000),
    "octaves": (0, 12),
}
RANGES: dict[str, Mapping[str, tuple[float, float]]] = {
    "ppo": _PPO,
    "a2c": _A2C,
    "dqn": _DQN,
    "recurrent-ppo": _PPO | {"lstm_hidden_size": (1, MAX_WIDTH)},
}
# The budget for a task without luck, and for one with it.
_TIMESTEPS = {
    "ppo": (1_000_000, 4_000_000),
    "a2c": (1_000_000, 2_000_000),
    "dqn": (1_000_000, 2_000_000),
    "recurrent-ppo": (500_000, 1_000_000),
}


def check_algorithm_suits(algorithm: str, task: Task) -> None:
    if algorithm == "dqn" and not isinstance(task.action_space(), spaces.Discrete):
        raise InputError(
            "dqn needs Discrete actions. Leave out continuous=True, "
            "or use ppo, a2c or recurrent-ppo."
        )


def check_settings(algorithm: str, settings: Mapping[str, Any]) -> None:
    for name, value in settings.items():
        if name not in RANGES[algorithm]:
            raise unknown(f"{algorithm} setting", name, RANGES[algorithm])
        low, high = RANGES[algorithm][name]
        if name == "normalize_advantage":
            check_flag(name, value)
        elif name == "net_arch":
            if not isinstance(value, list | tuple) or len(value) > MAX_LAYERS:
                raise InputError(
                    f"net_arch must list up to {MAX_LAYERS} widths, as in [32,32], not {value!r}."
                )
            for width in value:
                check_whole("A width in net_arch", width, int(low), int(high))
        elif isinstance(low, int):
            check_whole(name, value, low, int(high))
        else:
            check_number(name, value, low, high)


def _steps_per_update(settings: Mapping[str, Any]) -> int:
    return int(settings["n_envs"] * settings.get("train_freq", settings["n_steps"]))


def planned_steps(settings: Mapping[str, Any]) -> int:
    """The budget, rounded down to whole updates. SB3 would round up, past it."""
    total: int = settings["total_timesteps"]
    return total - total % _steps_per_update(settings)


def settings_for(algorithm: str, task: Task, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting: the user's `changes`, and defaults that fit those and the task."""
    check_algorithm_suits(algorithm, task)
    # 1e6 is how people write a million steps.
    given = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in changes.items()
    }
    check_settings(algorithm, given)
    given = {name: np.asarray(value).tolist() for name, value in given.items()}
    settings = _tuned(algorithm, task, given) | given

    if settings["n_envs"] % settings.get("group_size", 1):
        raise InputError(f"group_size must divide n_envs, which is {settings['n_envs']}.")
    steps, most = _steps_per_update(settings), min(settings["total_timesteps"], MAX_STORED_STEPS)
    if not 2 <= steps <= most:
        factor = "train_freq" if algorithm == "dqn" else "n_steps"
        raise InputError(
            f"n_envs × {factor} is {steps:,}. It must be from 2 to total_timesteps, "
            f"and at most {MAX_STORED_STEPS:,}."
        )
    return settings


def _tuned(algorithm: str, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    # Where chance sets the rewards, it takes far more episodes to tell actions apart.
    horizon, has_luck, hints = task.horizon, task.draws > 0, task.training_hints
    total = _TIMESTEPS[algorithm][has_luck]
    if algorithm == "ppo":
        total = int(total * hints.get("effort", 1))
    total = given.get("total_timesteps", total)
    stretch = max(2, min(total, horizon // math.ceil(horizon / 64)))  # an even part of an episode
    n_steps = given.get("n_steps", stretch)
    # About as many updates as copies, so that a run of any length gets its share of both.
    most = min(256, 1.5 * math.sqrt(total / stretch), total / horizon, total / n_steps)
    n_envs = given.get("n_envs", 2 ** int(math.log2(max(1, most))))
    reach = int(hints.get("reach", horizon))  # the trials for which a choice goes on paying
    gamma = hints.get("gamma", 1 - 1 / (10 * reach) if "reach" in hints else 1.0)
    shared = {
        "total_timesteps": total,
        "n_envs": n_envs,
        "net_arch": [32, 32],
        "learning_rate": 3e-3,
        "gamma": gamma,
        "n_steps": n_steps,
    }
    if algorithm == "dqn":
        if not has_luck:
            summed, run = min(3 * reach // 4, 30), 2 * reach
        elif task.ordered_actions and hints.get("effort", 1) == 1:
            # Only a long run tells neighbours apart, though it blurs when to change action.
            summed, run = min(3 * reach // 4, 20), reach
        else:
            summed, run = min(reach, 5), min(reach, 4)
        return shared | {
            "gamma": 1 - 1 / (2 * reach),
            "n_steps": max(1, summed),
            "batch_size": 512,
            "buffer_size": min(total, 1_000_000),
            "learning_starts": total // 50,
            "train_freq": 2,
            "gradient_steps": 1,
            "target_update_interval": max(n_envs, total // 50),
            "exploration_fraction": 0.6,
            "exploration_final_eps": 0.05,
            "exploration_run": run,
            "octaves": 0 if has_luck else 5,  # with luck, fine detail would only fit noise
        }
    shared |= {
        "group_size": math.gcd(n_envs, 8),
        "gae_lambda": 1.0,
        # Rescaling each batch would play down the few that hold a rare, large loss.
        "normalize_advantage": not has_luck,
        "ent_coef": 1e-4 if has_luck else 5e-3,
    }
    if algorithm == "a2c":
        return shared
    rollout = n_envs * n_steps
    batches = math.gcd(rollout, 4) if rollout >= 256 else 1
    shared |= {"batch_size": rollout // batches, "n_epochs": 1}
    return shared if algorithm == "ppo" else shared | {"lstm_hidden_size": 16}
