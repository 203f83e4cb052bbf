"""A cognitive model as an agent."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from ils_agents.agent import Agent, own_generator
from ils_agents.choice import softmax
from ils_agents.env_facts import EnvFacts
from ils_agents.mind import Mind
from ils_agents.model import Context, Model
from ils_gym import InputError


class CognitiveAgent(Agent):
    """One simulated person per copy of the env. An episode is one person's life."""

    def __init__(self, model: type[Model], env: EnvFacts, /, **values: Any) -> None:
        given = (set(Context.SETTINGS) - set(model.parameters)) & set(values)
        settings = {name: values.pop(name) for name in given}
        self.env, self.model = env, model
        self.context = replace(context_of(env), **settings)
        self.parameters = model.checked(values)
        self._first_action = int(getattr(env.action_space, "start", 0))
        self._rng = np.random.default_rng()
        self._mind = self._new_mind(env.copies or 1)
        self._ended: np.ndarray | None = None
        self._reads_cues = bool(self.context.cues) and model.uses_cues()
        # Users' models are promised arrays. The zoo's also take numbers, which cost half as much.
        self._takes_numbers = not env.copies and model.__module__.startswith("ils_agents.models.")

    def _new_mind(self, people: int) -> Mind:
        for name, value in self.parameters.items():
            if value.shape not in ((), (people,)):
                raise InputError(
                    f"{name} has {value.size} values. Give one, or one for each of {people} copies."
                )
        return Mind(self.model(self.context, (people,), **self.parameters))

    @property
    def state(self) -> dict[str, np.ndarray]:
        """The model's memory, with actions on the first axis and copies on the last."""
        return self._mind.state

    def reset(self, seed: int | None = None, mask: np.ndarray | None = None) -> None:
        if seed is not None:
            self._rng = own_generator(seed)
        who = np.ones(self._mind.model.batch, bool) if mask is None else np.asarray(mask, bool)
        self._mind.forget(who)
        self._ended = None if self._ended is None else self._ended & ~who

    def probabilities(self, observation: Any = None) -> np.ndarray:
        if self._reads_cues:
            self._mind.cues = self._cues(observation)
        probabilities = softmax(self._mind.logits()).T
        return probabilities if self.env.copies else probabilities[0]

    def act(self, observation: Any = None) -> Any:
        if self._reads_cues:
            self._mind.cues = self._cues(observation)
        if not self.env.copies:
            return self._mind.choose_alone(self._rng.random()) + self._first_action
        return self._mind.choose(self._rng.random(self.env.copies)) + self._first_action

    def update(self, action: Any, reward: Any, terminated: Any, truncated: Any, info: Any) -> None:
        mid_episode = terminated is False and truncated is False and self._ended is None
        if self._takes_numbers and mid_episode and type(action) is int and self.env.task:
            index = action - self._first_action
            if 0 <= index < self.context.n_actions and "win" in info:
                self._mind.learn(index, np.float64(info["win"]), np.float64(info["loss"]))
                return
        action = np.array(action, ndmin=1) - self._first_action
        valid = action.dtype.kind in "iu" and action.shape == self._mind.model.batch
        if not valid or action.astype(np.uint64).max() >= self.context.n_actions:
            raise InputError(f"update() needs one action per copy, in {self.env.action_space}.")
        ended = np.array(terminated, bool, ndmin=1) | truncated
        idle, self._ended = self._ended, None
        if idle is not None and "_win" in info:
            idle = idle & ~info["_win"]  # the user reset these copies, so the step was real
        if idle is None or not idle.all():
            self._mind.learn(action, *_win_and_loss(reward, info))
        if idle is not None:
            self._mind.forget(idle)
        if ended.any():
            self._mind.forget(ended)
            if self.env.autoreset_mode is AutoresetMode.NEXT_STEP:
                self._ended = ended

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        played, action, win, loss = self._read(observation)
        mind: Mind = copy.copy(state[0]) if state else self._new_mind(len(played))
        starting = played == 0
        if episode_start is not None and np.any(episode_start & ~starting):
            raise _unreadable("an episode's first observation shows trials already played")
        if not starting.all():
            if not state or np.any((played != mind.t) & ~starting):
                raise InputError(
                    "predict() has missed part of this episode. Call it once on every observation, "
                    "and pass back its state: action, state = agent.predict(observation, state)."
                )
            mind.learn(action, win, loss)
        mind.forget(starting)
        if self._reads_cues:
            mind.cues = self._cues(observation)
        if deterministic:
            actions = mind.logits().argmax(axis=0)
        else:
            actions = mind.choose(self._rng.random(len(played)))
        return actions.reshape(np.shape(observation)[:-1]), (mind,)

    def _cues(self, observation: Any) -> dict[str, np.ndarray]:
        task = self.env.task
        if task is None or observation is None:
            raise InputError(f"{self.model.name} uses cues, so give it the env's observation.")
        self._read(observation)  # refuses one that a wrapper has changed
        scales = task.observation_scales
        columns = dict(zip(scales, np.array(observation, float, ndmin=2).T, strict=True))
        return {name: _six_digits(columns[name] * scales[name]) for name in task.cues}

    def _read(self, observation: Any) -> tuple[np.ndarray, ...]:
        """Trials played, and the last action, win and loss, from unaltered observations."""
        task = self.env.task
        if task is None:
            raise _unreadable("this env is not an ils-gym task")
        scales = np.array(list(task.observation_scales.values()))
        rows = np.array(observation, float, ndmin=2)
        if self.env.observation_space != task.observation_space() or rows.shape[1:] != scales.shape:
            raise _unreadable("a wrapper has changed the observation space")
        played, action, win, loss = (rows[:, :4] * scales[:4]).T
        counts = np.rint([played, action])
        starting, first = counts[0] == 0, np.array((0, *task.start()[1])) / scales
        if not (
            0 <= rows.min() <= rows.max() <= 1
            and np.abs(counts - [played, action]).max() < 0.02
            and np.abs(rows[starting] - first).max(initial=0) < 1e-6
        ):
            raise _unreadable("its values are not the task's own, as if they were normalised")
        return *counts.astype(int), _six_digits(win), _six_digits(loss)


