"""Markov chains for the hierarchical model that need only the batched likelihood.

Chains run side by side in a block. A sweep moves everyone twice given their group, draws the group
given its people, and then moves the group with its people in tow. A block learns its proposals from
its own draws, between stages that grow longer, and never within one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ils_experiments.inference.population import Population
from ils_experiments.inference.problem import IMPOSSIBLE, Problem
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.scorer import Scorer
from ils_experiments.inference.stand_ins import Bumps, Normals, draw_bumps, learn, log_total

_LESSON = 1500  # the most draws of a person that their stand-in learns from
_ACCEPTED = 0.35  # the share of proposals that step sizes aim for


class Stride(NamedTuple):
    """A random walk on sets of columns of theta that can be accepted apart from each other."""

    columns: np.ndarray  # (sets, n)
    owner: np.ndarray  # the set that each row depends on
    directions: np.ndarray  # (sets, d × n, d × n): one for each number, which the others follow
    size: np.ndarray  # (sets, d × n), of a step in each direction
    log_chance: np.ndarray  # of taking each direction: the slowest numbers get the most steps


@dataclass(frozen=True)
class Block:
    """Where some chains are, and what they have learned."""

    theta: np.ndarray  # (d, chains, columns)
    z: np.ndarray  # (d, chains, rows)
    stand_ins: Bumps
    angle: np.ndarray  # each row's step, from 0 for none to π/2 for a fresh draw
    joint_angle: np.ndarray  # each participant's, when all of their sessions move together
    strides: list[Stride]


class Stage(NamedTuple):
    block: Block
    theta: np.ndarray  # (sweeps, d, chains, columns)
    z: np.ndarray  # (kept sweeps, d, chains, rows)


def start(
    problem: Problem, sample: Sample, theta: np.ndarray, safe: np.ndarray, rng: np.random.Generator
) -> Block:
    """People start at draws from their group, or where the model fails, at their `safe` point."""
    population, (size, rows) = Population(problem, sample.layout), safe.shape
    between = population.variances(theta)[0][..., sample.layout.participant]
    z = rng.normal(population.expected(theta), np.sqrt(between))
    z = np.where(Scorer(problem, sample, theta.shape[1])(z) > -IMPOSSIBLE, z, safe[:, None])
    walks = [(population.of_each_group(), population.layout.group)]
    if population.slopes.size:
        walks.append((population.slopes[None], np.zeros(rows, int)))
    strides = []
    for columns, owner in walks:
        root = np.tile(0.1 * np.eye(size * columns.shape[1]), (len(columns), 1, 1))
        strides.append(
            Stride(columns, owner, root, np.ones(root.shape[:2]), np.zeros(root.shape[:2]))
        )
    angles = np.full(rows, 0.3), np.full(len(population.visits), 0.3)
    return Block(theta, z, Bumps.flat(size, rows), *angles, strides)


@np.errstate(all="ignore")  # a proposal that gives no number is rejected
def advance(
    problem: Problem,
    sample: Sample,
    block: Block,
    seed: tuple[int, ...],
    kept: np.ndarray,
    groups_move: bool = True,
) -> Stage:
    """As many sweeps as `kept` is long, with people's draws from those that it marks."""
    chains = _Chains(problem, sample, block, np.random.default_rng(seed))
    thetas, people, lessons, priors = [], [], [], []
    every = -(-len(kept) * block.z.shape[1] // _LESSON)
    for sweep, keep in enumerate(kept):
        chains.sweep(groups_move)
        thetas.append(chains.theta)
        if keep:
            people.append(chains.z)
        if sweep % every == 0:
            lessons.append((chains.z, chains.log_likelihood))
            priors.append(chains.prior)

    theta = np.array(thetas)
    z, log_likelihood = (np.concatenate(part, axis=-2) for part in zip(*lessons, strict=True))
    learned = replace(
        chains.tuned(theta), stand_ins=learn(z, log_likelihood, chains.prior, chains.rng)
    )
    return Stage(learned, theta, np.array(people, np.float32).reshape(-1, *block.z.shape))


class _Chains:
    """Every move would be exact if the stand-ins were, so it is accepted by how wrong they are."""

    def __init__(
        self, problem: Problem, sample: Sample, block: Block, rng: np.random.Generator
    ) -> None:
        self.block, self.rng, self.stand_ins = block, rng, block.stand_ins
        self.population = Population(problem, sample.layout)
        self.score = Scorer(problem, sample, block.z.shape[1])
        self.theta, self.z = block.theta, block.z
        self.log_likelihood, self.log_bumps = self.score(self.z), self.stand_ins.at(self.z)[0]
        self.log_error = self.log_likelihood - log_total(self.log_bumps)
        self.accepted: dict[object, list[np.ndarray]] = {}

    def sweep(self, groups_move: bool) -> None:
        rng = self.rng
        self.prior = self.population.row_priors(self.theta, self.z, rng)
        normals = Normals.of(self.stand_ins, *self.prior)
        fresh = normals.pick(draw_bumps(normals.log_mass, rng))
        self._note("jump", self._offer(fresh.place(rng.standard_normal(self.z.shape))))
        near = normals.pick(draw_bumps(self.log_bumps, rng))
        u = self._turned(near.standardise(self.z), self.block.angle)
        self._note("row", self._offer(near.place(u)))
        if self.population.repeated:
            self._note("participant", self._move_participants())
        if groups_move:
            self.theta = self.population.redraw(self.theta, self.z, rng)
            for index, stride in enumerate(self.block.strides):
                self._note(index, self._move_groups(stride))

    def _turned(self, u: np.ndarray, angle: np.ndarray) -> np.ndarray:
        """A step that leaves a standard normal as it is (preconditioned Crank–Nicolson)."""
        return np.asarray(np.cos(angle) * u + np.sin(angle) * self.rng.standard_normal(u.shape))

    def _offer(
        self, z: np.ndarray, owner: np.ndarray | None = None, log_ratio: np.ndarray | float = 0
    ) -> np.ndarray:
        """Accepts or rejects each row, or else all the rows of each owner together."""
        log_likelihood, log_bumps = self.score(z), self.stand_ins.at(z)[0]
        log_error = log_likelihood - log_total(log_bumps)
        gain = log_error - self.log_error
        if owner is not None:
            gain = log_ratio + _sums(gain, owner, np.shape(log_ratio)[1])
        accepted = gain > -self.rng.exponential(size=gain.shape)
        rows = accepted if owner is None else accepted[:, owner]
        self.z = np.where(rows, z, self.z)
        self.log_likelihood = np.where(rows, log_likelihood, self.log_likelihood)
        self.log_bumps = np.where(rows, log_bumps, self.log_bumps)
        self.log_error = np.where(rows, log_error, self.log_error)
        return np.asarray(accepted)

    def _held(self) -> tuple[Bumps, np.ndarray, np.ndarray]:
        """A bump for each row, the row's place within it, and its mass."""
        bumps = self.stand_ins.pick(draw_bumps(self.log_bumps, self.rng))
        u, log_mass = self._walk(self.theta, bumps, self.z, placing=False)
        return bumps, u, log_mass

    def _walk(
        self, theta: np.ndarray, bumps: Bumps, given: np.ndarray, placing: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """From u to z or back, with the bumps' masses. Later sessions follow earlier ones."""
        found, log_mass = np.empty_like(given), np.empty(given.shape[1:])
        for rows, mean, sd in self.population.in_turn(theta, found if placing else given):
            normals = Normals.of(bumps.of(rows), mean, sd)
            convert = normals.place if placing else normals.standardise
            found[..., rows], log_mass[:, rows] = convert(given[..., rows]), normals.log_mass
        return found, log_mass

    def _move_participants(self) -> np.ndarray:
        """Sessions that are much alike can only move together."""
        who, first = self.population.layout.participant, self.population.turns[0]
        bumps, u, before = self._held()
        u[..., first] = self._turned(u[..., first], self.block.joint_angle)
        z, after = self._walk(self.theta, bumps, u, placing=True)
        return self._offer(z, who, self.population.by_participant(after - before))

    def _move_groups(self, stride: Stride) -> np.ndarray:
        """People keep their places within their bumps, so those whom the data pin stay put."""
        columns, owner, directions, size, log_chance = stride
        (parameters, chains, _), sets = self.theta.shape, len(columns)
        bumps, u, log_mass = self._held()

        def log_density(theta: np.ndarray, log_mass: np.ndarray) -> np.ndarray:
            prior = self.population.log_prior(theta)[:, columns].sum(axis=-1)
            return np.asarray(prior + _sums(log_mass, owner, sets))

        way = draw_bumps(log_chance.T[:, None].repeat(chains, axis=1), self.rng)
        length = self.rng.choice([-1, 1], way.shape) * self.rng.uniform(0.5, 1.5, way.shape)
        steps = (size[..., None] * directions)[np.arange(sets), way] * length[..., None]
        theta = self.theta.copy()
        theta[..., columns] += steps.reshape(chains, sets, parameters, -1).transpose(2, 0, 1, 3)
        z, new_mass = self._walk(theta, bumps, u, placing=True)
        gain = log_density(theta, new_mass) - log_density(self.theta, log_mass)
        accepted = self._offer(z, owner, gain)[..., None]
        theta[..., columns] = np.where(accepted, theta[..., columns], self.theta[..., columns])
        self.theta, tried = theta, np.eye(size.shape[1])[way]
        return np.stack([tried * accepted, tried], axis=1)

    def _note(self, move: object, accepted: np.ndarray) -> None:
        self.accepted.setdefault(move, []).append(accepted.mean(axis=0))

    def _resized(self, move: object, size: np.ndarray, most: float) -> np.ndarray:
        if move not in self.accepted:
            return size
        rate = np.mean(self.accepted[move], axis=0)
        return np.minimum(size * np.exp(2.5 * np.minimum(rate - _ACCEPTED, 0.3)), most)

    def tuned(self, theta: np.ndarray) -> Block:
        """The chains as they now are, with step sizes learned from this stage."""
        strides = []
        for index, stride in enumerate(self.block.strides):
            sets, width = stride.size.shape
            draws = theta[..., stride.columns].transpose(3, 1, 4, 0, 2)
            draws = draws - draws.mean(axis=(3, 4), keepdims=True)
            draws = draws.reshape(sets, width, -1)
            covariance = draws @ draws.mT / draws.shape[-1]
            covariance += 1e-8 * np.eye(width)
            variance = np.einsum("sii->si", covariance)
            if index not in self.accepted:
                strides.append(stride)
                continue
            won, tried = np.sum(self.accepted.pop(index), axis=0) * theta.shape[2]
            size = np.minimum(stride.size * np.exp(2 * (won - _ACCEPTED * tried) / (tried + 3)), 3)
            lag = min(10, len(theta) // 2)
            moved = ((theta[lag:] - theta[:-lag]) ** 2).mean(axis=(0, 2))[:, stride.columns]
            slow = np.log(variance / (moved.swapaxes(0, 1).reshape(sets, width) + 1e-9))
            directions = covariance / np.sqrt(variance)[..., None]
            strides.append(Stride(stride.columns, stride.owner, directions, size, 2 * slow))
        return Block(
            np.ascontiguousarray(self.theta),
            np.ascontiguousarray(self.z),
            self.stand_ins,
            self._resized("row", self.block.angle, np.pi / 2),
            self._resized("participant", self.block.joint_angle, np.pi / 2),
            strides,
        )


def _sums(values: np.ndarray, owner: np.ndarray, owners: int) -> np.ndarray:
    """Over each owner's rows, for each chain."""
    places = owner + owners * np.arange(len(values))[:, None]
    return np.bincount(places.ravel(), values.ravel(), owners * len(values)).reshape(-1, owners)
