"""What the single and the vector env share."""

from typing import Any

import numpy as np
from gymnasium import logger
from gymnasium.error import ResetNeeded

from ils_gym.checks import InputError, unknown
from ils_gym.registry import Rules, load_rules
from ils_gym.screen import Screen
from ils_gym.task import Task

RENDER_MODES = ["rgb_array", "ansi"]
_OTHERS_OPTIONS = ("minari_autoseed",)  # Minari's recorder reads it, and passes it on


class TaskShell:
    def __init__(self, rules: Rules, render_mode: str | None, keywords: dict[str, Any]) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise unknown("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        self._task = load_rules(rules, keywords)
        self._horizon = self.task.horizon
        self._start = self.task.start()
        scales = self.task.observation_scales
        self._names, self._scales = list(scales), np.array(list(scales.values()), np.float32)
        if len(self._start[1]) != len(self.task.features):
            raise InputError(
                f"{type(self.task).__name__} has {len(self.task.features)} features, but its start "
                f"gives {len(self._start[1])} values."
            )
        self._n_actions = self.task.n_actions
        self._screens: dict[int, Screen] = {}  # by copy, for the episodes that have been rendered

    @property
    def task(self) -> Task:
        return self._task

    @task.setter
    def task(self, task: Task) -> None:
        raise InputError("An env keeps the task that it was made with. Make a new env.")

    def _check_options(self, options: dict[str, Any], *known: str) -> None:
        for name in options:
            if name not in (*known, *_OTHERS_OPTIONS):
                raise InputError(
                    f"{unknown('reset option', name, known)} "
                    "A task's keywords are set when its env is made."
                )

    def _can_render(self, was_reset: bool) -> bool:
        if self.render_mode is None:
            logger.warn(f"To render, make the env with a render_mode from {RENDER_MODES}.")
        elif not was_reset:
            raise ResetNeeded("Call reset() before render().")
        return self.render_mode is not None

    def _frame(self, copy: int, seen: dict[str, Any], drawn: dict[str, Any]) -> Any:
        if copy not in self._screens:
            self._screens[copy] = Screen(
                self.task, self.task.changed(**drawn) if drawn else self.task
            )
        return self._screens[copy].frame(str(self.render_mode), seen)

    def _bad_action(self, action: Any, expected: str = "An action is") -> InputError:
        valid = f"a whole number from 0 to {self._n_actions - 1}"
        return InputError(
            f"{expected} {valid if self._n_actions else 'a share from 0 to 1'}, not {action!r}."
        )

    def _reset_needed(self, how: str = "reset()") -> ResetNeeded:
        return ResetNeeded(
            f"No episode is running: it has not begun, or its {self._horizon} trials are over. "
            f"Call {how} before step()."
        )
