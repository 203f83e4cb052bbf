"""Value plus sequential exploration."""

from ils_agents.model import Array, Parameter, State, Trial
from ils_agents.rules import (
    ConstantSensitivity,
    DecayLearning,
    ExpectancyModel,
    ProspectUtility,
    signed_power,
)


class EvenUtility(ExpectancyModel):
    """u = W^α − L^α."""

    shape = ProspectUtility.shape

    def utility(self, trial: Trial) -> Array:
        return signed_power(trial.win, self.shape) - signed_power(trial.loss, self.shape)


class SequentialExploration(DecayLearning):
    """An urge to return to each action grows while it is left alone."""

    exploration_rate = Parameter(0, 1, 0.3, "how fast the urge to return to an action builds up")
    exploration_bonus = Parameter(-10, 10, 1, "φ: that urge at its fullest")

    def initial_state(self) -> State:
        return {
            "expectancy": self.per_action(0),
            "exploration": self.per_action(self.exploration_bonus),
        }

    def logits(self, state: State, t: Array) -> Array:
        return self.sensitivity(t) * (state["expectancy"] + state["exploration"])

    def update(self, state: State, trial: Trial) -> State:
        urge = state["exploration"]
        urge = urge + self.exploration_rate * (self.exploration_bonus - urge)
        return super().update(state, trial) | {"exploration": (1 - trial.chosen) * urge}


class VSE(EvenUtility, SequentialExploration, ConstantSensitivity):
    """Value plus sequential exploration."""

    source = "Ligneul (2019)"
