"""Rebuild what ships from the open data, in place.

./run python experiments/benchmarks/rebuild.py mimic
./run python experiments/benchmarks/rebuild.py populations [MODEL]...
"""

import json
import sys
from dataclasses import replace

import numpy as np
from importance import ROUNDS, five_folds
from real_people import IOWA, JOBS, RESTLESS, load, missing

from ils_agents import model_class, model_names, populations
from ils_agents.networks import mimic
from ils_experiments.data.open_data import SETS
from ils_experiments.inference.design import pose
from ils_experiments.inference.network import Recipe, train
from ils_experiments.jobs.parallel import workers

MIMIC = Recipe(members=2, portable=True)
FEWER_DRAWS = {"ibl": (64, 64, 128)}  # it is slow, and has only three parameters


def credit(name):
    return f"{SETS[name].citation} Licence of the data: {SETS[name].licence}"


def rebuild_mimic(name, people):
    with workers(JOBS) as pool:
        (network,) = train([people.sample], people.context, pool, np.random.SeedSequence(0), MIMIC)
    network = replace(network, actions=list(people.task.action_labels), source=credit(name))
    for file, content in network.files().items():
        (mimic.FOLDER / name / file).write_bytes(content)


def rebuild_populations(name, people, *wanted):
    """Also prints each model's score on new people, which the same fit gives."""
    for model in model_names(people.context):
        if not model_class(model).parameters or (wanted and model not in wanted):
            continue
        rounds = FEWER_DRAWS.get(model, ROUNDS)
        fit = five_folds(*pose(model, people.context), people.sample, rounds)
        # The people's own posteriors carry the correlations that the fitted normal leaves out.
        covariance = np.cov(fit.means.T, ddof=0) + fit.covariances.mean(axis=0)
        fits = json.loads(populations.FILE.read_bytes())
        fits["sources"] = {data: credit(data) for data in (IOWA, RESTLESS)}
        fits[name][model] = {
            "people": len(fit.means),
            "centre": fit.means.mean(axis=0).round(4).tolist(),
            "covariance": covariance.round(6).tolist(),
        }
        populations.FILE.write_text(json.dumps(fits, sort_keys=True) + "\n", encoding="utf-8")
        scores = f"{people.score(fit.nll)}; by fold, {people.by_fold(fit.nll)}"
        print(f"{name}, {model}: {scores}", flush=True)


if __name__ == "__main__":
    what, *models = sys.argv[1:] or [""]
    rebuild = {"mimic": rebuild_mimic, "populations": rebuild_populations}.get(what)
    if rebuild is None or missing():
        sys.exit(missing() or __doc__)
    for name in (IOWA, RESTLESS):
        rebuild(name, load(name), *models)
