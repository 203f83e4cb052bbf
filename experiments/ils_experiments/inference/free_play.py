"""Models playing a task on their own."""

import itertools
from collections.abc import Iterable, Mapping

import numpy as np

from ils_agents import Context, cohort
from ils_agents.likelihood import Choices
from ils_experiments.evaluation import measures
from ils_experiments.inference.problem import Problem
from ils_gym import Task


def as_choices(task: Task, steps: Iterable[Mapping[str, np.ndarray]]) -> Choices:
    """What `cohort.play` yields, as the likelihood takes it."""
    names = ("action", "win", "loss", *task.cues)
    trials = [np.broadcast_arrays(*(step[name] for name in names)) for step in steps]
    action, win, loss, *shown = map(np.array, zip(*trials, strict=True))
    lengths = np.full(action.shape[1], len(action))
    return Choices(action, win, loss, lengths, cues=dict(zip(task.cues, shown, strict=True)))


@np.errstate(all="ignore")
def play_games(
    problem: Problem,
    context: Context,
    task: Task,
    values: np.ndarray,
    lengths: np.ndarray,
    block: int,
    seed: list[int],
) -> tuple[measures.Tally, np.ndarray] | None:
    """One game for each row of `values`: its measures, and counts of (games, blocks, actions).

    A model that fails only in free play gives None, and keeps its fits.
    """
    model = problem.build(values, lengths.shape, context)
    try:
        steps = list(itertools.islice(cohort.play(task, model, seed), lengths.max()))
    except MemoryError:
        raise
    except Exception:
        return None
    tally = measures.of_play(task, steps, block, lengths=lengths)
    counts = np.zeros((*tally.sums.shape[:2], context.n_actions))
    for trial, step in enumerate(steps):
        counts[np.arange(len(lengths)), trial // block, step["action"]] += trial < lengths
    return tally, counts
