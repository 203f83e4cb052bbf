"""The cost of a trial in many short or ragged games, beside one long game for each person."""

from functools import partial

import numpy as np
from measure import Row, side_by_side

from ils_agents import Context, cohort
from ils_experiments.inference.design import pose
from ils_experiments.inference.estimates import estimate
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.scorer import Scorer
from ils_experiments.jobs.parallel import Workers
from ils_gym import make_task

PEOPLE, TRIALS = 150, 200


def sample(problem, task, lengths, rng):
    """Simulated people, whose games take these lengths in turn until each has played TRIALS."""
    game = np.arange(len(lengths)).repeat(lengths)[: PEOPLE * TRIALS]
    place, played = np.arange(len(game)) - np.searchsorted(game, game), game[-1] + 1
    own = problem.values(rng.normal(-1, 1, (PEOPLE, problem.size)))
    model = problem.build(own[np.searchsorted(game, np.arange(played)) // TRIALS], (played,))
    steps = list(cohort.play(task, model, rng))
    columns = (np.array([x[k] for x in steps])[place, game] for k in ("action", "win", "loss"))
    return Sample.from_rows(*columns, np.full(PEOPLE, TRIALS), game=game)


def run():
    task, rng = make_task("ILS/IowaGambling-v0", trials=TRIALS), np.random.default_rng(0)
    count = PEOPLE * TRIALS
    designs = {
        "games of 20": np.full(count, 20),
        "games of 5": np.full(count, 5),
        "games of 2 to 60": rng.integers(2, 61, count),
        "log-normal games of 1 to 200": np.ceil(rng.lognormal(2.5, 1, count))
        .clip(1, 200)
        .astype(int),
    }
    for problem in pose(["q-learning", "orl"], Context.of(task)):
        samples = [
            sample(problem, task, x, rng) for x in (np.full(count, TRIALS), *designs.values())
        ]
        z = rng.normal(size=(problem.size, 16, PEOPLE))
        work = {
            "maximum likelihood": [
                partial(estimate, [(problem, x)], "ml", 0, Workers(quiet=True)) for x in samples
            ],
            "sampler's likelihood": [partial(Scorer(problem, x), z) for x in samples],
        }
        for method, calls in work.items():
            whole, *times = side_by_side(*calls, repeats=3)
            for design, seconds in zip(designs, times, strict=True):
                case, ratio = f"{problem.model.name}, {method}, {design}", seconds / whole
                yield Row(case, f"{ratio:.2f} times one game's cost", "1.5", ratio <= 1.5)
