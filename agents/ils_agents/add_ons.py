"""Rules that any model can take on, as in `class Sticky(Stickiness, PVL)`."""

# mypy: disable-error-code="safe-super, type-abstract"

from functools import cache

import numpy as np

from ils_agents.model import Array, Model, Parameter, State, Trial
from ils_gym import InputError


class AddOn(Model):
    """Changes the logits of the model that follows it among a class's bases.

    Its parameters come after the model's own.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = [name for base in cls.__mro__ if AddOn in base.__bases__ for name in vars(base)]
        cls.parameters = dict(sorted(cls.parameters.items(), key=lambda item: item[0] in own))
        with_logits = [base for base in cls.__mro__ if "logits" in vars(base) and base is not Model]
        if with_logits and AddOn in with_logits[-1].__bases__ and not _all_add_ons(with_logits):
            add_on = with_logits[-1].__name__
            raise InputError(
                f"{add_on} would have no effect in {cls.__name__}. Put it before a whole model, "
                f"as in class {cls.__name__}({add_on}, MyModel)."
            )


def _all_add_ons(classes: list[type]) -> bool:
    return all(AddOn in base.__bases__ for base in classes)


class Stickiness(AddOn):
    """The last action's logit gains `stickiness`."""

    stickiness = Parameter(-10, 10, 0.5, "urge to repeat the last action, whatever it paid")

    def initial_state(self) -> State:
        return super().initial_state() | {"last_choice": self.per_action(0)}

    def logits(self, state: State, t: Array) -> Array:
        return super().logits(state, t) + self.stickiness * state["last_choice"]

    def update(self, state: State, trial: Trial) -> State:
        return super().update(state, trial) | {"last_choice": trial.chosen}

    def restart(self, state: State, who: np.ndarray, t: np.ndarray) -> State:
        last_choice = np.where(who, 0.0, state["last_choice"])
        return super().restart(state, who, t) | {"last_choice": last_choice}


class Lapse(AddOn):
    """With chance `lapse_rate`, the choice is random among the actions that are not ruled out."""

    lapse_rate = Parameter(0, 1, 0.05, "share of choices that are made at random")

    @np.errstate(divide="ignore")  # a rate of 0 or 1 leaves one of the two terms at log 0
    def logits(self, state: State, t: Array) -> Array:
        logits = super().logits(state, t)
        shifted = logits - logits.max(axis=0)
        log_p = shifted - np.log(np.exp(shifted).sum(axis=0))
        allowed = logits > -np.inf
        at_random = np.log(self.lapse_rate * allowed / allowed.sum(axis=0))
        return np.logaddexp(np.log1p(-self.lapse_rate) + log_p, at_random)


ADD_ONS: dict[str, type[AddOn]] = {"stickiness": Stickiness, "lapse": Lapse}


@cache
def with_add_on(model: type[Model], name: str) -> type[Model]:
    """The model that is called `MODEL+NAME`."""
    add_on = ADD_ONS[name]
    if shared := set(add_on.parameters) & set(model.parameters):
        raise InputError(f"{model.name} has a {min(shared)} already. Leave out +{name}.")
    # A class of `__main__` is pickled whole, which is how it reaches workers.
    members = {"name": f"{model.name}+{name}", "source": model.source, "__module__": "__main__"}
    combined: type[Model] = type(model.__name__ + add_on.__name__, (add_on, model), members)
    return combined
