"""The default search beside the paper's, on simulated labs, and the two replications."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Row, command_row

from ils_agents import Context, model_class, model_names
from ils_experiments import calibrate, simulate
from ils_experiments.data.published import LANDSLIDE_MODELS, LANDSLIDE_PEOPLE, LANDSLIDE_TASKS
from ils_experiments.studies.landslide.calibration import search, statistics
from ils_experiments.studies.landslide.calibration.data import read_data
from ils_gym import make_task


def lab(times_the_paper=1):
    return pd.concat(
        simulate(task, "reactive", times_the_paper * LANDSLIDE_PEOPLE[name], seed=seed)
        for seed, (name, task) in enumerate(LANDSLIDE_TASKS.items())
    )


def race(problems, find, objective, seconds=None):
    """Each problem's seconds and fresh score. With `seconds`, restarts until they are used up."""
    rng, results = np.random.default_rng(0), []
    for index, problem in enumerate(problems):
        start = time.perf_counter()
        tries = [find(problem, rng)]
        while seconds is not None and time.perf_counter() - start < seconds[index]:
            tries.append(find(problem, rng))
        spent = time.perf_counter() - start
        winner = min(tries, key=lambda found: found.score).candidates[:1]
        results.append((spent, problem.score(objective, problem.curves(winner, 32_768, 0))[0]))
    return np.transpose(results)


def search_rows(problems, objective):
    """Both searches minimise the same objective here, so that only the search differs."""

    def default(cohort):
        return lambda problem, rng: search.evolve(problem, objective, cohort, rng)

    def paper(problem, rng):
        return search.breed(problem, objective, rng)

    name = statistics.FORMULAS[objective].replace("|", "\\|")
    paper_seconds, paper_scores = race(problems, paper, objective)
    seconds, scores = race(problems, default(search.COHORT), objective)
    _, restarted = race(problems, paper, objective, seconds)
    yield Row(
        f"{name}: mean fresh score in the same time ({seconds.sum():.1f} s)",
        f"default {scores.mean():.3g}, paper {restarted.mean():.3g}; "
        f"default better in {np.sum(scores < restarted)} of {len(problems)}",
        "10% lower",
        scores.mean() < 0.9 * restarted.mean(),
    )
    for cohort in (256, 1024, search.COHORT):
        seconds, scores = race(problems, default(cohort), objective)
        if scores.mean() <= paper_scores.mean():
            break
    yield Row(
        f"{name}: time to the paper protocol's {paper_scores.mean():.3g}",
        f"default {seconds.sum():.1f} s (cohort {cohort}, {scores.mean():.3g}), "
        f"paper {paper_seconds.sum():.1f} s",
        "2× sooner, or else the row above",
        scores.mean() <= paper_scores.mean() and 2 * seconds.sum() <= paper_seconds.sum(),
    )


def hidden_parameter_row():
    rng, errors = np.random.default_rng(0), []
    for name in model_names(Context.of(make_task(LANDSLIDE_TASKS["low"]))):
        if name == "ibl":  # it alone would take longer than all the rest
            continue
        bounds = model_class(name).parameters
        hidden = {parameter: rng.uniform(p.low, p.high) for parameter, p in bounds.items()}
        cohorts = [
            simulate(LANDSLIDE_TASKS[condition], name, 10_000, parameters=hidden, seed=1)
            for condition in ("low", "high")
        ]
        errors += list(calibrate(cohorts, name, jobs=-1)["ssd1"])
    result = f"median {np.median(errors):.1e}, worst {max(errors):.1e} of {len(errors)}"
    return Row("SSD1 to cohorts with hidden parameters", result, "1e-4", max(errors) < 1e-4)


def run():
    yield command_row("ils replicate landslide", "replicate", "landslide", within=120)
    yield command_row("ils replicate matching", "replicate", "matching", within=20)
    small = lab()
    with tempfile.TemporaryDirectory() as folder:
        for people, table in ((73, small), (7300, lab(100))):
            table.to_csv(file := Path(folder, "lab.csv"), index=False)
            yield command_row(f"ils calibrate, {people:,} simulated people", "calibrate", file)
    targets = read_data(small, None, {}, {}, False).targets
    problems = [
        search.Problem(model_class(name), [targets[condition]])
        for name in LANDSLIDE_MODELS
        for condition in ("low", "high")
    ]
    for objective in (statistics.ssd1, statistics.level_and_trend, statistics.paper_objective):
        yield from search_rows(problems, objective)
    yield hidden_parameter_row()