def context_of(env: EnvFacts) -> Context:
    if not isinstance(env.action_space, spaces.Discrete):
        raise InputError(
            f"Cognitive models need Discrete actions, not {env.action_space}. "
            "Leave out continuous=True, or use ppo or a2c."
        )
    context = Context.of(env.task) if env.task else Context(1)
    return replace(context, n_actions=int(env.action_space.n))


def _win_and_loss(reward: Any, info: Any) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(info, list | tuple):  # a dict per copy, from SB3's VecEnv or DictInfoToList
        win, loss = np.concatenate(list(map(_win_and_loss, reward, info)), axis=1)
        return win, loss
    final = info.get("final_info", {})
    if "win" in final and "loss" in final:
        ended = final.get("_win", True)
        win, loss = (np.where(ended, final[k], info.get(k, 0)) for k in ("win", "loss"))
    elif "win" in info and "loss" in info:
        win, loss = info["win"], info["loss"]
    else:
        if not np.isfinite(reward).all():
            raise InputError(f"update() needs finite rewards, not {reward!r}.")
        win, loss = np.maximum(reward, 0), -np.minimum(reward, 0)
    return np.array(win, float, ndmin=1, copy=None), np.array(loss, float, ndmin=1, copy=None)


def _six_digits(amounts: np.ndarray) -> np.ndarray:
    """Undoes float32's rounding, after which an equal win and loss would not cancel."""
    unit = 10.0 ** (5 - np.floor(np.log10(amounts + (amounts == 0))))
    rounded: np.ndarray = np.rint(amounts * unit) / unit
    return rounded


def _unreadable(why: str) -> InputError:
    return InputError(
        f"predict() reads the last outcome from the observation, and cannot here: {why}. "
        "Use act() and update(), or the env without observation wrappers."
    )
