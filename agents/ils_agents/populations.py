"""Each zoo model's parameters as they vary among real people, for drawing simulated ones."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ils_agents.catalogue import MODELS
from ils_agents.human_data import HUMAN_DATA, why_no_data
from ils_agents.model import Context, Model
from ils_gym import InputError

FILE = Path(__file__).with_suffix(".json")


@dataclass(frozen=True)
class Population:
    """A person's z is normal, and each parameter is low + (high − low)·sigmoid(z)."""

    model: type[Model]
    centre: np.ndarray
    covariance: np.ndarray
    label: str

    def draw(self, rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
        noise = rng.standard_normal((count, len(self.centre)))
        z = self.centre + noise @ np.linalg.cholesky(self.covariance).T
        shares = (np.tanh(z.T / 2) + 1) / 2
        return {
            name: np.clip(p.low + (p.high - p.low) * share, p.low, p.high)
            for (name, p), share in zip(self.model.parameters.items(), shares, strict=True)
        }


def population(model: type[Model], context: Context) -> Population:
    """A model's population on a task. One with no parameters has nothing to draw."""
    if not model.parameters:
        return Population(model, np.zeros(0), np.zeros((0, 0)), f"simulated {model.name} players")
    if reason := why_no_data(context):
        raise InputError(f"There is no population for this task: {reason}. Leave out --population.")
    data = HUMAN_DATA[str(context.task)]
    fits = json.loads(FILE.read_bytes())[data.name]
    if MODELS.get(model.name) is not model or model.name not in fits:
        raise InputError(
            f"{model.name} has no population on {data.task}. Leave out --population, or use one "
            f"of: {', '.join(fits)}."
        )
    fit = fits[model.name]
    label = (
        f"simulated people, with {model.name} parameters drawn from a fit to {fit['people']} real "
        f"people ({data.credit})"
    )
    return Population(model, np.array(fit["centre"]), np.array(fit["covariance"]), label)
