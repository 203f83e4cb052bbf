"""Investment ratios of simulated cohorts. A candidate is a row of parameter values."""

from collections.abc import Iterator

import numpy as np

from ils_agents import Context, Model, cohort
from ils_gym import Task

_BATCH = 8192  # decisions per step, so that the arrays stay in the cache
_GROUP = 1024  # people who are simulated together


def _ratios(
    task: Task, model: type[Model], values: np.ndarray, people: int, seed: object
) -> Iterator[np.ndarray]:
    """Each round's (candidates, people). `values` is (parameters, candidates, 1 or people)."""
    batch = (values.shape[1], people)
    players = model(Context.of(task), batch, **dict(zip(model.parameters, values, strict=True)))
    for info in cohort.play(task, players, seed):
        yield np.broadcast_to(info["investment_ratio"], batch)


def mean_curves(
    task: Task, model: type[Model], candidates: np.ndarray, people: int, seed: int
) -> np.ndarray:
    """(candidates, rounds). Every candidate meets the same random numbers."""
    totals = np.zeros((len(candidates), task.horizon))
    step = _BATCH // min(people, _GROUP)
    for done in range(0, people, _GROUP):
        for first in range(0, len(candidates), step):
            values = candidates[first : first + step].T[..., None]
            rounds = _ratios(task, model, values, min(_GROUP, people - done), (seed, done))
            totals[first : first + step] += np.transpose([ratio.sum(axis=1) for ratio in rounds])
    return totals / people


def own_cohorts(
    task: Task, model: type[Model], candidates: np.ndarray, people: int, seed: int
) -> np.ndarray:
    """(candidates, people, rounds). Every candidate has random numbers of its own."""
    everyone = candidates.repeat(people, axis=0)
    ratios = np.empty((task.horizon, len(everyone)))
    for first in range(0, len(everyone), _BATCH):
        values = everyone[first : first + _BATCH].T[:, None]
        rounds = _ratios(task, model, values, values.shape[2], (seed, first))
        ratios[:, first : first + _BATCH] = np.concatenate(list(rounds))
    return ratios.T.reshape(len(candidates), people, -1)
