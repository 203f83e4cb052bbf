"""People's games as a network's standardised inputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ils_agents import Context
from ils_agents.likelihood import Choices, replay
from ils_agents.networks.history import GAME_INPUTS
from ils_agents.networks.model import Inputs
from ils_agents.networks.network import Network, standardised
from ils_experiments.inference.sample import Sample


@dataclass(frozen=True)
class Games:
    """A row for each trial, one game after another. Inputs have their own axis last."""

    of_action: np.ndarray
    of_game: np.ndarray
    action: np.ndarray
    scored: np.ndarray
    lengths: np.ndarray
    scales: dict[str, np.ndarray]

    @classmethod
    def of(cls, network: Network, sample: Sample, context: Context) -> Self:
        parts = [_rows(network, choices, context) for _, choices in sample.parts]
        of_action, of_game, action, scored, lengths = map(np.concatenate, zip(*parts, strict=True))
        del parts
        scales = {"action_scale": _standardise(of_action), "game_scale": _standardise(of_game)}
        if network.portable:
            of_game[:, GAME_INPUTS - 1] = scales["game_scale"][:, GAME_INPUTS - 1] = 0
        return cls(of_action, of_game, action, scored, lengths, scales)

    def padded(self, games: np.ndarray) -> tuple[np.ndarray, ...]:
        """These games' inputs, actions and which trials to score, as (trials, games, ...)."""
        lengths = self.lengths[games]
        trial = np.arange(lengths.max())[:, None]
        rows = np.cumsum(self.lengths)[games] - lengths + np.minimum(trial, lengths - 1)
        scored = self.scored[rows] & (trial < lengths)
        return self.of_action[rows], self.of_game[rows], self.action[rows], scored


def _rows(network: Network, choices: Choices, context: Context) -> tuple[np.ndarray, ...]:
    class Recorder(Inputs):
        see_cues = Inputs.with_cues

    model = Recorder(choices.context or context, choices.lengths.shape)
    model.network = network
    inputs = zip(*(model.inputs(state) for state, _, _ in replay(model, choices)), strict=True)
    of_action, of_game = (np.stack(x, axis=-2).T for x in inputs)
    columns = of_action, of_game, choices.action.T.astype(np.int64), choices.scored.T
    return *(column[choices.played.T] for column in columns), choices.lengths


def _standardise(inputs: np.ndarray) -> np.ndarray:
    """Changes `inputs` in place, and returns the scale that does the same to new ones."""
    scale = np.zeros((4, inputs.shape[-1]), np.float32)
    for column, own in zip(np.moveaxis(inputs, -1, 0), scale.T, strict=True):
        known = column[~np.isnan(column)].astype(float)
        if known.size and known.min() < known.max():
            own[:] = known.min(), known.max(), known.mean(), 1 / known.std()
        column[:] = standardised(column[None], own)[0]
    return scale
