"""Wrappers for the single envs."""

import string
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from ils_gym.checks import InputError
from ils_gym.env import TaskEnv
from ils_gym.words import figure, share_of

_MAX_OBSERVATION, _MAX_REPLY = 100_000, 200  # characters
_AROUND_A_REPLY = string.whitespace + "\"'`*“”‘’"


class Text(gym.Wrapper[str, str, Any, Any], RecordConstructorArgs):
    """A task in words: the instructions and the feedback that people get in the browser.

    Observation: after a reset, the instructions, and after a step, the feedback. The running
    figures and the next question follow.
    Action: a reply such as "C", "deck c" or "120". An amount is invested exactly.
    A reply that cannot be used costs no trial: the reward is 0, `info["usable"]` is False, and the
    observation says what to type. Otherwise the info is the env's own, with the `action` taken.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        if not isinstance(env, gym.Env) or not isinstance(env.unwrapped, TaskEnv):
            raise InputError(f"Text needs a single env of an ils-gym task, not {env!r}.")
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._game: TaskEnv = env.unwrapped
        task = self._game.task
        words = "".join([*task.instructions(), *task.action_labels, self._prompt(), figure(-1000)])
        letters = "".join(sorted({*string.printable, *words}))
        self.observation_space = spaces.Text(_MAX_OBSERVATION, charset=letters)
        self.action_space = spaces.Text(_MAX_REPLY, min_length=0, charset=letters)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        return "\n\n".join([*self._game.rules.instructions(), self._prompt()]), info

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        if not isinstance(action, str):
            raise InputError(f'A reply is text, such as "A" or "120", not {action!r}.')
        self._game.require_episode()
        try:
            move: Any = self._move(action.strip(_AROUND_A_REPLY).rstrip(_AROUND_A_REPLY + ".!"))
        except InputError as refusal:
            return f"{refusal}\n\n{self._prompt()}", 0.0, False, False, {"usable": False}
        _, reward, terminated, truncated, info = self.env.step(move)
        feedback = " ".join(self._game.rules.feedback(self._game.seen, info))
        ending = f"{self._status()}The game is over." if terminated or truncated else self._prompt()
        info = info | {"usable": True, "action": move}
        return f"{feedback}\n\n{ending}", reward, terminated, truncated, info

    def _move(self, reply: str) -> float:
        game = self._game
        if game.task.invests and game.task.n_actions:
            return game.aim(share_of(game.seen["income"], reply))
        return game.rules.action_for(reply, game.seen)

    def _status(self) -> str:
        figures = self._game.rules.status(self._game.seen)
        return "".join(f"{title}: {value}\n" for title, value in figures.items())

    def _prompt(self) -> str:
        task, seen = self._game.rules, self._game.seen
        turn = f"{task.trial_name} {seen['trial'] + 1} of {task.horizon}."
        return f"{self._status()}{turn} {task.question(seen)}"
