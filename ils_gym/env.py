"""The Gymnasium env that serves every task, on Python numbers."""

from collections.abc import Iterator
from operator import index
from struct import pack_into
from typing import Any

import gymnasium as gym
import numpy as np

from ils_gym import varying
from ils_gym.chance import Dealer, drawn_keywords, later_keys, new_keys
from ils_gym.registry import Rules
from ils_gym.shell import RENDER_MODES, TaskShell
from ils_gym.values import Values

_TRIALS_AHEAD = 1024  # dealt at once, to spread the cost of NumPy calls over many episodes


class TaskEnv(TaskShell, gym.Env[np.ndarray, Any]):
    """One player's episodes of `task`, whose docstring describes the game.

    Where keywords vary, `drawn` has this episode's values, and `rules` is the task with those.
    """

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(self, rules: Rules, render_mode: str | None = None, **keywords: Any) -> None:
        if "frameskip" in keywords:
            # TorchRL's GymEnv tries this keyword on every env, and drops it on these very words.
            raise TypeError("TaskEnv got an unexpected keyword argument 'frameskip'")
        super().__init__(rules, render_mode, keywords)
        self.action_space = self.task.action_space()
        self.observation_space = self.task.observation_space()
        self._unscaled: Any = np.zeros_like(self._scales)
        self._layout = f"{len(self._scales)}f"
        self._state, self._seen = self._start
        self._trial = 0
        self._last = 0  # the trial after which no step is allowed
        self.rules, self.drawn = self.task, dict[str, Any]()
        drawn_keywords(self.task, np.zeros(1, np.uint64))  # refuses values for several copies
        self._keyed_by: np.random.Generator | None = None

    @property
    def seen(self) -> dict[str, Any]:
        """The current observation, by name and in the task's own units."""
        return dict(zip(self._names, (self._trial, *self._seen), strict=True))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if options:
            self._check_options(options)
        super().reset(seed=seed)
        if self._keyed_by is not self.np_random:
            self._keyed_by = self.np_random
            self._key = new_keys(self.np_random, 1)
            self._episodes: list[Values] = []
        if self.task.varying:
            self.drawn = varying.of_copy(drawn_keywords(self.task, self._key), 0)
            self.rules = self.task.changed(**self.drawn)
            self._start = self.rules.start()
        self._luck = self._next_episode()
        self._state, self._seen = self._start
        self._trial, self._last = 0, self._horizon
        self._screens.clear()
        return np.array((0, *self._seen), np.float32) / self._scales, {}

    def _next_episode(self) -> Iterator[Values]:
        if not self._episodes:
            count = 1 if self.drawn else max(1, _TRIALS_AHEAD // self._horizon)
            dealer = Dealer(self.rules, later_keys(self._key, np.arange(count)))
            columns = [np.moveaxis(column, -1, 0) for column in dealer.deal(0, self._horizon)]
            self._episodes = list(zip(*columns, strict=True))[::-1] or [()] * count
            self._key = later_keys(self._key, count)
        if luck := self._episodes.pop():
            return zip(*map(np.ndarray.tolist, luck), strict=True)
        return iter([()] * self._horizon)

    def require_episode(self) -> None:
        if self._trial == self._last:
            raise self._reset_needed()

    def aim(self, share: float) -> int:
        """Where actions are bins: a share's bin, which the next step takes as just that share."""
        task: Any = self.rules
        action, luck = task.aimed(share, next(self._luck))
        self._luck = iter([luck, *self._luck])
        return int(action)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._trial == self._last:
            raise self._reset_needed()
        try:
            if self._n_actions:
                move: float = index(action)
                valid = 0 <= move < self._n_actions
            else:
                move = np.asarray(action).astype(float, casting="same_kind").item()
                valid = 0 <= move <= 1
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise self._bad_action(action)

        self._state, self._seen, reward, info = self.rules.step(self._state, move, next(self._luck))
        self._trial = trial = self._trial + 1
        pack_into(self._layout, self._unscaled, 0, trial, *self._seen)  # faster than np.array
        return self._unscaled / self._scales, reward, trial == self._horizon, False, info

    def render(self) -> Any:
        """An image or a text. Its graphs hold the trials of this episode that were rendered."""
        if not self._can_render(self._keyed_by is not None):
            return None
        return self._frame(0, self.seen, self.drawn)
