"""Rebuild what ships from the open data, in place.

./run python experiments/benchmarks/rebuild.py mimic
./run python experiments/benchmarks/rebuild.py populations [MODEL]...
"""

import json
import sys
from dataclasses import replace

import numpy as np
from real_people import IOWA, JOBS, RESTLESS, load, missing

from ils_agents import model_class, model_names, populations
from ils_agents.networks import mimic
from ils_experiments.data.open_data import SETS
from ils_experiments.inference.budget import Budget
from ils_experiments.inference.design import pose
from ils_experiments.inference.hierarchical import sample_posterior
from ils_experiments.inference.network import Recipe, train
from ils_experiments.jobs.parallel import workers

MIMIC = Recipe(members=2, portable=True)
BUDGET = Budget(sweeps=200, chains=4)


def credit(name):
    return f"{SETS[name].citation} Licence of the data: {SETS[name].licence}"


def rebuild_mimic(name, people, pool):
    (network,) = train([people.sample], people.context, pool, np.random.SeedSequence(0), MIMIC)
    network = replace(network, actions=list(people.dataset.action_labels), source=credit(name))
    for file, content in network.files().items():
        (mimic.FOLDER / name / file).write_bytes(content)


def rebuild_populations(name, people, pool, *wanted):
    """Also prints each model's score on new people, which the same fit gives."""
    for model in model_names(people.context):
        if not model_class(model).parameters or (wanted and model not in wanted):
            continue
        posterior = sample_posterior(*pose(model, people.context), people.sample, 0, pool, BUDGET)
        # Draws of the people themselves carry the correlations that the fitted normal leaves out.
        z = posterior.people[:, :, ~posterior.failed].reshape(-1, posterior.problem.size)
        fits = json.loads(populations.FILE.read_bytes())
        fits[name][model] = {
            "people": int((~posterior.failed).sum()),
            "centre": z.mean(axis=0, dtype=float).round(4).tolist(),
            "covariance": np.cov(z.T).round(6).tolist(),
        }
        fits["sources"] = {data: credit(data) for data in (IOWA, RESTLESS)}
        populations.FILE.write_text(json.dumps(fits, sort_keys=True) + "\n", encoding="utf-8")
        nll = -posterior.left_out
        apart, doubtful = people.score(nll, people.fold == 0), (posterior.pareto_k > 0.7).sum()
        print(
            f"{name}, {model}: {people.score(nll)}, fold 0 {apart}, "
            f"converged {posterior.converged}, people with Pareto k over 0.7: {doubtful}",
            flush=True,
        )


if __name__ == "__main__":
    what, *models = sys.argv[1:] or [""]
    rebuild = {"mimic": rebuild_mimic, "populations": rebuild_populations}.get(what)
    if rebuild is None or missing():
        sys.exit(missing() or __doc__)
    with workers(JOBS) as pool:
        for name in (IOWA, RESTLESS):
            rebuild(name, load(name), pool, *models)
