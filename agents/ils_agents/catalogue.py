"""Cognitive models by name."""

from pathlib import Path
from typing import TypeAlias

from ils_agents.add_ons import ADD_ONS, with_add_on
from ils_agents.model import Context, Model
from ils_agents.models.dual_rate import DualRate
from ils_agents.models.eligibility_trace import EligibilityTrace
from ils_agents.models.expectancy import EV, EVPU, PVL, PVL2, PVLDelta, QLearning
from ils_agents.models.ibl import IBL
from ils_agents.models.kalman import Kalman
from ils_agents.models.leaky_risk import LeakyRisk
from ils_agents.models.orl import ORL
from ils_agents.models.reactive import Reactive
from ils_agents.models.uniform import Random
from ils_agents.models.vpp import VPP
from ils_agents.models.vse import VSE
from ils_agents.user_models import import_model
from ils_gym import InputError
from ils_gym.checks import unknown

# A name in the zoo, "FILE.py:Class", or the class itself.
ModelLike: TypeAlias = str | type[Model]

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (
        Random,
        EV,
        EVPU,
        PVL,
        PVL2,
        LeakyRisk,
        Reactive,
        QLearning,
        PVLDelta,
        VPP,
        ORL,
        EligibilityTrace,
        IBL,
        VSE,
        Kalman,
        DualRate,
    )
}


def model_names(context: Context | None = None) -> list[str]:
    """The cognitive models, or those that suit a task."""
    return [name for name, model in MODELS.items() if not (context and model.objection(context))]


def has_add_on(name: str) -> bool:
    """Whether a name has the form of pvl+lapse."""
    return name.lower().endswith(tuple(f"+{add_on}" for add_on in ADD_ONS))


def model_class(model: ModelLike, context: Context | None = None) -> type[Model]:
    """The class behind a model's name. Given a task's context, refuses a model that is unsuited."""
    if isinstance(model, str) and has_add_on(model):
        plain, _, add_on = model.rpartition("+")
        model = with_add_on(model_class(plain), add_on.lower())
    if isinstance(model, str) and ".py" in Path(model).suffix:
        model = import_model(model)
    found = MODELS.get(model.lower()) if isinstance(model, str) else model
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise unknown("model", model, [*MODELS, "or your own as FILE.py:Class"])
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"The model {found.name} must define {', '.join(missing)}.")
    if context and (objection := found.objection(context)):
        suited = ", ".join(model_names(context))
        raise InputError(f"{found.name} does not suit this task: {objection}. These do: {suited}.")
    return found
