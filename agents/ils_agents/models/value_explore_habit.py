"""Value, exploration and habit."""

import numpy as np

from ils_agents.model import Array, Model, Parameter, State, Trial
from ils_agents.rules import signed_power

# Rates that are the same for everyone: fitting them to each person predicted hardly any better.
_REFERENCE_RATE = 0.1
_FORGETTING = 0.1
_SHARE_RATE = 0.05
_ROUTE_RATE = 0.2


class ValueExploreHabit(Model):
    """An action's logit is a weighted sum of seven terms.

    Value: its recent wins and losses (`impression`), and how it compares with what outcomes have
    been like (`advantage`). Exploration: being `untried`, and time `away`. Habit: its `share` of
    recent choices, a `streak` of repeats, and the `route` that earlier switches took.
    """

    source = "this project's own, and not peer-reviewed"
    shape = Parameter(0, 1, 0.2, "α: sensitivity to an outcome's size")
    loss_aversion = Parameter(0, 10, 2, "λ: weight of a loss, against an equal win")
    retention = Parameter(0, 1, 0.5, "share of an impression that survives a trial")
    impression_weight = Parameter(0, 10, 0.4, "pull of an action's recent wins and losses")
    learning_rate = Parameter(0, 1, 0.2, "the least weight of the latest outcome in an advantage")
    advantage_weight = Parameter(0, 10, 0.8, "pull of an action that pays better than usual")
    untried_weight = Parameter(-10, 10, 1, "pull of an action that has never been tried")
    away_rate = Parameter(0, 1, 0.25, "how fast the urge to return to an action builds up")
    away_weight = Parameter(-10, 10, 1, "that urge at its fullest")
    share_weight = Parameter(-10, 10, 1.5, "pull of an action that has often been chosen")
    streak_rate = Parameter(0, 1, 0.15, "how fast a habit of repeating forms and fades")
    streak_weight = Parameter(-10, 10, 3, "pull of the last action, once that habit has formed")
    route_weight = Parameter(
        -10, 10, 1.5, "pull of the action that one usually switches to from here"
    )

    def initial_state(self) -> State:
        # What no parameter touches starts as one column, and grows only to the shape of the trials.
        none = np.zeros(self.actions.shape)
        return {
            "impression": self.per_action(0),
            "advantage": self.per_action(0),
            "away": self.per_action(0),
            "streak": self.per_person(0),
            "count": none,
            "share": none,
            "last": none,
            "routes": np.array([none] * self.context.n_actions),
            "reference": none[0] + self.context.initial_expectancy,
            "deviation": none[0],
        }

    def logits(self, state: State, t: Array) -> Array:
        return (
            self.impression_weight * state["impression"]
            + self.advantage_weight * state["advantage"]
            + self.untried_weight * (state["count"] == 0)
            + self.away_weight * state["away"]
            + self.share_weight * state["share"]
            + self.streak_weight * state["streak"] * state["last"]
            + self.route_weight * _route(state)
        )

    def update(self, state: State, trial: Trial) -> State:
        return self._value(state, trial) | self._exploration_and_habit(state, trial)

    def _value(self, state: State, trial: Trial) -> State:
        chosen, advantage = trial.chosen, state["advantage"]
        gain, pain = signed_power(trial.win, self.shape), signed_power(trial.loss, self.shape)
        utility = gain - self.loss_aversion * pain

        gap = trial.net - state["reference"]
        deviation = state["deviation"] + (np.abs(gap) - state["deviation"]) / trial.t
        surprise = gap / np.where(deviation > 0, deviation, 1)
        count = state["count"] + chosen
        rate = chosen * np.maximum(self.learning_rate, 1 / np.maximum(count, 1))
        kept = 1 - _FORGETTING * (1 - chosen)
        return {
            "impression": self.retention * state["impression"] + chosen * utility,
            "advantage": kept * advantage + rate * (surprise - advantage),
            "count": count,
            "reference": state["reference"] + np.maximum(_REFERENCE_RATE, 1 / (trial.t + 1)) * gap,
            "deviation": deviation,
        }

    def _exploration_and_habit(self, state: State, trial: Trial) -> State:
        chosen, last, routes = trial.chosen, state["last"], state["routes"]
        repeated = (chosen * last).sum(axis=0)
        left = last * (1 - repeated)
        return {
            "away": (1 - chosen) * (state["away"] + self.away_rate * (1 - state["away"])),
            "share": state["share"] + _SHARE_RATE * (chosen - state["share"]),
            "streak": state["streak"] + self.streak_rate * (repeated - state["streak"]),
            "routes": routes + _ROUTE_RATE * left[:, None] * (chosen - routes),
            "last": chosen,
        }

    def signals(self, state: State, trial: Trial) -> State:
        terms = {name: state[name] for name in ("impression", "advantage", "away", "streak")}
        shared = {"share": state["share"], "route": _route(state), "untried": state["count"] == 0}
        return terms | {name: self.per_action(term) for name, term in shared.items()}


def _route(state: State) -> Array:
    return (state["routes"] * state["last"][:, None]).sum(axis=0)
