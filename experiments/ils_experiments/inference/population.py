"""How people's parameters vary: the hierarchical model above the likelihood, on the z scale.

A row's z is its group's centre, plus its session's shift, plus slopes times covariates, plus the
participant's own deviation and, with sessions, noise of the row's own.

The group-level numbers are one array `theta` of (parameters, chains, columns). Its columns are the
coefficients (centres, shifts, slopes), then the square roots of the spreads and session SDs. On
that scale a spread near 0 has no long tail for a chain to get lost in.
"""

from collections.abc import Iterator

import numpy as np

from ils_experiments.inference.layout import Layout
from ils_experiments.inference.problem import Problem

CENTRE_SD = 1.5  # of the prior. Every other prior has an SD of 1.
_EDGE = 0.03  # the prior's centre keeps this share of the range from either bound
_REFLECT = 0.9  # Gibbs draws overshoot their mean (Adler 1981), and so travel further
_FRESH = 0.15  # the share of an SD's draws that do not depend on the last


class Population:
    def __init__(self, problem: Problem, layout: Layout) -> None:
        self.layout, self.repeated = layout, layout.sessions > 1
        groups, later = layout.groups, layout.sessions - 1
        sizes = [groups, groups * later, layout.covariates.shape[1], groups, groups * self.repeated]
        columns = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        self.centres, shifts, self.slopes, self.spreads, self.session_sds = columns
        self.shifts, self.coefficients = shifts.reshape(groups, later), sum(sizes[:3])
        self.columns = sum(sizes)

        member = np.eye(groups)[layout.group]
        in_session = member[:, :, None] * np.eye(later + 1)[layout.session, None, 1:]
        self._terms = np.hstack([member, in_session.reshape(len(member), -1), layout.covariates])
        self.visits = np.bincount(layout.participant)
        self.group_of = np.zeros(layout.participants, int)
        self.group_of[layout.participant] = layout.group
        self._order = np.argsort(layout.participant, kind="stable")
        self._firsts = np.cumsum(self.visits) - self.visits
        # The rows that are someone's first, those that are someone's second, and so on.
        self.turns = [
            self._order[self._firsts[self.visits > n] + n] for n in range(self.visits.max())
        ]
        self._mean_terms = (self.by_participant(self._terms.T) / self.visits).T
        self._within_terms = self._terms - self._mean_terms[layout.participant]

        low, high = problem.box
        usual = [problem.model.parameters[name].default for name in problem.bounds]
        share = np.clip((usual - low) / (high - low), _EDGE, 1 - _EDGE)
        self._prior_mean = np.zeros((problem.size, 1, self.coefficients))
        self._prior_mean[..., self.centres] = problem.points(share)[:, None, None]
        self._prior_sd = np.where(np.arange(self.coefficients) < groups, CENTRE_SD, 1.0)

    def by_participant(self, values: np.ndarray) -> np.ndarray:
        """Sums over each participant's rows, which are on the last axis."""
        return np.add.reduceat(values[..., self._order], self._firsts, axis=-1)

    def of_each_group(self) -> np.ndarray:
        """(groups, n): the columns that concern one group alone."""
        sds = self.session_sds.reshape(self.layout.groups, -1)
        return np.column_stack([self.centres, self.shifts, self.spreads, sds])

    def scattered(self, chains: int, rng: np.random.Generator) -> np.ndarray:
        """Starting values. Spreads start wide, so that people can find their own places."""
        theta = rng.uniform(0.9, 1.3, (len(self._prior_mean), chains, self.columns))
        noise = rng.uniform(-1, 1, theta[..., : self.coefficients].shape)
        theta[..., : self.coefficients] = self._prior_mean + self._prior_sd * noise
        return theta

    def log_prior(self, theta: np.ndarray) -> np.ndarray:
        """(chains, columns), up to a constant. Not a number where a root is negative."""
        coefficients, roots = np.split(theta, [self.coefficients], axis=-1)
        normal = -(((coefficients - self._prior_mean) / self._prior_sd) ** 2) / 2
        return np.asarray(np.concatenate([normal, np.log(roots) - roots**4 / 2], -1).sum(axis=0))

    def expected(self, theta: np.ndarray) -> np.ndarray:
        """Each row's mean, before anything is known of the participant."""
        return np.asarray(theta[..., : self.coefficients] @ self._terms.T)

    def variances(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Between participants and between one participant's sessions, for each participant."""
        between = (theta[..., self.spreads] ** 4)[..., self.group_of]
        if not self.repeated:
            return between, np.zeros_like(between)
        return between, (theta[..., self.session_sds] ** 4)[..., self.group_of]

    def marginal(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean and SD, before anything is known of the participant."""
        between, within = self.variances(theta)
        return self.expected(theta), np.sqrt(between + within)[..., self.layout.participant]

    def in_turn(
        self, theta: np.ndarray, z: np.ndarray
    ) -> Iterator[tuple[np.ndarray | slice, np.ndarray, np.ndarray]]:
        """Each turn's rows, with their mean and SD given the same participants' earlier rows.

        A turn's `z` is read only once the next turn is asked for, so the caller may fill it in.
        """
        if not self.repeated:
            yield slice(None), *self.marginal(theta)
            return
        expected, (unknown, within) = self.expected(theta), self.variances(theta)
        known = np.zeros_like(unknown)  # the mean of each participant's deviation, so far
        for rows in self.turns:
            who = self.layout.participant[rows]
            mean, variance = expected[..., rows] + known[..., who], (unknown + within)[..., who]
            yield rows, mean, np.sqrt(variance)
            known[..., who] += unknown[..., who] / variance * (z[..., rows] - mean)
            unknown[..., who] *= within[..., who] / variance

    def log_density(self, theta: np.ndarray, z: np.ndarray) -> np.ndarray:
        """(chains, rows), up to a constant: of each row's z, given the same person's before."""
        found = np.empty(z.shape[1:])
        for rows, mean, sd in self.in_turn(theta, z):
            found[:, rows] = -(((z[..., rows] - mean) / sd) ** 2 / 2 + np.log(sd)).sum(axis=0)
        return found

    def following(
        self, theta: np.ndarray, z: np.ndarray, new: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Theta, shifted and stretched as each group's z are, and each group's log Jacobian."""
        member = np.eye(self.layout.groups)[self.layout.group]
        member /= np.maximum(member.sum(axis=0), 1)
        mean, new_mean = z @ member, new @ member
        stretch = (
            (new**2 @ member - new_mean**2 + 1e-9) / (z**2 @ member - mean**2 + 1e-9)
        ) ** 0.25
        theta = theta.copy()
        theta[..., self.centres] = new_mean + (theta[..., self.centres] - mean) * stretch**2
        theta[..., self.spreads] *= stretch
        if self.repeated:
            theta[..., self.session_sds] *= stretch
        return theta, (3 + self.repeated) * np.log(stretch).sum(axis=0)

    def log_densities(self, theta: np.ndarray, z: np.ndarray) -> Iterator[np.ndarray]:
        """For each participant, (points, chains): of their z, up to a constant."""
        expected, (between, within) = self.expected(theta), self.variances(theta)
        for who, rows in enumerate(np.split(self._order, self._firsts[1:])):
            # The mean of their rows, then contrasts between them: these are independent.
            axes = np.linalg.qr(np.ones((len(rows), 1)), mode="complete").Q
            middle = z[:, :1, rows]  # keeps the squares small
            x, mean = (np.vstack(((v[..., rows] - middle) @ axes).mT) for v in (z, expected))
            first = len(rows) * (np.arange(len(rows)) == 0)[:, None]
            variance = np.vstack(within[:, None, :, who] + first * between[:, None, :, who])
            constant = -(mean**2 / variance + np.log(variance)).sum(axis=0) / 2
            terms = np.vstack([x**2, x, np.ones(x.shape[1])])
            yield terms.T @ np.vstack([-0.5 / variance, mean / variance, constant])

    def row_priors(
        self, theta: np.ndarray, z: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean and SD, given which the rows are independent."""
        if not self.repeated:
            return self.marginal(theta)
        mean, (between, within) = self.expected(theta), self.variances(theta)
        who = self.layout.participant
        own = self._deviations(z - mean, between, within, rng)
        return mean + own[..., who], np.sqrt(within)[..., who]

    def _deviations(
        self, left: np.ndarray, between: np.ndarray, within: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """A draw of each participant's own deviation, from what is `left` of their rows' z."""
        gain = between / (within + self.visits * between)
        return np.asarray(rng.normal(gain * self.by_participant(left), np.sqrt(gain * within)))

    def redraw(self, theta: np.ndarray, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Gibbs draws of the coefficients and then the SDs, given people's z."""
        theta, (between, within) = theta.copy(), self.variances(theta)
        who, means = self.layout.participant, self.by_participant(z) / self.visits
        # A participant's mean and their rows' departures from it are independent regressions.
        regressions = [(self._mean_terms, means, between + within / self.visits)]
        if self.repeated:
            regressions.append((self._within_terms, z - means[..., who], within[..., who]))
        precision, pull = np.diag(self._prior_sd**-2), self._prior_mean / self._prior_sd**2
        for terms, values, variance in regressions:
            precision = precision + (terms.T / variance[..., None, :]) @ terms
            pull = pull + (values / variance) @ terms
        noise = np.linalg.cholesky(precision) @ rng.standard_normal((*pull.shape, 1))
        pull = (1 + _REFLECT) * pull[..., None] + np.sqrt(1 - _REFLECT**2) * noise
        theta[..., : self.coefficients] *= -_REFLECT
        theta[..., : self.coefficients] += np.linalg.solve(precision, pull)[..., 0]

        left = z - self.expected(theta)
        if self.repeated:
            own = self._deviations(left, between, within, rng)
            _redraw_sds(theta, self.session_sds, left - own[..., who], self.layout.group, rng)
        else:
            own = self.by_participant(left)
        _redraw_sds(theta, self.spreads, own, self.group_of, rng)
        return theta


def _redraw_sds(
    theta: np.ndarray,
    columns: np.ndarray,
    deviations: np.ndarray,
    group: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """A Metropolis step on the log variances, which are close to normal given the deviations."""
    member = np.eye(len(columns))[group]
    counts, squares = member.sum(axis=0), deviations**2 @ member
    middle, sd = np.log(squares / (counts - 1 + squares / counts)), np.sqrt(2 / counts)

    def log_error(x: np.ndarray) -> np.ndarray:
        density = -((counts - 1) * x + squares * np.exp(-x) + np.exp(x)) / 2
        return np.asarray(density + ((x - middle) / sd) ** 2 / 2)

    # From far out that step is always rejected. So at times, first propose from the posterior
    # under a flat prior, and accept by the half-normal one.
    variance = theta[..., columns] ** 4
    fresh = squares / rng.chisquare(np.maximum(counts - 1, 1), squares.shape)
    taken = rng.random(squares.shape) < _FRESH * (counts > 1) * np.exp(
        np.minimum(variance - fresh, 0) / 2
    )
    now = np.log(np.where(taken, fresh, variance))
    new = rng.normal(middle - _REFLECT * (now - middle), sd * np.sqrt(1 - _REFLECT**2))
    accepted = log_error(new) - log_error(now) > -rng.exponential(size=now.shape)
    theta[..., columns] = np.exp(np.where(accepted, new, now) / 4)
