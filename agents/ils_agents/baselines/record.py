"""policy.json: what a trained policy is, what it was trained on, and what it can play."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ils_agents.baselines.fixed import SHARE
from ils_agents.baselines.settings import RANGES, check_settings
from ils_agents.env_facts import EnvFacts
from ils_gym import InputError
from ils_gym.checks import check_whole, unknown

FORMAT_VERSION = 1
RECORD_FILE, WEIGHTS_FILE = "policy.json", "weights.pt"
SEED_FOLDERS = "seed-[0-9]*"  # where `ils train` puts every seed after the first
MAX_FILE_BYTES = 256_000_000


@dataclass
class Record:
    algorithm: str
    task: str  # for people to read
    observation_size: int
    n_actions: int  # 0 where the action is a share
    settings: dict[str, Any]
    seed: int
    timesteps: int  # trained so far
    episodes: int  # the same, in episodes of that task

    def __post_init__(self) -> None:
        if self.algorithm not in list(RANGES):
            raise unknown("algorithm", self.algorithm, RANGES)
        check_whole("observation_size", self.observation_size, 1, 1000)
        check_whole("n_actions", self.n_actions, int(self.algorithm == "dqn"), 1000)
        for name in ("seed", "timesteps", "episodes"):
            check_whole(name, getattr(self, name), 0, 2**64 - 1)
        if not isinstance(self.task, str) or not isinstance(self.settings, dict):
            raise InputError("task must be text, and settings an object.")
        check_settings(self.algorithm, self.settings)

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self.observation_size,), np.float32)

    @property
    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self.n_actions) if self.n_actions else SHARE

    def check_plays(self, env: EnvFacts) -> None:
        if (env.observation_space, env.action_space) != (self.observation_space, self.action_space):
            raise InputError(
                f"This policy was trained on {self.task}, with observations "
                f"{self.observation_space} and actions {self.action_space}. It cannot play a task "
                f"with {env.observation_space} and {env.action_space}: train one for that task."
            )

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION} | asdict(self), indent=2) + "\n"

    @classmethod
    def read(cls, folder: Path) -> Self:
        for file in (folder / RECORD_FILE, folder / WEIGHTS_FILE):
            if not file.is_file():
                raise InputError(f"{folder} has no {file.name}. Name a folder from `ils train`.")
            if file.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{file} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        try:
            fields = {**json.loads((folder / RECORD_FILE).read_bytes())}
            if (version := fields.pop("format_version", None)) != FORMAT_VERSION:
                raise InputError(
                    f"its format version is {version!r}, and this ils-gym reads {FORMAT_VERSION}"
                )
            return cls(**fields)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise unusable(folder / RECORD_FILE, str(error).rstrip(".")) from error


def unusable(file: Path, why: str) -> InputError:
    return InputError(f"Cannot use {file}: {why}. Restore the file, or run `ils train` again.")


def describe(task: str, keywords: Mapping[str, Any]) -> str:
    """A task and its keywords as ID:K=V:K=V, which is how `ils compare --task` takes them."""
    texts = (
        value if isinstance(value, str) else json.dumps(value, default=_plain)
        for value in keywords.values()
    )
    return ":".join([task, *map("{}={}".format, keywords, texts)])


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
