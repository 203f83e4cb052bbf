"""People's likelihoods, for a sampler that asks for them thousands of times."""

from contextlib import suppress
from math import prod

import numpy as np

from ils_agents.likelihood import Choices, Step, log_probabilities, steps
from ils_experiments.inference.problem import Problem, batches
from ils_experiments.inference.sample import Sample

_BATCH = 10_000  # actions × games: a model's arrays then stay in the processor's cache


class Scorer:
    """Lays `copies` of every game side by side, since NumPy is fastest along one long axis."""

    def __init__(self, problem: Problem, sample: Sample, copies: int) -> None:
        self._problem, self._batches = problem, []
        for who, choices in sample.parts:
            games = np.tile(np.arange(len(choices.lengths)), copies)
            copy = np.arange(copies).repeat(len(choices.lengths))
            owner = copy * len(sample.lengths) + who[choices.player[games]]
            for some in batches(choices.lengths[games], problem.context.n_actions, _BATCH):
                self._batches.append((owner[some], choices, games[some]))
        self._steps: dict[int, list[Step]] = {}

    @np.errstate(all="ignore")
    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Log likelihoods (copies, people) at points (d, copies, people). Failures give -inf."""
        values = self._problem.values(points.reshape(len(points), prod(points.shape[1:])).T)
        total = np.zeros(len(values))
        for index, (owner, choices, games) in enumerate(self._batches):
            np.add.at(total, owner, self._score(index, values[owner], choices, games))
        return np.where(total < np.inf, total, -np.inf).reshape(points.shape[1:])

    def _score(
        self, index: int, values: np.ndarray, choices: Choices, games: np.ndarray
    ) -> np.ndarray:
        with suppress(Exception):
            model = self._problem.build(values, games.shape, choices.context)
            if index not in self._steps:
                self._steps[index] = [_read_only(x) for x in steps(model, choices.only(games))]
            return np.asarray(sum(log_probabilities(model, self._steps[index])))
        # The slow way finds the proposals that the model fails on, and spares the rest.
        return np.asarray(-self._problem.nll(values[None], choices.only(games))[0])


def _read_only(step: Step) -> Step:
    """A model that wrote into a trial would spoil it for every later proposal."""
    for value in (*step.trial, *(step.cues or {}).values()):
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    return step
