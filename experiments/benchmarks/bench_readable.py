"""Not a timing: `value-explore-habit` on new people, over five folds."""

import numpy as np
from measure import Row
from real_people import IOWA, JOBS, RESTLESS, load, missing, spread_over

from ils_experiments.inference.budget import Budget
from ils_experiments.inference.design import pose
from ils_experiments.inference.hierarchical import evidence_under, sample_posterior
from ils_experiments.inference.network import FOLDS
from ils_experiments.jobs.parallel import workers

MODEL = "value-explore-habit"
TARGETS = {IOWA: 0.99, RESTLESS: 0.72}
# A short fit to some of the other folds' people. A fuller one would be expected to score better.
FITTED, BUDGET = 150, Budget(sweeps=200, chains=4)


def held_out_nll(people, fold, pool):
    (problem,) = pose(MODEL, people.context)
    others = people.sample.take(spread_over(np.flatnonzero(people.fold != fold), FITTED))
    posterior = sample_posterior(problem, others, fold, pool, BUDGET)
    centre, spread = (x.mean(axis=(0, 1))[0] for x in (posterior.centre, posterior.spread))
    own = people.sample.take(np.flatnonzero(people.fold == fold))
    return -evidence_under(problem, own, centre, spread, fold, pool)


def run():
    if reason := missing():
        yield Row(MODEL, reason)
        return
    for name, target in TARGETS.items():
        people = load(name)
        nll = np.zeros(len(people.fold))
        with workers(JOBS) as pool:
            for fold in range(FOLDS):
                nll[people.fold == fold] = held_out_nll(people, fold, pool)
        met = nll.sum() / people.sample.lengths.sum() <= target
        yield Row(f"{MODEL}, {name}: nats a choice", people.score(nll), str(target), met)
        yield Row("fold 0, which had no part in its design", people.score(nll, people.fold == 0))
        yield Row("folds 1 to 4", people.score(nll, people.fold != 0))
