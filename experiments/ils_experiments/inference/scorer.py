"""People's likelihoods, for a sampler that asks for them thousands of times."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ils_agents.likelihood import Choices, Step, log_probabilities, steps
from ils_experiments.inference.problem import Problem, batches
from ils_experiments.inference.sample import Sample

_BATCH = 10_000  # actions × games: a model's arrays then stay in the processor's cache
_PREPARED = 40_000_000  # the most numbers to keep of trials that are ready for the model


@dataclass
class _Batch:
    choices: Choices
    games: np.ndarray  # each one's place in `choices`
    owner: np.ndarray  # each one's place among the points
    steps: list[Step] | None = None


class Scorer:
    """Lays copies of every game side by side, since NumPy is fastest along one long axis."""

    def __init__(self, problem: Problem, sample: Sample) -> None:
        self._problem, self._sample = problem, sample
        self._batches: dict[int, list[_Batch]] = {}  # by the number of copies
        self._room = _PREPARED

    @np.errstate(all="ignore")
    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Log likelihoods (copies, people) at points (d, copies, people). Failures give -inf."""
        size, copies, people = points.shape
        if copies not in self._batches:
            self._batches[copies] = list(self._laid_out(copies))
        values = self._problem.values(points.reshape(size, copies * people).T)
        total = np.zeros(copies * people)
        for batch in self._batches[copies]:
            np.add.at(total, batch.owner, self._score(batch, values[batch.owner]))
        return np.where(total < np.inf, total, -np.inf).reshape(copies, people)

    def _laid_out(self, copies: int) -> Iterator[_Batch]:
        for who, choices in self._sample.parts:
            copy, games = np.indices((copies, len(choices.lengths))).reshape(2, -1)
            owner = copy * len(self._sample.lengths) + who[choices.player[games]]
            for some in batches(choices.lengths[games], self._problem.context.n_actions, _BATCH):
                yield _Batch(choices, games[some], owner[some])

    def _score(self, batch: _Batch, values: np.ndarray) -> np.ndarray:
        with suppress(Exception):
            model = self._problem.build(values, batch.games.shape, batch.choices.context)
            if batch.steps is not None:
                return np.asarray(sum(log_probabilities(model, batch.steps)))
            choices = batch.choices.only(batch.games)
            self._room -= choices.action.size * (model.context.n_actions + 5)
            if self._room < 0:
                return np.asarray(sum(log_probabilities(model, choices)))
            batch.steps = list(map(_read_only, steps(model, choices)))
            return self._score(batch, values)
        # The slow way finds the proposals that the model fails on, and spares the rest.
        return np.asarray(-self._problem.nll(values[None], batch.choices.only(batch.games))[0])


def _read_only(step: Step) -> Step:
    """A model that wrote into a trial would spoil it for every later proposal."""
    for value in (*step.trial, *(step.cues or {}).values()):
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    return step
