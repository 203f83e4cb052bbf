"""Cognitive models and trained baselines, behind one policy API."""

from ils_agents.agent import Agent
from ils_agents.catalogue import model_class, model_names
from ils_agents.model import Context, Cues, Model, Parameter, State, Trial
from ils_agents.zoo import load, make, names

__all__ = [
    "Agent",
    "Context",
    "Cues",
    "Model",
    "Parameter",
    "State",
    "Trial",
    "load",
    "make",
    "model_class",
    "model_names",
    "names",
]
