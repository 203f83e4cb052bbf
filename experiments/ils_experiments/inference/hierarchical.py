"""Hierarchical fits by MCMC: stages of sampling until every group quantity has converged.

The chains, their blocks, the stages and every seed follow from the sample and the budget alone. So
the result is the same on any number of workers, and a resumed fit finds its stages finished.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ils_experiments.inference import chains, convergence, modes
from ils_experiments.inference.budget import USUAL, Budget
from ils_experiments.inference.evidence import everyones_evidence, leave_one_out
from ils_experiments.inference.lockstep import Work, run_together
from ils_experiments.inference.population import Population
from ils_experiments.inference.posterior import GroupDraws, Posterior
from ils_experiments.inference.problem import IMPOSSIBLE, Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.scorer import Scorer
from ils_experiments.inference.stand_ins import Bumps
from ils_experiments.jobs.parallel import Workers

_FAR = 30.0  # the sigmoid is flat long before this
_WARM_UP = 0.2  # the least share of a chain that is discarded
_LONGEST_STAGE = 400
_GROUP_DRAWS = 1000  # the most that are kept of each chain
_PEOPLE_DRAWS = 1500  # the room for people's draws, over all chains together
_LEAST_ROOM = 48  # for each chain, or people's R-hats would be mostly noise
_EVIDENCE_DRAWS, _POINTS_EACH = 512, 4


def sample_posterior(
    problem: Problem, sample: Sample, seed: int, workers: Workers, budget: Budget = USUAL
) -> Posterior:
    return sample_posteriors([(problem, sample)], seed, workers, budget)[0]


def sample_posteriors(
    jobs: Sequence[tuple[Problem, Sample]], seed: int, workers: Workers, budget: Budget = USUAL
) -> list[Posterior]:
    return run_together([_fit(replace(p, limit=_FAR), s, seed, budget) for p, s in jobs], workers)


def _fit(problem: Problem, everyone: Sample, seed: int, budget: Budget) -> Work[Posterior]:
    layout, rng = everyone.layout, np.random.default_rng(seed)
    population, (rows, safe) = Population(problem, layout), _explicable(problem, everyone, rng)
    sizes = _block_sizes(len(rows), budget)
    if problem.size and rows.size:
        sample = everyone.take(rows)
        starts = (population.scattered(size, rng) for size in sizes)
        blocks = [chains.start(problem, sample, theta, safe, rng) for theta in starts]
        run = yield from _run(problem, sample, blocks, budget, seed, rng)
    else:  # there is nothing to sample
        theta = np.zeros((8, problem.size, sum(sizes), population.columns))
        z = np.zeros((8, problem.size, sum(sizes), len(rows)), np.float32)
        run = _Run(theta, z, Bumps.flat(problem.size, len(rows)), 0, not problem.size)
    theta, z, stand_ins, sweeps, converged = run

    each = min(len(theta), -(-_EVIDENCE_DRAWS // sum(sizes)))
    some = theta[np.arange(each) * len(theta) // each].transpose(1, 2, 0, 3)
    some = some.reshape(problem.size, sum(sizes) * each, population.columns)
    points = _POINTS_EACH * some.shape[1]
    evidence = yield from everyones_evidence(problem, everyone, rows, stand_ins, some, points, seed)
    draws = np.full((sum(sizes), len(z), len(layout.group), problem.size), np.nan, np.float32)
    draws[:, :, rows] = z.transpose(2, 0, 3, 1)
    left_out, pareto_k = leave_one_out(evidence)
    return Posterior(
        **vars(_named(problem, population, layout.group[rows], theta)),
        layout=layout,
        trials=everyone.lengths,
        people=draws,
        failed=~np.isin(np.arange(len(layout.group)), rows),
        evidence=evidence.reshape(sum(sizes), each, -1),
        left_out=left_out,
        pareto_k=pareto_k,
        sweeps=sweeps,
        converged=converged,
    )


class _Run(NamedTuple):
    theta: np.ndarray  # (draws, d, chains, columns)
    z: np.ndarray  # (draws, d, chains, rows)
    stand_ins: Bumps
    sweeps: int
    converged: bool


def _run(
    problem: Problem,
    sample: Sample,
    blocks: list[chains.Block],
    budget: Budget,
    seed: int,
    rng: np.random.Generator,
) -> Work[_Run]:
    population, count = Population(problem, sample.layout), sum(x.z.shape[1] for x in blocks)
    groups, people = _Thinned(_GROUP_DRAWS), _Thinned(max(_LEAST_ROOM, _PEOPLE_DRAWS // count))
    named = partial(_named, problem, population, sample.group)
    peaks, next_search = blocks[0].stand_ins, 0
    done, converged, news = 0, False, ""
    while done < budget.sweeps and not converged:
        if done >= next_search:
            prior = population.marginal(np.concatenate([x.theta for x in blocks], axis=1))
            peaks = yield from modes.search(problem, sample, prior, peaks, rng)
            next_search = max(40, 4 * done)  # as the groups move, new modes come within reach
        sweeps = _stage(done, budget.sweeps)
        kept, done = people.wanted(sweeps), int(sweeps[-1])
        note = f"{problem.model.name}: sweep {sweeps[0]:,} of at most {budget.sweeps:,}{news}"
        calls = [
            (chains.advance, problem, sample, block, peaks, (seed, done, index), kept)
            for index, block in enumerate(blocks)
        ]
        stages = yield note, calls
        people.add(sweeps[kept], np.concatenate([stage.z for stage in stages], axis=2))
        groups.add(sweeps, np.concatenate([stage.theta for stage in stages], axis=2))
        rescuing = done <= _WARM_UP * budget.sweeps and any(x.stranded.any() for x in stages)
        blocks = chains.swapped([chains.rescued(x) if rescuing else x.block for x in stages])
        if rescuing:
            people.warm_up = groups.warm_up = done
            continue
        converged, news = _check(named(groups.draws()))
        half = done // 2  # large samples are slow to settle, and then mix quickly
        if not converged and _check(named(groups.draws(half)))[0]:
            converged, people.warm_up, groups.warm_up = True, half, half
    return _Run(groups.draws(), people.draws(), blocks[0].stand_ins, done, converged)


def _explicable(
    problem: Problem, sample: Sample, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose choices are possible at some point, and such a point for each."""
    safe, rows = np.zeros((problem.size, len(sample.lengths))), np.arange(len(sample.lengths))
    for copies in (1, 32, 256):
        if rows.size:
            z = rng.normal(0, 2, (problem.size, copies, len(rows)))
            scores = Scorer(problem, sample.take(rows))(z)
            safe[:, rows] = z[:, scores.argmax(axis=0), np.arange(len(rows))]
            rows = rows[scores.max(axis=0) <= -IMPOSSIBLE]
    rows = np.setdiff1d(np.arange(len(sample.lengths)), rows)
    return rows, safe[:, rows]


