"""Cognitive models by name."""

import os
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
from ils_agents.models.value_explore_habit import ValueExploreHabit
from ils_agents.models.vpp import VPP
from ils_agents.models.vse import VSE
from ils_agents.networks.mimic import Mimic
from ils_agents.networks.model import NetworkModel, as_model
from ils_agents.networks.network import RECORD_FILE, Network
from ils_agents.user_models import import_model
from ils_gym import InputError
from ils_gym.checks import unknown

# A name in the zoo, "FILE.py:Class", a saved network's folder, or the class itself.
ModelLike: TypeAlias = str | os.PathLike[str] | type[Model]

MIMIC = Mimic.name  # not among MODELS: it has seen the open data, so `all` must not fit it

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
        ValueExploreHabit,
    )
}


def model_names(context: Context | None = None) -> list[str]:
    """The cognitive models, or those that suit a task."""
    return [name for name, model in MODELS.items() if not (context and model.objection(context))]


def has_add_on(name: str) -> bool:
    """Whether a name has the form of pvl+lapse."""
    return name.lower().endswith(tuple(f"+{add_on}" for add_on in ADD_ONS))


def is_model(agent: object) -> bool:
    """Whether this names a model, rather than a baseline or a trained policy."""
    if not isinstance(agent, str | os.PathLike):
        return isinstance(agent, type)
    name = os.fspath(agent)
    known = isinstance(agent, str) and name.lower() in (*MODELS, MIMIC, NetworkModel.name)
    return known or has_add_on(name) or _is_saved_network(name) or _is_code(name)


def _is_saved_network(name: str) -> bool:
    # Path.is_file raises on a name that is too long.
    return os.path.isfile(Path(name, RECORD_FILE))  # noqa: PTH113


def _is_code(name: str) -> bool:
    return ".py" in Path(name).suffix and not os.path.isdir(name)  # noqa: PTH112


def _look_up(model: ModelLike) -> object:
    if not isinstance(model, str | os.PathLike):
        return model
    name = os.fspath(model)
    if isinstance(model, str) and (found := (MODELS | {MIMIC: Mimic}).get(name.lower())):
        return found
    if _is_saved_network(name):
        folder = Path(name).resolve()
        return as_model(Network.load(folder), folder.name)
    if has_add_on(name):
        plain, _, add_on = name.rpartition("+")
        return with_add_on(model_class(plain), add_on.lower())
    if _is_code(name):
        return import_model(name)
    if name.lower() == NetworkModel.name:
        raise InputError(
            "A network must be trained first, by `ils fit --model network --out FOLDER`. "
            f"Then name that folder here. For a ready-made one, use {MIMIC}."
        )
    return None


def model_class(model: ModelLike, context: Context | None = None) -> type[Model]:
    """The class behind a model's name. Given a task's context, refuses a model that is unsuited."""
    found = _look_up(model)
    if not (isinstance(found, type) and issubclass(found, Model)):
        others = "a saved network's folder", "or your own as FILE.py:Class"
        raise unknown("model", model, [*MODELS, MIMIC, *others])
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"The model {found.name} must define {', '.join(missing)}.")
    if context and (objection := found.objection(context)):
        suited = ", ".join(model_names(context))
        raise InputError(f"{found.name} does not suit this task: {objection}. These do: {suited}.")
    return found
