"""A model and its state, for a batch of people who are playing."""

from bisect import bisect
from dataclasses import dataclass, field
from itertools import accumulate
from math import exp

import numpy as np

from ils_agents import choice
from ils_agents.model import Array, Cues, Model, State
from ils_gym import InputError


@dataclass
class Mind:
    model: Model
    state: State = field(init=False)
    t: Array = 1  # the next choice; one int for as long as everyone keeps in step
    cues: dict[str, Array] = field(default_factory=dict)  # shown for the next choice

    def __post_init__(self) -> None:
        self.state = self.model.initial_state()
        self._uses_cues = self.model.uses_cues()

    def _informed(self) -> State:
        if not self._uses_cues:
            return self.state
        absent = dict.fromkeys(self.model.context.cues, np.nan)  # in an arm that does not show it
        return self.model.see_cues(self.state, Cues(absent | self.cues, trial=self.t))

    def logits(self) -> np.ndarray:
        return self.model.choice_logits(self._informed(), self.t)

    def choose(self, uniform: np.ndarray) -> np.ndarray:
        try:
            return choice.sample(self.logits(), uniform)
        except FloatingPointError as error:
            raise InputError(f"{self.model.name}: {error} at choice {np.max(self.t)}.") from None

    def choose_alone(self, uniform: float) -> int:
        """`choose` for one person, whose few logits are quicker as Python numbers."""
        logits = self.logits().ravel().tolist()
        top = max(logits)
        cumulative = list(accumulate([exp(logit - top) for logit in logits]))
        if not cumulative[-1] >= 1:
            return int(self.choose(np.array([uniform]))[0])  # which names the fault
        return bisect(cumulative, uniform * cumulative[-1], hi=len(logits) - 1)

    def learn(self, action: Array, win: Array, loss: Array) -> None:
        trial = self.model.trial(self.t, action, win, loss)
        self.state = self.model.update(self._informed(), trial)
        self.t = self.t + 1

    def forget(self, who: np.ndarray) -> None:
        if who.all():
            self.state, self.t = self.model.initial_state(), 1
        elif who.any():
            self.t = np.where(who, 1, self.t)
            self.state = self.model.restart(self.state, who, self.t)
