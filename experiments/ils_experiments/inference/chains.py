"""Markov chains for the hierarchical model that need only the batched likelihood.

Chains run side by side in a block. A sweep makes each of these moves once:

- every person takes a step, given their group;
- with sessions, all of a participant's sessions take a step together;
- each group takes a step with its people in tow, and then the slopes do;
- each group slides along the model's ridge, if it declares one.

Each move is followed by a fresh proposal for every person, which can jump between their modes, and
by a Gibbs draw of the groups. Proposals are learned between stages that grow longer, and never
within one.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ils_experiments.inference.lessons import learn, weigh
from ils_experiments.inference.population import Population
from ils_experiments.inference.problem import IMPOSSIBLE, Problem
from ils_experiments.inference.ridges import along_ridge, has_ridge
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.scorer import Scorer
from ils_experiments.inference.stand_ins import Bumps, Normals, Prior, draw_bumps, log_total
from ils_experiments.inference.strides import ACCEPTED, Strides

_LESSON = 1200  # the most draws of a person that their stand-in learns from
_BLIND = 0.8  # the largest share of a person's steps that ignore the stand-in
_REDRAWN = 1.5  # about how many parameters such a step redraws
_WIDER = 1.3  # times the group's SD, with which it redraws them
_STRANDED = 20  # nats


@dataclass(frozen=True)
class Block:
    """Where some chains are, and what they have learned."""

    theta: np.ndarray  # (d, chains, columns)
    z: np.ndarray  # (d, chains, rows)
    stand_ins: Bumps
    angle: np.ndarray  # each row's step, from 0 for none to π/2 for a fresh draw
    joint_angle: np.ndarray  # each participant's, when their sessions move together
    ridge_step: np.ndarray  # each group's
    strides: list[Strides]


class Stage(NamedTuple):
    block: Block
    theta: np.ndarray  # (sweeps, d, chains, columns)
    z: np.ndarray  # (kept sweeps, d, chains, rows)
    stranded: np.ndarray  # chains that ended far below the others' posterior density


class _Points(NamedTuple):
    """Every array ends in (chains, rows)."""

    z: np.ndarray
    log_likelihood: np.ndarray
    log_bumps: np.ndarray
    log_error: np.ndarray  # of the stand-in


def start(
    problem: Problem, sample: Sample, theta: np.ndarray, safe: np.ndarray, rng: np.random.Generator
) -> Block:
    """People start at draws from their group, or where the model fails, at their `safe` point."""
    population, (size, rows) = Population(problem, sample.layout), safe.shape
    z = rng.normal(*population.marginal(theta))
    z = np.where(Scorer(problem, sample)(z) > -IMPOSSIBLE, z, safe[:, None])
    strides = [Strides.first(population.of_each_group(), sample.group, size)]
    if population.slopes.size:
        strides.append(Strides.first(population.slopes[None], np.zeros(rows, int), size))
    counts = rows, sample.layout.participants, sample.layout.groups
    angle, joint_angle, ridge_step = (np.full(count, 0.4) for count in counts)
    return Block(theta, z, Bumps.flat(size, rows), angle, joint_angle, ridge_step, strides)


@np.errstate(all="ignore")  # a proposal that gives no number is rejected
def advance(
    problem: Problem,
    sample: Sample,
    block: Block,
    modes: Bumps,
    seed: tuple[int, ...],
    kept: np.ndarray,
) -> Stage:
    """As many sweeps as `kept` is long, with people's draws from those that it marks."""
    chains = _Chains(problem, sample, block, np.random.default_rng(seed))
    thetas, people, visited, offered = [], [], [], []
    every = -(-len(kept) * block.z.shape[1] // _LESSON)
    for sweep, keep in enumerate(kept):
        chains.sweep()
        thetas.append(chains.theta)
        if keep:
            people.append(chains.now.z)
        if sweep % every == 0:
            visited.append(chains.now[:2])
            offered.append(chains.jump[:2])

    theta, counts = np.array(thetas), chains.counts
    z, log_likelihood = (np.concatenate(x, axis=-2) for x in zip(*visited, *offered, strict=True))
    prior = chains.population.marginal(chains.theta)
    stand_ins = learn(z, log_likelihood, len(log_likelihood) // 2, prior, chains.rng)
    learned = Block(
        np.ascontiguousarray(chains.theta),
        np.ascontiguousarray(chains.now.z),
        weigh(modes, stand_ins, prior, chains.score, chains.rng),
        _resized(block.angle, counts["row"] / len(kept)),
        _resized(block.joint_angle, counts["participant"] / len(kept)),
        _resized(block.ridge_step, counts["ridge"] / len(kept)),
        [x.tuned(theta, counts[i, "won"], counts[i, "tried"]) for i, x in enumerate(block.strides)],
    )
    draws = np.array(people, np.float32).reshape(-1, *block.z.shape)
    return Stage(learned, theta, draws, chains.stranded())


def rescued(stage: Stage) -> Block:
    """The block, with stranded chains put where others are. This is only valid in warm-up."""
    block, source = stage.block, np.arange(len(stage.stranded))
    source[stage.stranded] = source[~stage.stranded][: stage.stranded.sum()]
    return replace(block, theta=block.theta.take(source, 1), z=block.z.take(source, 1))


def swapped(blocks: list[Block]) -> list[Block]:
    """Each block with the next one's stand-ins.

    A block's own cover the places where its chains are, and miss others. Chains would then leave
    the tails more easily than they enter them, and spreads would come out too small.
    """
    others = blocks[1:] + blocks[:1]
    return [replace(x, stand_ins=other.stand_ins) for x, other in zip(blocks, others, strict=True)]


def _resized(angle: np.ndarray, accepted: np.ndarray) -> np.ndarray:
    factor = np.exp(2.5 * np.minimum(accepted - ACCEPTED, 0.3))
    return np.asarray(np.minimum(angle * factor, np.pi / 2))


class _Chains:
    """The moves would be exact if the stand-ins were, so each is accepted by how wrong those are.

    A move and the jump after it share one call to the likelihood, whose cost is mostly Python's.
    """

    def __init__(
        self, problem: Problem, sample: Sample, block: Block, rng: np.random.Generator
    ) -> None:
        self.block, self.rng = block, rng
        self.problem, self.slides = problem, has_ridge(problem)
        self.population, self.stand_ins = Population(problem, sample.layout), block.stand_ins
        self.score = Scorer(problem, sample)
        self.theta, (self.now, self.jump) = block.theta, self._scored(block.z, block.z)
        self.counts: dict[object, Any] = defaultdict(float)

    def sweep(self) -> None:
        self._move_rows()
        if self.population.repeated:
            self._move_participants()
        for index, strides in enumerate(self.block.strides):
            self._move_groups(index, strides)
        if self.slides:
            self._slide()

    def stranded(self) -> np.ndarray:
        """By each chain's density with people integrated out. Poor stand-ins only raise that."""
        level = self.population.log_prior(self.theta).sum(axis=1) + self.now.log_error.sum(axis=1)
        for rows, mean, sd in self.population.in_turn(self.theta, self.now.z):
            level += log_total(Normals.of(self.stand_ins.of(rows), mean, sd).log_mass).sum(axis=1)
        low, middle, high = np.quantile(level, [0.25, 0.5, 0.75])
        return np.asarray(level < middle - max(_STRANDED, 3 * (high - low)))

    def _move_rows(self) -> None:
        """A step within a bump. Where those are as long as jumps, most give way to blind ones."""
        now, angle = self.now, self.block.angle
        prior = self.population.row_priors(self.theta, now.z, self.rng)
        normals = Normals.of(self.stand_ins, *prior)
        near = normals.pick(draw_bumps(now.log_bumps, self.rng))
        z = near.place(self._turned(near.standardise(now.z), angle))
        share = _BLIND * np.sin(angle) ** 2
        blind, (redrawn, log_ratio) = self.rng.random(z.shape[1:]) < share, self._redrawn(*prior)
        moved, jump = self._scored(np.where(blind, redrawn, z), normals.draw(self.rng))
        log_ratio += moved.log_likelihood - now.log_likelihood
        accepted = self._accepts(np.where(blind, log_ratio, moved.log_error - now.log_error))
        self.counts["row"] += (accepted & ~blind).mean(axis=0) / (1 - share)
        self._take(moved, accepted)
        self._jump(jump, 0.0)

    def _redrawn(self, mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some parameters drawn afresh from the widened group, and the prior's part in the ratio.

        This ignores the stand-ins, so it leads in and out of plateaus that they have missed.
        """
        u, lots = (self.now.z - mean) / sd, self.rng.random(self.now.z.shape)
        some = lots <= np.maximum(lots.min(axis=0), _REDRAWN / len(u))
        new = np.where(some, self.rng.normal(0, _WIDER, u.shape), u)
        return mean + sd * new, (u**2 - new**2).sum(axis=0) * (1 - _WIDER**-2) / 2

    def _move_participants(self) -> None:
        """Sessions that are much alike can only move together."""
        who, first = self.population.layout.participant, self.population.turns[0]
        bumps = self.stand_ins.pick(draw_bumps(self.now.log_bumps, self.rng))
        u, before = self._walk(self.theta, bumps, self.now.z, placing=False)
        u[..., first] = self._turned(u[..., first], self.block.joint_angle)
        z, after = self._walk(self.theta, bumps, u, placing=True)
        guess = self.population.marginal(self.theta)
        moved, jump = self._scored(z, Normals.of(self.stand_ins, *guess).draw(self.rng))
        gain = after - before + moved.log_error - self.now.log_error
        accepted = self._accepts(self.population.by_participant(gain))
        self.counts["participant"] += accepted.mean(axis=0)
        self._take(moved, accepted[:, who])
        self._jump(jump, self._corrected(jump, guess))

    def _move_groups(self, index: int, strides: Strides) -> None:
        """People keep their places within a bump. The flat one carries them rigidly."""
        theta, rigid, kind = strides.propose(self.theta, self.rng)
        rigid, flat = rigid[:, strides.owner], len(self.now.log_bumps) - 1
        bumps = self.stand_ins.pick(np.where(rigid, flat, draw_bumps(self.now.log_bumps, self.rng)))
        u, before = self._walk(self.theta, bumps, self.now.z, placing=False)
        z, after = self._walk(theta, bumps, u, placing=True)
        # The jump is drawn before it is known which theta wins, so it must favour neither.
        guess = self.population.marginal((theta + self.theta) / 2)
        moved, jump = self._scored(z, Normals.of(self.stand_ins, *guess).draw(self.rng))

        within_bump = after - before + moved.log_error - self.now.log_error
        gain = np.where(rigid, moved.log_likelihood - self.now.log_likelihood, within_bump)
        accepted = self._settle(strides, theta, moved, gain)
        self.counts[index, "tried"] += kind.sum(axis=0)
        self.counts[index, "won"] += (kind * accepted[..., None, None]).sum(axis=0)
        self._jump(jump, self._corrected(jump, guess))

    def _slide(self) -> None:
        """Everyone in a group goes equally far along the model's ridge, and the group follows."""
        population, groups, now = self.population, self.block.strides[0], self.now
        amount = self.block.ridge_step * self.rng.normal(size=(now.z.shape[1], len(groups.columns)))
        z, gain = along_ridge(self.problem, now.z, amount[:, groups.owner])
        theta, log_jacobian = population.following(self.theta, now.z, z)
        (moved,) = self._scored(z)  # this theta depends on z, so no jump can be drawn in advance
        gain += population.log_density(theta, z) - population.log_density(self.theta, now.z)
        gain += moved.log_likelihood - now.log_likelihood
        self.counts["ridge"] += self._settle(groups, theta, moved, gain, log_jacobian).mean(axis=0)

    def _settle(
        self,
        strides: Strides,
        theta: np.ndarray,
        moved: _Points,
        gain: np.ndarray,
        log_jacobian: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """Accepts or rejects each set of columns, together with the rows that depend on it."""
        columns, owner = strides.columns, strides.owner
        prior = self.population.log_prior(theta) - self.population.log_prior(self.theta)
        total = prior[:, columns].sum(axis=-1) + _sums(gain, owner, len(columns)) + log_jacobian
        accepted, kept = self._accepts(total), self.theta[..., columns]
        theta[..., columns] = np.where(accepted[..., None], theta[..., columns], kept)
        self.theta = theta
        self._take(moved, accepted[:, owner])
        return accepted

    def _jump(self, jump: _Points, correction: np.ndarray | float) -> None:
        self.jump = jump
        self._take(jump, self._accepts(jump.log_error - self.now.log_error + correction))
        self.theta = self.population.redraw(self.theta, self.now.z, self.rng)

    def _corrected(self, jump: _Points, guess: Prior) -> np.ndarray:
        """The log acceptance ratio's share for a jump that was drawn under another prior."""
        prior = self.population.row_priors(self.theta, self.now.z, self.rng)

        def log_ratio(z: np.ndarray) -> np.ndarray:
            right, wrong = ((((z - mean) / sd) ** 2).sum(axis=0) for mean, sd in (prior, guess))
            return np.asarray((wrong - right) / 2)

        return np.asarray(log_ratio(jump.z) - log_ratio(self.now.z))

    def _walk(
        self, theta: np.ndarray, bumps: Bumps, given: np.ndarray, placing: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """From u to z or back, with the bumps' log masses. Later sessions follow earlier ones."""
        found, log_mass = np.empty_like(given), np.empty(given.shape[1:])
        for rows, mean, sd in self.population.in_turn(theta, found if placing else given):
            normals = Normals.of(bumps.of(rows), mean, sd)
            convert = normals.place if placing else normals.standardise
            found[..., rows], log_mass[:, rows] = convert(given[..., rows]), normals.log_mass
        return found, log_mass

    def _turned(self, u: np.ndarray, angle: np.ndarray) -> np.ndarray:
        """A step that leaves a standard normal as it is (preconditioned Crank–Nicolson).

        Some are short, to free a person from where their stand-in is far too low.
        """
        angle = angle * np.minimum(1, self.rng.uniform(0, 3, u.shape[1:]))
        return np.asarray(np.cos(angle) * u + np.sin(angle) * self.rng.standard_normal(u.shape))

    def _scored(self, *points: np.ndarray) -> list[_Points]:
        z, chains = np.concatenate(points, axis=1), self.block.z.shape[1]
        log_likelihood, log_bumps = self.score(z), self.stand_ins.at(z)[0]
        both = z, log_likelihood, log_bumps, log_likelihood - log_total(log_bumps)
        return [
            _Points(*(x[..., i : i + chains, :] for x in both))
            for i in range(0, z.shape[1], chains)
        ]

    def _accepts(self, log_ratio: np.ndarray) -> np.ndarray:
        return np.asarray(log_ratio > -self.rng.exponential(size=log_ratio.shape))

    def _take(self, points: _Points, accepted: np.ndarray) -> None:
        pairs = zip(points, self.now, strict=True)
        self.now = _Points(*(np.where(accepted, new, old) for new, old in pairs))


def _sums(values: np.ndarray, owner: np.ndarray, owners: int) -> np.ndarray:
    """Over each owner's rows, for each chain."""
    places = owner + owners * np.arange(len(values))[:, None]
    return np.bincount(places.ravel(), values.ravel(), owners * len(values)).reshape(-1, owners)
