"""Two searches for the parameters whose simulated curves best match the data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ils_agents import Model
from ils_experiments.studies.landslide.calibration import cohorts, statistics
from ils_experiments.studies.landslide.calibration.target import Target

Objective: TypeAlias = Callable[[np.ndarray, np.ndarray], Any]

PROTOCOLS = ("default", "paper")
COHORT = 4096

_SCREENED = 256
# Each stage divides the cohort by a number, and evolves so many candidates for so many generations.
_STAGES = ((16, 32, 15), (4, 16, 12), (1, 8, 5))
_STALL_GENERATIONS, _MOST_GENERATIONS = 50, 1000


class Found(NamedTuple):
    candidates: np.ndarray  # the winner first, then others that did well
    minimised: str
    score: float  # the winner's, on the random numbers of the search


@dataclass(frozen=True)
class Problem:
    """One parameter set for all of these conditions, which count equally."""

    model: type[Model]
    targets: Sequence[Target]
    narrowed: np.ndarray | None = None  # in place of the model's bounds

    @property
    def bounds(self) -> np.ndarray:
        """(low and high, parameters)."""
        own = np.reshape([(p.low, p.high) for p in self.model.parameters.values()], (-1, 2)).T
        return own.astype(float) if self.narrowed is None else self.narrowed

    @property
    def has_curves(self) -> bool:
        return all(target.has_curve for target in self.targets)

    def values(self, points: np.ndarray) -> np.ndarray:
        """Candidates from points in the unit cube, crowded towards the bounds.

        Outcomes reach 10^7, so most of what a weight or a sensitivity does happens close to one.
        """
        low, high = self.bounds
        crowded = points**2 / (points**2 + (1 - points) ** 2)
        values: np.ndarray = np.minimum(low + (high - low) * crowded, high)
        return values

    def curves(self, candidates: np.ndarray, people: int, seed: int) -> list[np.ndarray]:
        """(candidates, rounds) for each condition."""
        tasks = [target.task for target in self.targets]
        return [cohorts.mean_curves(task, self.model, candidates, people, seed) for task in tasks]

    def score(self, objective: Objective, curves: Iterable[np.ndarray]) -> Any:
        data: list[Any] = [target.curve for target in self.targets]
        return np.mean(list(map(objective, curves, data)), axis=0)


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def evolve(problem: Problem, objective: Objective, cohort: int, rng: np.random.Generator) -> Found:
    """Differential evolution, on ever fewer candidates and ever more people."""
    from scipy.optimize import differential_evolution
    from scipy.stats import qmc

    def scores(points: np.ndarray, people: int, seed: int, luck: Any) -> Any:
        curves = problem.curves(problem.values(points.T), people, seed)
        return problem.score(objective, map(np.subtract, curves, luck))

    dimensions = len(problem.model.parameters)
    points = qmc.Sobol(dimensions, rng=rng).random(_SCREENED)
    screened = problem.curves(problem.values(points), cohort // _STAGES[0][0], new_seed(rng))
    points = points[problem.score(objective, screened).argsort()]
    for divisor, candidates, generations in _STAGES:
        people, seed, leader = cohort // divisor, new_seed(rng), problem.values(points[:1])
        # Candidates share their luck, so a far larger run of the leader shows how to take it out.
        small, large = (problem.curves(leader, size, seed) for size in (people, 16 * people))
        result = differential_evolution(
            scores,
            [(0, 1)] * dimensions,
            args=(people, seed, list(map(np.subtract, small, large))),
            init=points[:candidates],
            maxiter=generations,
            recombination=0.9,
            tol=0,
            polish=False,
            vectorized=True,
            updating="deferred",
            rng=rng,
        )
        points[:candidates] = result.population[result.population_energies.argsort()]
    return Found(
        problem.values(points[: _STAGES[0][1]]), statistics.FORMULAS[objective], float(result.fun)
    )


def breed(problem: Problem, objective: Objective, rng: np.random.Generator) -> Found:
    """The paper's genetic algorithm. Each candidate is scored once, on a few people of its own."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem as Space
    from pymoo.operators.crossover.sbx import SBX
    from pymoo.operators.mutation.pm import PM

    low, high = problem.bounds
    algorithm = GA(
        pop_size=20,
        crossover=SBX(prob=0.8),
        mutation=PM(prob=1.0, prob_var=0.01),
        eliminate_duplicates=False,
    ).setup(
        Space(n_var=len(low), xl=low, xu=high),
        termination=("n_gen", _MOST_GENERATIONS),
        seed=new_seed(rng),
    )
    best: list[float] = []
    while algorithm.has_next() and not stalled(best):
        offspring = algorithm.ask()
        values = offspring.get("X")
        curves = [
            cohorts.own_cohorts(t.task, problem.model, values, t.people, new_seed(rng)).mean(axis=1)
            for t in problem.targets
        ]
        algorithm.tell(offspring.set("F", problem.score(objective, curves)[:, None]))
        best.append(float(algorithm.pop.get("F").min()))
    population, scores = algorithm.pop.get("X", "F")
    return Found(population[scores.ravel().argsort()], statistics.FORMULAS[objective], best[-1])


def stalled(best: Sequence[float]) -> bool:
    """Whether the best score's mean relative change over the last generations is under 1e-8."""
    if len(best) <= _STALL_GENERATIONS:
        return False
    earlier = best[-_STALL_GENERATIONS - 1]
    return (earlier - best[-1]) / _STALL_GENERATIONS <= 1e-8 * earlier
