"""Not a timing: what each term of `value-explore-habit` adds, on people from folds 1 to 4."""

import numpy as np
from bench_readable import BUDGET, FITTED, MODEL
from measure import Row
from real_people import IOWA, JOBS, RESTLESS, load, missing, spread_over

from ils_agents import model_class
from ils_experiments.inference.design import pose
from ils_experiments.inference.hierarchical import sample_posterior
from ils_experiments.inference.network import per_choice
from ils_experiments.jobs.parallel import workers

# Each term, and the parameters that do nothing once its weight is 0.
TERMS = {
    "impression": ["shape", "loss_aversion", "retention"],
    "advantage": ["learning_rate"],
    "untried": [],
    "away": ["away_rate"],
    "share": [],
    "streak": ["streak_rate"],
    "route": [],
}


def left_out_nll(sample, context, fixed):
    with workers(JOBS) as pool:
        return -sample_posterior(*pose(MODEL, context, fixed), sample, 0, pool, BUDGET).left_out


def run():
    if reason := missing():
        yield Row(MODEL, reason)
        return
    parameters = model_class(MODEL).parameters
    for name in (IOWA, RESTLESS):
        people = load(name)
        sample = people.sample.take(spread_over(np.flatnonzero(people.fold != 0), FITTED))
        whole = left_out_nll(sample, people.context, {})
        for term, idle in TERMS.items():
            fixed = {f"{term}_weight": 0} | {key: parameters[key].default for key in idle}
            cost = per_choice(left_out_nll(sample, people.context, fixed) - whole, sample.lengths)
            yield Row(f"{name}, refitted without {term}", "{:+.3f} ± {:.3f}".format(*cost))
