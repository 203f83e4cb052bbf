"""The study's eleven cases, played many times each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ils_agents import Context, cohort
from ils_agents.models.leaky_risk import LeakyRisk
from ils_experiments.data.published import MATCHING_CASES
from ils_gym import Task

VARIANTS = {"as written": 1, "decay negated": -1}
KEPT_RUNS = 100  # runs of each case that are plotted, and compared with people
_BATCH = 8192


class Case(NamedTuple):
    case: str
    variant: str
    decay: float
    personal_risk: float
    cumulative_weight: float


CASES = [
    Case(name, variant, sign * decay, *risks)
    for variant, sign in VARIANTS.items()
    for name, (decay, *risks) in MATCHING_CASES.items()
]


class Runs(NamedTuple):
    successes: int
    fractions: pd.DataFrame  # by trial: the mean fraction of A, and the share of runs at an extreme
    kept_fractions: np.ndarray  # (runs, trials)
    kept_actions: np.ndarray


def play(task: Task, case: Case, runs: int, seed: int) -> Runs:
    """Every case meets the same random numbers."""
    values = {name: getattr(case, name) for name in LeakyRisk.parameters}
    totals, kept = np.zeros((task.horizon, 2)), []
    for done in range(0, runs, _BATCH):
        model = LeakyRisk(Context.of(task), (min(_BATCH, runs - done),), **values)
        for trial, info in enumerate(cohort.play(task, model, (seed, done))):
            fraction = info["fraction_a"]
            totals[trial] += fraction.sum(), np.count_nonzero(converged(fraction))
            if not done:
                kept.append(np.array([fraction[:KEPT_RUNS], info["action"][:KEPT_RUNS]]))
    fractions = pd.DataFrame(totals / runs, columns=["mean_fraction_a", "share_converged"])
    fractions.insert(0, "trial", np.arange(1, task.horizon + 1))
    return Runs(int(totals[-1, 1]), fractions, *np.transpose(kept, (1, 2, 0)))


def converged(fraction_a: np.ndarray) -> np.ndarray:
    return (fraction_a <= 0.1) | (fraction_a >= 0.9)


def success_table(played: list[Runs], runs: int) -> pd.DataFrame:
    """Success rates, with Wilson's 95% interval."""
    from scipy.stats import binomtest

    table = pd.DataFrame(CASES)
    table["success_rate"] = [result.successes / runs for result in played]
    table[["ci_low", "ci_high"]] = [
        binomtest(result.successes, runs).proportion_ci(method="wilson") for result in played
    ]
    return table


def fraction_table(played: list[Runs]) -> pd.DataFrame:
    tables = {case[:2]: result.fractions for case, result in zip(CASES, played, strict=True)}
    table = pd.concat(tables, names=["case", "variant", None]).reset_index(level=[0, 1])
    return table.reset_index(drop=True)
