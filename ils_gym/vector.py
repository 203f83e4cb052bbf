"""The Gymnasium vector env that serves every task, on arrays with one entry per copy."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ils_gym import varying
from ils_gym.chance import Dealer, drawn_keywords, later_keys, new_keys
from ils_gym.checks import MAX_COPIES, InputError, check_whole, unknown
from ils_gym.env import TaskEnv
from ils_gym.registry import Rules
from ils_gym.shell import TaskShell
from ils_gym.task import Task
from ils_gym.values import Value, Values

Info: TypeAlias = dict[str, Any]
VectorStep: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]

_INT, _UNSIGNED = np.dtype(np.int64), np.dtype(np.uint64)
MAX_RENDERED = 256  # copies, at 1.3 MB an image
_MAX_STATE = 100_000_000  # values over all copies: a long window or delay allows fewer copies


class TaskVectorEnv(TaskShell, VectorEnv[np.ndarray, Any, np.ndarray]):
    """Many players' episodes of `task`, stepped as one.

    With a list of seeds, copy i plays exactly as a single env with seed i of the list does.
    With one seed, the copies get unrelated streams, and copy i's is the same for any `num_envs`.
    Where keywords vary, `drawn` has their values in each copy's present episode.
    """

    metadata: dict[str, Any] = TaskEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        rules: Rules,
        num_envs: int = 1,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = [mode.value for mode in AutoresetMode]
            raise unknown("autoreset_mode", autoreset_mode, modes) from None
        super().__init__(rules, render_mode, keywords)
        check_whole("num_envs", num_envs, 1, min(MAX_COPIES, _MAX_STATE // _size(self._start)))
        self._limit = self._horizon + 1  # the trial that is truncated, as by Gymnasium's TimeLimit
        if max_episode_steps not in (None, -1):
            check_whole("max_episode_steps", max_episode_steps, 1, 2**62)
            self._limit = min(self._limit, int(max_episode_steps or 0))
        self._last = min(self._horizon, self._limit)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = int(num_envs)
        self.single_action_space = self.task.action_space()
        self.single_observation_space = self.task.observation_space()
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

        self._rules = _with_array_constants(self.task)
        self._shape = (self.num_envs,)
        self._everyone = np.ones(num_envs, bool)
        self._nobody = np.zeros(num_envs, bool)
        self._unscaled = np.zeros((len(self._scales), num_envs), np.float32)
        self._trial_row, *self._rows = self._unscaled
        self._first_seen = _stacked(self._start[1])
        self._divisors = np.repeat(self._scales[:, None], num_envs, axis=1)
        self._mask_names: list[str] = []
        self._keys = np.zeros(num_envs, np.uint64)  # of each copy's next episode
        self.drawn = drawn_keywords(self.task, self._keys)
        self._keyed_by: np.random.Generator | None = None
        self._state: Values = ()
        self._trial: Value = 0  # one int for as long as the copies keep in step
        self._ended: np.ndarray | None = self._everyone

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._trial_row, *self._rows = self._unscaled  # views, which pickling turns into copies

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, Info]:
        self._check_options(options or {}, "reset_mask")
        mask = np.asarray((options or {}).get("reset_mask", self._everyone))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask must hold {self.num_envs} booleans, not {mask!r}.")
        if self._keyed_by is None and not mask.all():
            raise InputError("Reset every copy once before you use reset_mask.")
        seeds = seed if isinstance(seed, Sequence | np.ndarray) else None
        if seeds is not None and len(seeds) != self.num_envs:
            raise InputError(f"Give one seed, or one for each of {self.num_envs} copies: {seeds}.")

        super().reset(seed=seed if seeds is None else None)  # type: ignore[arg-type]
        if self._keyed_by is not self.np_random:
            self._keyed_by = self.np_random
            self._keys = np.where(mask, new_keys(self.np_random, self.num_envs), self._keys)
        for index, own_seed in enumerate(() if seeds is None else np.array(seeds, object)):
            if own_seed is not None and mask[index]:
                self._keys[index] = new_keys(seeding.np_random(own_seed)[0], 1)[0]
        self._restart(mask)
        return self._observe(), {}

    def step(self, actions: Any) -> VectorStep:
        actions = self._checked(actions)
        idle = self._ended  # under next-step autoreset, these copies spend this step restarting
        if idle is not None:
            if self._keyed_by is None:
                raise self._reset_needed()
            if self.autoreset_mode is AutoresetMode.DISABLED:
                raise self._reset_needed('reset(options={"reset_mask": terminated})')
            if idle.all():
                self._restart(idle)
                return self._observe(), np.zeros(self.num_envs), ~idle, ~idle, {}

        luck = next(self._luck, None)
        if luck is None:
            self._luck: Iterator[Values] = self._dealer.upcoming(self._trial)
            luck = next(self._luck)
        self._state, seen, rewards, info = self._rules.step(self._state, actions, luck)
        self._trial = trial = self._trial + 1
        self._trial_row[...] = trial
        for row, feature in zip(self._rows, seen):  # noqa: B905 (faster)
            row[...] = feature

        if not self._mask_names:
            self._mask_names = [f"_{name}" for name in info]
            self._info_names = dict.fromkeys([*info, *self._mask_names])
        if type(trial) is int and trial < self._last:
            masked = dict.fromkeys(self._info_names, self._everyone.copy())  # sized in one go
            masked.update(info)
            return self._observe(), rewards, self._nobody.copy(), self._nobody.copy(), masked
        return self._end_episodes(rewards, info, idle)

    def render(self) -> Any:
        """A tuple of frames, one for each copy, as the single env draws them."""
        if not self._can_render(self._keyed_by is not None):
            return None
        check_whole("To render, num_envs", self.num_envs, 1, MAX_RENDERED)
        return tuple(
            self._frame(
                index, dict(zip(self._names, seen, strict=True)), varying.of_copy(self.drawn, index)
            )
            for index, seen in enumerate(self._unscaled.T.tolist())
        )

    def _end_episodes(self, rewards: np.ndarray, info: Info, idle: np.ndarray | None) -> VectorStep:
        """Finish a step on which some copies may end or restart."""
        playing = self._everyone.copy() if idle is None else ~idle
        terminated = playing & (self._trial == self._horizon)
        truncated = playing & (self._trial == self._limit)
        if idle is not None:
            rewards[idle] = 0.0
            self._restart(idle)
        ended = terminated | truncated
        self._ended = ended if ended.any() else None
        if self._ended is not None and self.autoreset_mode is AutoresetMode.SAME_STEP:
            final_obs = np.fromiter(self._observe(), object, self.num_envs)
            final_obs[~ended] = None
            final = {"final_obs": final_obs, "final_info": self._masked(info, ended.copy())}
            masks = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
            info = self._masked(info, ~ended) | final | masks
            self._restart(ended)
        else:
            info = self._masked(info, playing)
        return self._observe(), rewards, terminated, truncated, info

    def _masked(self, info: Info, mask: np.ndarray) -> Info:
        """The info of some copies, laid out as Gymnasium does it."""
        if not mask.any():
            return {}
        if not mask.all():
            info = {name: np.where(mask, x, np.zeros_like(x)) for name, x in info.items()}
        return info | dict.fromkeys(self._mask_names, mask)

    def _restart(self, mask: np.ndarray) -> None:
        everyone = mask.all()
        keys = self._keys.copy() if everyone else np.where(mask, self._keys, self._dealer.keys)
        dealer = Dealer(self.task, keys)
        state = self._start[0]
        if dealer.drawn:
            self.drawn, self._rules = copy.deepcopy(dealer.drawn), dealer.task
            state, seen = dealer.task.start()
            self._first_seen = _stacked(seen)
        if everyone:
            self._state, self._trial = _filled(state, self.num_envs), 0
            self._unscaled[:] = self._first_seen
            self._keys = later_keys(keys, 1)
            self._ended = None
        else:
            dealer.take_over(self._dealer, self._trial, mask)
            self._state = _where(mask, state, self._state)
            self._trial = np.where(mask, 0, self._trial)
            np.copyto(self._unscaled, self._first_seen, where=mask)
            self._keys = later_keys(self._keys, mask)
            ended = self._trial == self._last
            self._ended = ended if ended.any() else None
        self._dealer: Dealer = dealer
        self._luck = iter(())
        if self._screens:
            self._screens = {i: screen for i, screen in self._screens.items() if not mask[i]}

    def _observe(self) -> np.ndarray:
        # Column-major: copying to row-major would cost a third of the step.
        observations: np.ndarray = (self._unscaled / self._divisors).T
        return observations

    def _checked(self, actions: Any) -> np.ndarray:
        if type(actions) is np.ndarray and actions.dtype is _INT and actions.shape == self._shape:
            unsigned = actions.view(_UNSIGNED)  # negative actions become huge
            if unsigned.item(unsigned.argmax()) < self._n_actions:
                return actions
        try:
            moves = np.asarray(actions)
        except ValueError:  # a ragged list, which the checks below refuse
            moves = np.empty(0)
        if self._n_actions:
            if moves.shape == self._shape and moves.dtype.kind in "iub":
                moves = moves.astype(np.int64)
                unsigned = moves.view(_UNSIGNED)
                if unsigned.item(unsigned.argmax()) < self._n_actions:
                    return moves
        elif moves.shape in ((self.num_envs,), (self.num_envs, 1)) and moves.dtype.kind in "iuf":
            moves = moves.astype(float).ravel()
            if moves.min() >= 0 and moves.max() <= 1:
                return moves
        raise self._bad_action(actions, f"Give {self.num_envs} actions, each")


def _with_array_constants(task: Task) -> Task:
    """NumPy converts a Python float on every use, which doubles the cost of a small operation."""
    twin = copy.copy(task)
    vars(twin).update({name: np.array(x) for name, x in vars(task).items() if type(x) is float})
    return twin


def _stacked(seen: Values) -> np.ndarray:
    """The unscaled first observation, as a column for all copies or one for each."""
    return np.array(np.broadcast_arrays(np.zeros(1), *seen), np.float32)


def _size(start: Any) -> int:
    return sum(map(_size, start)) if isinstance(start, tuple) else 1


def _filled(start: Any, copies: int) -> Any:
    if isinstance(start, tuple):
        return tuple(_filled(item, copies) for item in start)
    return np.full(copies, start)


def _where(mask: np.ndarray, start: Any, state: Any) -> Any:
    if isinstance(start, tuple):
        return tuple(_where(mask, *pair) for pair in zip(start, state, strict=True))
    return np.where(mask, start, state)