def _block_sizes(rows: int, budget: Budget) -> list[int]:
    """With few people, Python's loop over trials is most of the cost, and chains are near free."""
    count = budget.chains or (32 if rows <= 150 else 16)
    blocks = min(count // 4, 4 if rows > 1000 else 2)
    return [len(block) for block in np.array_split(np.arange(count), blocks)]


def _stage(done: int, most: int) -> np.ndarray:
    """The next stage's sweeps, which count from 1."""
    length = min(max(10, done // 3), _LONGEST_STAGE)
    return np.arange(done, done + length if done + 1.5 * length <= most else most) + 1


class _Thinned:
    """Draws from every so many sweeps after warm-up, ever fewer as the chains grow."""

    def __init__(self, most: int) -> None:
        self._most, self.warm_up = most, 0
        self._draws: dict[int, np.ndarray] = {}

    def wanted(self, sweeps: np.ndarray) -> np.ndarray:
        first = max(self.warm_up, int(_WARM_UP * sweeps[-1]))
        every = 2 ** int(np.ceil(np.log2(max(1, (sweeps[-1] - first) / self._most))))
        return np.asarray((sweeps > first) & (sweeps % every == 0))

    def add(self, sweeps: np.ndarray, draws: np.ndarray) -> None:
        self._draws |= dict(zip(sweeps, map(np.copy, draws), strict=True))
        held = np.array(list(self._draws))
        self._draws = {sweep: self._draws[sweep] for sweep in held[self.wanted(held)]}

    def draws(self, after: int = 0) -> np.ndarray:
        first = max(after, self.warm_up)
        return np.array([draw for sweep, draw in self._draws.items() if sweep > first])


def _named(
    problem: Problem, population: Population, sampled: np.ndarray, theta: np.ndarray
) -> GroupDraws:
    """From theta of (draws, parameters, chains, columns). Groups not in `sampled` get NaN."""
    theta = theta.transpose(2, 0, 3, 1).copy()
    empty = ~np.isin(np.arange(population.layout.groups), sampled)
    theta[:, :, population.of_each_group()[empty]] = np.nan
    if empty.all():
        theta[:] = np.nan
    return GroupDraws(
        problem,
        theta[:, :, population.centres],
        theta[:, :, population.spreads] ** 2,
        theta[:, :, population.slopes],
        theta[:, :, population.shifts],
        theta[:, :, population.session_sds] ** 2 if population.repeated else None,
    )


def _check(draws: GroupDraws) -> tuple[bool, str]:
    """Whether everything has converged, and if not, how far off the first laggard is."""
    if draws.centre.shape[1] < 50:
        return False, ""
    for quantity in draws.quantities():
        known = quantity[:, :, np.isfinite(quantity[0, 0])]
        if (worst := convergence.r_hat(known).max(initial=0)) > convergence.MOST_R_HAT:
            return False, f", R-hat {worst:.2f}"
    for quantity in draws.quantities():
        summary = convergence.summarise(quantity[:, :, np.isfinite(quantity[0, 0])])
        if not summary.converged.all():
            return False, f", {summary.ess.min():.0f} effective draws"
    return True, ""
