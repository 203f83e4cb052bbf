"""A model and its state, for a batch of people who are playing."""

from dataclasses import dataclass, field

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

    def _informed(self) -> State:
        return self.model.see_cues(self.state, Cues(self.cues, trial=self.t))

    def logits(self) -> np.ndarray:
        return self.model.choice_logits(self._informed(), self.t)

    def choose(self, uniform: np.ndarray) -> np.ndarray:
        try:
            return choice.sample(self.logits(), uniform)
        except FloatingPointError as error:
            raise InputError(f"{self.model.name}: {error} at choice {np.max(self.t)}.") from None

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
