"""Not a timing: how far the seed moves differences between the Maia and Worthy studies."""

from dataclasses import replace

import numpy as np
from measure import Row
from real_people import IOWA, JOBS, load, missing

from ils_experiments.inference.budget import Budget
from ils_experiments.inference.convergence import summarise
from ils_experiments.inference.design import pose
from ils_experiments.inference.hierarchical import sample_posterior
from ils_experiments.inference.layout import Layout
from ils_experiments.jobs.parallel import Workers

SEEDS, EACH = range(1, 6), 30
BUDGET = Budget(sweeps=1000, chains=16)  # a tenth of the default, so seeds matter more here


def two_studies():
    people = load(IOWA)
    study = people.table.groupby("participant", sort=False)["study"].first().to_numpy()
    rows = np.sort([np.flatnonzero(study == name)[:EACH] for name in ("Maia", "Worthy")], None)
    return people.context, replace(people.sample.take(rows), layout=Layout(study[rows] != "Maia"))


def row(model, posteriors):
    means = (found.problem.values(found.centre) for found in posteriors)
    summaries = [summarise(draws[:, :, 0] - draws[:, :, 1]) for draws in means]
    width = np.mean([summary.high - summary.low for summary in summaries], axis=0)
    moved = (np.ptp([summary.mean for summary in summaries], axis=0) / width).max()
    least = min(summary.ess_bulk.min() for summary in summaries)
    scores = [-found.left_out.sum() / found.trials.sum() for found in posteriors]
    result = (
        f"{moved:.1%} of the interval, with at least {least:.0f} effective draws; "
        f"{sum(found.converged for found in posteriors)} of {len(posteriors)} converged; "
        f"new_people_nll {min(scores):.4f} to {max(scores):.4f}"
    )
    return Row(f"{model}: the most that a difference moves", result, "15%", moved <= 0.15)


def run():
    if reason := missing():
        yield Row("five seeds", reason)
        return
    (context, sample), workers = two_studies(), Workers(JOBS)
    for problem in pose("all", context):
        if problem.size:
            posteriors = [sample_posterior(problem, sample, x, workers, BUDGET) for x in SEEDS]
            yield row(problem.model.name, posteriors)
