"""Outcome-representation learning."""

from functools import cached_property

import numpy as np

from ils_agents.model import Array, Model, Parameter, State, Trial


class ORL(Model):
    """Learns each action's value and how often it wins, at separate rates for wins and losses."""

    source = "Haines, Vassileva and Ahn (2018)"
    reward_rate = Parameter(0, 1, 0.2, "learning rate after a net win")
    punishment_rate = Parameter(0, 1, 0.1, "learning rate after a net loss")
    persistence_decay = Parameter(0, 5, 0.5, "K: each trial divides persistence by 3^K")
    frequency_weight = Parameter(-10, 10, 1, "liking for actions that win often")
    persistence_weight = Parameter(-10, 10, 0.5, "liking for recent actions")

    @cached_property
    def _retention(self) -> Array:
        return np.exp(-self.persistence_decay * np.log(3))

    @cached_property
    def _both_rates(self) -> Array:
        return self.reward_rate + self.punishment_rate

    def initial_state(self) -> State:
        return {name: self.per_action(0) for name in ("expectancy", "frequency", "persistence")}

    def logits(self, state: State, t: Array) -> Array:
        return (
            state["expectancy"]
            + self.frequency_weight * state["frequency"]
            + self.persistence_weight * state["persistence"]
        )

    def update(self, state: State, trial: Trial) -> State:
        expectancy, frequency = state["expectancy"], state["frequency"]
        chosen, others = trial.chosen, 1 - trial.chosen
        rate = np.where(trial.net >= 0, self.reward_rate, self.punishment_rate)
        chosen_rate, other_rate = chosen * rate, others * (self._both_rates - rate)
        target = np.sign(trial.net) * (chosen - others / max(1, self.context.n_actions - 1))
        return {
            "expectancy": expectancy + chosen_rate * (trial.net - expectancy),
            "frequency": frequency + (chosen_rate + other_rate) * (target - frequency),
            "persistence": (chosen + others * state["persistence"]) * self._retention,
        }

    def signals(self, state: State, trial: Trial) -> State:
        expected = (trial.chosen * state["expectancy"]).sum(axis=0)
        return state | {"prediction_error": trial.net - expected}
