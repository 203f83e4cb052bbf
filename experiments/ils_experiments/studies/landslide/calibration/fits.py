"""One calibration: the search, the winner's re-run on fresh random numbers, and its rivals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from ils_experiments.studies.landslide.calibration import cohorts, rivals, search, statistics
from ils_experiments.studies.landslide.calibration.search import Found, Problem
from ils_experiments.studies.landslide.calibration.target import Target, by_block
from ils_gym.checks import check_seed, check_whole, unknown

MIN_COHORT = 64
_SPREAD_PEOPLE = 1024  # enough to tell how much simulated people differ


@dataclass(frozen=True)
class Method:
    protocol: str = "default"
    cohort: int = search.COHORT
    seed: int = 0
    ignore_trend: bool = True

    def __post_init__(self) -> None:
        if self.protocol not in search.PROTOCOLS:
            raise unknown("protocol", self.protocol, search.PROTOCOLS)
        check_whole("cohort", self.cohort, MIN_COHORT, 1_000_000)
        check_seed(self.seed)

    @property
    def fresh_people(self) -> int:
        return 8 * self.cohort

    def stream(self, number: int) -> np.random.Generator:
        return np.random.default_rng((self.seed, number))

    def find(self, problem: Problem) -> Found:
        if not problem.model.parameters:
            return Found(np.empty((1, 0)), "", np.nan)
        paper = self.protocol == "paper"
        objective: search.Objective
        if not problem.has_curves:
            objective = statistics.ssd2
        elif self.ignore_trend:
            objective = statistics.ssd1
        else:
            objective = statistics.paper_objective if paper else statistics.level_and_trend
        if paper:
            return search.breed(problem, objective, self.stream(1))
        return search.evolve(problem, objective, self.cohort, self.stream(1))

    @property
    def fresh_seed(self) -> int:
        """For random numbers that no search has seen."""
        return search.new_seed(self.stream(2))


class Run(NamedTuple):
    """The winner's fresh run in one condition."""

    target: Target
    curve: np.ndarray
    block_sd: np.ndarray  # between people, of `by_block`


@dataclass(frozen=True)
class Fit:
    problem: Problem
    found: Found
    runs: dict[str, Run]  # by condition
    rival_spans: np.ndarray  # (lowest and highest, parameters)

    @property
    def name(self) -> str:
        return self.problem.model.name

    @property
    def conditions(self) -> list[str]:
        return [target.condition for target in self.problem.targets]

    @property
    def calibrated_on(self) -> str:
        return "+".join(self.conditions)

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(self.problem.model.parameters, self.found.candidates[0], strict=True))

    @property
    def not_pinned_down(self) -> list[str]:
        loose = rivals.is_loose(self.rival_spans, self.problem.bounds)
        return list(compress(self.parameters, loose))


def fit(problem: Problem, others: Sequence[Target], method: Method) -> Fit:
    """Calibrates on the problem's conditions, then runs the winner on those and on `others`."""
    found, seed = method.find(problem), method.fresh_seed
    winner, runs = found.candidates[:1], {}
    for target in (*problem.targets, *others):
        task, model = target.task, problem.model
        curve = cohorts.mean_curves(task, model, winner, method.fresh_people, seed)[0]
        people = cohorts.own_cohorts(task, model, winner, _SPREAD_PEOPLE, seed)[0]
        runs[target.condition] = Run(target, curve, by_block(people).std(axis=0, ddof=1))
    spans = np.empty((2, 0))
    if problem.model.parameters:
        spans = rivals.spans(problem, found.candidates, method.cohort, method.stream(3))
    return Fit(problem, found, runs, spans)
