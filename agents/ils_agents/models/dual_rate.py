"""Learning from good and bad news at different rates."""

import numpy as np

from ils_agents.add_ons import Stickiness
from ils_agents.model import Array, Parameter
from ils_agents.rules import ExpectancyModel, InverseTemperature, NetUtility


class TwoRateLearning(ExpectancyModel):
    """The chosen E moves towards u, at one rate upwards and another downwards."""

    gain_rate = Parameter(0, 1, 0.3, "learning rate after an outcome better than expected")
    loss_rate = Parameter(0, 1, 0.3, "learning rate after any other outcome")

    def learn(self, expectancy: Array, chosen: Array, utility: Array) -> Array:
        error = utility - (chosen * expectancy).sum(axis=0)
        return expectancy + chosen * (np.where(error > 0, self.gain_rate, self.loss_rate) * error)


class DualRate(Stickiness, NetUtility, TwoRateLearning, InverseTemperature):
    """Q-learning with two learning rates, and an urge to repeat."""

    source = "after Lefebvre, Lebreton, Meyniel, Bourgeois-Gironde and Palminteri (2017)"
