"""One person's episode of a task, and what that person may see of it."""

from typing import Any, cast

import numpy as np

from ils_experiments.collection.design import Arm
from ils_gym import Task, make_env
from ils_gym.env import TaskEnv
from ils_gym.words import amount_of


class Game:
    def __init__(self, arm: Arm, seed: int) -> None:
        self._env: TaskEnv = make_env(arm.rules).unwrapped
        self._env.reset(seed=seed)
        self.task: Task = self._env.rules  # with this episode's values, where a keyword varies
        self.seen = self._env.seen
        self.feedback: list[str] = []
        self.damages: list[str] = []
        plotted = self.task.graphs if self.task.invests and arm.graphs else {}
        self.curves: dict[str, list[float]] = {name: [] for name in plotted}

    @property
    def played(self) -> int:
        return int(self.seen["trial"])

    @property
    def finished(self) -> bool:
        return self.played == self.task.horizon

    def read(self, reply: str) -> tuple[float, dict[str, Any]]:
        """The action that a reply means, and its `columns`. An `InputError` is for the player."""
        action = self.task.action_for(reply, self.seen)
        amount = amount_of(self.seen["income"], reply) if self.task.invests else None
        return action, self.columns(action, amount)

    def columns(self, action: float, amount: float | None) -> dict[str, Any]:
        """What the export says of the next choice, beside the env's info."""
        columns = {cue: _plain(self.seen[cue]) for cue in self.task.cues}
        if self.task.invests:
            columns["action"] = int(cast(Any, self.task).bin_of(action))
            columns |= {"share": action, "typed_amount": amount}
        return columns

    def step(self, action: float) -> dict[str, Any]:
        """Returns the env's info."""
        info = self._env.step(action)[-1]
        self.seen = self._env.seen
        self.feedback = self.task.feedback(self.seen, info)
        self.damages = self.task.damages_shown(self.seen, info)
        for name, curve in self.curves.items():
            curve.append(self.seen[name])
        return {name: _plain(value) for name, value in info.items()}


def _plain(value: Any) -> Any:
    """Users' tasks may return NumPy's numbers, which JSON does not know."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
