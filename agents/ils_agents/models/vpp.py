"""Value plus perseverance."""

import numpy as np

from ils_agents.model import Array, Parameter, State, Trial
from ils_agents.models.expectancy import PVLDelta


class VPP(PVLDelta):
    """`pvl-delta`, plus a fading urge to repeat or to leave each action."""

    source = "Worthy, Pang and Byrne (2013)"
    gain_persistence = Parameter(-5, 5, 0.5, "urge to repeat an action that lost nothing net")
    loss_persistence = Parameter(-5, 5, -0.5, "urge to repeat an action after a net loss")
    persistence_retention = Parameter(0, 1, 0.5, "share of each urge that survives a trial")
    value_weight = Parameter(0, 1, 0.5, "w: weight of expectancy, against the urge")

    def initial_state(self) -> State:
        return super().initial_state() | {"persistence": self.per_action(0)}

    def logits(self, state: State, t: Array) -> Array:
        theta, w = self.sensitivity(t), self.value_weight
        return theta * w * state["expectancy"] + theta * (1 - w) * state["persistence"]

    def update(self, state: State, trial: Trial) -> State:
        urge = np.where(trial.net >= 0, self.gain_persistence, self.loss_persistence)
        persistence = self.persistence_retention * state["persistence"] + trial.chosen * urge
        return super().update(state, trial) | {"persistence": persistence}

    def along_ridge(self, amount: Array) -> tuple[dict[str, Array], Array]:
        """Smaller urges with more weight on them predict the very same choices.

        Returns the values `amount` along that ridge, and the log Jacobian of the change.
        """
        theta, w, factor = np.expm1(self.consistency * np.log(3)), self.value_weight, np.exp(amount)
        new = theta * (w + (1 - w) * factor)
        values = {
            "consistency": np.log1p(new) / np.log(3),
            "value_weight": w * theta / new,
            "gain_persistence": self.gain_persistence / factor,
            "loss_persistence": self.loss_persistence / factor,
        }
        return values, np.log(theta * (theta + 1) / (new * (new + 1))) - amount
