"""What `fit` costs per trial with many short or ragged games, beside one long game each."""

from functools import partial

import numpy as np
from measure import Row, side_by_side

from ils_experiments import fit, simulate


def run(people=300):
    settings = {"trials": 200}
    trials = simulate("ILS/ReversalLearning-v0", "q-learning", people, task_settings=settings)
    whole = trials[["participant", "trial", "action", "win", "loss"]]
    ends = np.random.default_rng(0).random(len(whole)) < 1 / 20
    cases = {
        "10 games of 20 trials": whole.assign(game=(whole["trial"] - 1) // 20),
        "games of random lengths, 20 on average": whole.assign(game=ends.cumsum()),
        "4 interleaved games": whole.assign(game=whole["trial"] % 4),
    }
    work = (partial(fit, data, models="q-learning") for data in (whole, *cases.values()))
    one_game, *others = side_by_side(*work, repeats=3)
    for case, seconds in zip(cases, others, strict=True):
        result = f"{seconds:.2f} s, {seconds / one_game:.2f} times one game each"
        yield Row(f"q-learning, {case}", result, "1.5 times", seconds <= 1.5 * one_game)
