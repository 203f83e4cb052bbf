"""Not a timing: how often hierarchical 95% intervals hold the truth, in simulated studies.

Each study draws its own centres, spreads and slopes from the priors, so none is chosen to be easy.
"""

from itertools import combinations

import numpy as np
from measure import Row
from scipy.special import expit, logit

from ils_agents import Context, cohort
from ils_experiments.inference.budget import Budget
from ils_experiments.inference.convergence import summarise
from ils_experiments.inference.design import pose
from ils_experiments.inference.hierarchical import sample_posterior
from ils_experiments.inference.layout import Layout
from ils_experiments.inference.sample import Sample
from ils_experiments.jobs.parallel import Workers
from ils_gym import make_task

# Studies, and sweeps of 8 chains: far less than a real fit gets, to keep this affordable.
# The slopes of pvl-delta mix slowly and miss in clusters, so it takes more to measure them.
WORK = {"q-learning": (40, 300), "pvl-delta": (80, 900), "orl": (40, 300), "vpp": (40, 300)}
GROUPS, EACH, TRIALS, COVARIATES = 3, 10, 60, 2


def study(model, seed, sweeps):
    """For each kind of quantity, whether each interval holds the true value."""
    task, rng = make_task("ILS/IowaGambling-v0", trials=TRIALS), np.random.default_rng(seed)
    (problem,) = pose(model, Context.of(task))
    (low, high), size, people = problem.box, problem.size, GROUPS * EACH
    usual = [parameter.default for parameter in problem.model.parameters.values()]
    centre = rng.normal(
        logit(np.clip((usual - low) / (high - low), 0.03, 0.97)), 1.5, (GROUPS, size)
    )
    spread, slope = np.abs(rng.normal(size=(GROUPS, size))), rng.normal(size=(COVARIATES, size))
    group, covariates = np.arange(GROUPS).repeat(EACH), rng.normal(size=(people, COVARIATES))
    z = rng.normal(centre[group] + covariates @ slope, spread[group])

    def values(z):
        return low + (high - low) * expit(z)

    steps = list(cohort.play(task, problem.build(values(z), (people,)), rng))
    columns = (np.array([x[name] for x in steps]).T.ravel() for name in ("action", "win", "loss"))
    layout = Layout(group, covariates=covariates)
    sample = Sample.from_rows(*columns, np.full(people, TRIALS), layout)
    found = sample_posterior(problem, sample, seed, Workers(quiet=True), Budget(sweeps, 8))

    def covered(draws, truth):
        summary = summarise(draws)
        return ((summary.low <= truth) & (truth <= summary.high)).ravel()

    one, other = np.transpose(list(combinations(range(GROUPS), 2)))
    means, true = values(found.centre), values(centre)
    ends = np.quantile(found.people, [0.025, 0.975], axis=(0, 1))
    return {
        "group means": covered(means, true),
        "differences": covered(means[:, :, one] - means[:, :, other], true[one] - true[other]),
        "slopes": covered(found.slope, slope),
        "spreads": covered(found.spread, spread),
        "people": ((ends[0] <= z) & (z <= ends[1])).ravel(),
    }


def rows(model, studies):
    for kind in studies[0]:
        shares = np.array([found[kind].mean() for found in studies])
        error = shares.std(ddof=1) / len(shares) ** 0.5
        result = f"{shares.mean():.1%} ± {error:.1%} of {len(studies) * len(studies[0][kind]):,}"
        if model == "vpp" or kind in ("spreads", "people"):
            yield Row(f"{model}: {kind}", result)
        else:
            yield Row(f"{model}: {kind}", result, "92 to 98%", 0.92 <= shares.mean() <= 0.98)


def run():
    for model, (studies, sweeps) in WORK.items():
        yield from rows(model, [study(model, seed, sweeps) for seed in range(studies)])
