"""Not a timing: what each term of `value-explore-habit` adds, on people from folds 1 to 4."""

import numpy as np
from bench_readable import MODEL
from importance import five_folds
from measure import Row
from real_people import IOWA, RESTLESS, load, missing, spread_over

from ils_agents import model_class
from ils_experiments.inference.design import pose
from ils_experiments.inference.network import per_choice

PEOPLE = 200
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


def held_out_nll(sample, context, fixed):
    return five_folds(*pose(MODEL, context, fixed), sample).nll


def run():
    if reason := missing():
        yield Row(MODEL, reason)
        return
    parameters = model_class(MODEL).parameters
    for name in (IOWA, RESTLESS):
        people = load(name)
        sample = people.sample.take(spread_over(np.flatnonzero(people.fold != 0), PEOPLE))
        whole = held_out_nll(sample, people.context, {})
        for term, idle in TERMS.items():
            fixed = {f"{term}_weight": 0} | {key: parameters[key].default for key in idle}
            cost = per_choice(held_out_nll(sample, people.context, fixed) - whole, sample.lengths)
            yield Row(f"{name}, refitted without {term}", "{:+.3f} ± {:.3f}".format(*cost))
