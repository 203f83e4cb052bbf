"""Not a timing: which parameters of `value-explore-habit` can be recovered from 100 trials."""

import numpy as np
from bench_readable import MODEL
from importance import five_folds
from measure import Row
from scipy.stats import spearmanr

from ils_agents import Context, model_class
from ils_agents.cohort import play
from ils_agents.populations import population
from ils_experiments.inference.design import pose
from ils_experiments.inference.sample import Sample
from ils_gym import make_task

PEOPLE, TRIALS = 300, 100


def run():
    model = model_class(MODEL)
    for task_id in ("ILS/IowaGambling-v0", "ILS/RestlessBandit-v0"):
        task = make_task(task_id, trials=TRIALS)
        context = Context.of(task)
        truth = population(model, context).draw(np.random.default_rng(0), PEOPLE)
        steps = list(play(task, model(context, (PEOPLE,), **truth), seed=1))
        columns = (
            np.array([step[k] for step in steps]).T.ravel() for k in ("action", "win", "loss")
        )
        sample = Sample.from_rows(*columns, np.full(PEOPLE, TRIALS))
        fitted = five_folds(*pose(model, context), sample).means
        for name, values in zip(truth, fitted.T, strict=True):
            correlation = spearmanr(truth[name], values).statistic
            yield Row(f"{task_id}, {name}: rank correlation", f"{correlation:.2f}")
