"""A learner who knows how unsure they are."""

import numpy as np

from ils_agents.add_ons import Stickiness
from ils_agents.model import Array, Model, Parameter, State, Trial
from ils_agents.rules import InverseTemperature


class KalmanFilter(Model):
    """Keeps a mean for each action, and a variance in units of the outcome noise."""

    retention = Parameter(0, 1, 0.95, "λ: share of a mean's distance from its start that survives")
    drift = Parameter(0, 10, 0.5, "variance that each trial adds to every action")
    prior_variance = Parameter(0, 100, 4, "variance of each action before the first trial")
    inverse_temperature = InverseTemperature.inverse_temperature
    exploration_bonus = Parameter(-10, 10, 0, "liking for actions whose value is uncertain")

    def initial_state(self) -> State:
        return {
            "expectancy": self.per_action(self.context.initial_expectancy),
            "variance": self.per_action(self.prior_variance),
        }

    def logits(self, state: State, t: Array) -> Array:
        bonus = self.exploration_bonus * np.sqrt(state["variance"])
        return self.inverse_temperature * state["expectancy"] + bonus

    def update(self, state: State, trial: Trial) -> State:
        mean, variance = state["expectancy"], state["variance"]
        gain = trial.chosen * variance / (variance + 1)
        mean = mean + gain * (trial.net - mean)
        kept, start = self.retention, self.context.initial_expectancy
        return {
            "expectancy": kept * mean + (1 - kept) * start,
            "variance": kept**2 * variance * (1 - gain) + self.drift,
        }

    def signals(self, state: State, trial: Trial) -> State:
        expected = (trial.chosen * state["expectancy"]).sum(axis=0)
        return state | {"prediction_error": trial.net - expected}


class Kalman(Stickiness, KalmanFilter):
    """The Kalman filter, with a bonus for uncertainty and an urge to repeat."""

    source = "after Daw, O'Doherty, Dayan, Seymour and Dolan (2006)"
