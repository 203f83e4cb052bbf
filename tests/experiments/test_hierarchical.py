"""Hierarchical fits, against posteriors that are known by quadrature."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from ils_agents import Context, Model, Parameter
from ils_experiments.inference import chains
from ils_experiments.inference.arviz_data import save_netcdf, to_arviz
from ils_experiments.inference.budget import QUICK, Budget
from ils_experiments.inference.convergence import summarise
from ils_experiments.inference.design import pose
from ils_experiments.inference.estimates import estimate
from ils_experiments.inference.evidence import leave_one_out
from ils_experiments.inference.hierarchical import sample_posterior
from ils_experiments.inference.layout import Layout
from ils_experiments.inference.lessons import weigh
from ils_experiments.inference.population import Population
from ils_experiments.inference.ridges import along_ridge, has_ridge
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.scorer import Scorer
from ils_experiments.inference.stand_ins import Bumps, Normals
from ils_experiments.jobs.checkpoints import Checkpoints
from ils_experiments.jobs.parallel import Workers

HEADS, TOSSES = np.array([0, 2, 3, 3, 4, 6, 2, 5, 6, 6]), 6
Z, STEP = np.linspace(-12, 12, 1201, retstep=True)
LIKELIHOOD = np.exp(HEADS[:, None] * Z - TOSSES * np.logaddexp(0, Z))


class Coin(Model):
    """On the z scale its parameter is the log odds."""

    bias = Parameter(0, 1, 0.25)

    def initial_state(self):
        return {}

    def logits(self, state, t):
        return np.log(np.where(self.actions == 1, self.bias, 1 - self.bias))

    def update(self, state, trial):
        return state


def coins(model=Coin, layout=None, **fixed):
    action = (np.arange(TOSSES) < HEADS[:, None]).astype(int).ravel()
    person = np.arange(len(HEADS)).repeat(TOSSES) * 1.0
    sample = Sample.from_rows(action, person, 0 * person, np.full(len(HEADS), TOSSES), layout)
    return pose([model], Context(2), fixed)[0], sample


def quadrature(likelihood):
    """A grid of centres and spreads, its posterior weights, and each one's density on Z."""
    grid = np.meshgrid(np.arange(-4, 5, 0.1), np.arange(0.025, 5, 0.05))
    centre, spread = (values.ravel() for values in grid)
    density = stats.norm.pdf(Z, centre[:, None], spread[:, None]) * STEP
    prior = stats.norm.pdf(centre, np.log(1 / 3), 1.5) * stats.norm.pdf(spread)
    weight = prior * (density @ likelihood.T).prod(axis=1)
    return centre, spread, weight / weight.sum(), density


def assert_agrees(draws, mean, second_moment):
    """Within four Monte Carlo errors."""
    found, sd = summarise(draws), np.sqrt(second_moment - mean**2)
    error = 4 * sd / np.sqrt(found.ess)
    assert found.converged.all()
    assert (np.abs(found.mean - mean) < error).all()
    assert (np.abs(found.sd - sd) < error).all()


def test_a_fit_agrees_with_quadrature():
    (fit,) = estimate([coins()], "hierarchical", 0, Workers(), Budget(chains=128))
    posterior, (centre, spread, weight, density) = fit.posterior, quadrature(LIKELIHOOD)
    assert posterior.converged and fit.converged.all()
    assert_agrees(posterior.centre, weight @ centre, weight @ centre**2)
    assert_agrees(posterior.spread, weight @ spread, weight @ spread**2)

    evidence = density @ LIKELIHOOD.T
    assert fit.log_evidence == pytest.approx(np.log(weight @ evidence), abs=0.07)
    assert posterior.left_out == pytest.approx(-np.log(weight @ (1 / evidence)), abs=0.2)
    assert posterior.left_out.sum() == pytest.approx(
        -np.log(weight @ (1 / evidence)).sum(), abs=0.3
    )
    ibic = 2 * np.log(HEADS.size * TOSSES) - 2 * np.log(weight @ evidence).sum()
    assert posterior.ibic() == pytest.approx(ibic, abs=0.4)

    below = (LIKELIHOOD * ((weight / evidence.T) @ density)).cumsum(axis=1)
    for values, share in zip((fit.values, *fit.intervals()), (0.5, 0.025, 0.975), strict=True):
        found = below[np.arange(len(HEADS)), np.searchsorted(Z, special.logit(values[:, 0]))]
        assert found == pytest.approx(share, abs=4 * (share * (1 - share) / 700) ** 0.5)


class TwoPeaks(Coin):
    """The likelihood of one trial has peaks at z = ±win, which a local step cannot cross."""

    def see_cues(self, state, cues):
        return {"peak": cues["peak"]}

    def logits(self, state, t):
        chance = 0.9 * np.exp(-8 * (np.abs(special.logit(self.bias)) - state["peak"]) ** 2)
        return np.log(np.where(self.actions == 1, chance, 1 - chance))


def readings(model, peaks, layout=None):
    ones = np.ones(len(peaks), int)
    sample = Sample.from_rows(ones, 0.0 * ones, 0.0 * ones, ones, layout, cues={"peak": peaks})
    return pose([model], Context(2, cues=("peak",)))[0], sample


def test_people_with_two_modes_agree_with_quadrature():
    peaks = np.array([0.3, 1.0, 1.5, 2.0, 0.8, 1.2])
    posterior = sample_posterior(*readings(TwoPeaks, peaks), 0, Workers())
    likelihood = 0.9 * np.exp(-8 * (np.abs(Z) - peaks[:, None]) ** 2)
    centre, spread, weight, _ = quadrature(likelihood)
    assert_agrees(posterior.centre, weight @ centre, weight @ centre**2)
    assert_agrees(posterior.spread, weight @ spread, weight @ spread**2)


class Needle(Coin):
    """Trials read five log odds in turn. Once the first is past 3.5, it predicts runs of five.

    It does that well only close to (5, 1, 1, 1, 1), where a random draw almost never lands.
    """

    a = b = c = d = Parameter(0, 1, 0.5)

    def logits(self, state, t):
        z, run = special.logit([self.bias, self.a, self.b, self.c, self.d]), (t - 1) // 5 % 2
        miss = z[t % 5] - (1 if t % 5 else 5)
        return self.actions * np.where(z[0] > 3.5, 3 * miss + 4 * run - 2, z[t % 5])


@pytest.mark.parametrize("seed", range(2))
def test_a_narrow_mode_far_outside_the_group_is_found(seed):
    """At the needle, the last person's runs gain 200 × (ln 2 + ln sigmoid(2)) = 113 nats."""
    rng = np.random.default_rng(0)
    action = rng.binomial(1, np.tile(special.expit(rng.normal(size=(8, 5))), 40))
    action[-1] = np.arange(200) // 5 % 2
    sample = Sample.from_rows(action.ravel(), *np.zeros((2, action.size)), np.full(8, 200))
    problem = pose([Needle], Context(2))[0]
    posterior = sample_posterior(problem, sample, seed, Workers(), Budget(100, 8))
    assert (posterior.people[:, -1, :, 0] > 3.5).mean(axis=0).tolist() == [0] * 7 + [1]


def test_weighing_takes_proposals_from_a_bump_that_promises_too_much():
    """The likelihood of 3 heads in 6 is close to 2⁻⁶·exp(−1.5 z² / 2)."""
    problem, sample = coins()
    score = Scorer(replace(problem, limit=30), sample.take(np.array([2])))

    def bumps(*rows):
        height, peak, curvature = np.transpose(rows)[..., None, None]
        return Bumps(
            height - curvature * peak**2 / 2, (curvature * peak)[None], curvature[None, None]
        )

    right, false, flat = (-6 * np.log(2), 0, 1.5), (5, 3, 4), (-10, 0, 0)
    prior = np.zeros((1, 64, 1)), np.ones((1, 64, 1))
    found = weigh(bumps(right), bumps(false, flat), prior, score, np.random.default_rng(0))
    mass = np.exp(Normals.of(found, *prior).log_mass[:, 0, 0])
    assert mass.sum() == pytest.approx(LIKELIHOOD[2] @ stats.norm.pdf(Z) * STEP, rel=0.1)
    assert mass[0] > 0.8 * mass.sum() and mass[1] < 0.02 * mass.sum()


class Lopsided(TwoPeaks):
    """Its lower peak is e^20 times less likely for each person, and still traps a chain."""

    def logits(self, state, t):
        z = special.logit(self.bias)
        chance = 0.9 * np.exp(-30 * (np.abs(z) - state["peak"]) ** 2 - 20 * (z < 0))
        return np.log(np.where(self.actions == 1, chance, 1 - chance))


def test_a_chain_in_a_negligible_mode_is_rescued_and_one_in_an_equal_mode_is_not():
    theta, rng = np.array([[[-3, 0.1]] + [[3, 0.1]] * 7]), np.random.default_rng(0)
    for model, stranded in ((Lopsided, [0]), (TwoPeaks, [])):
        problem, sample = readings(model, np.full(10, 3.0))
        problem = replace(problem, limit=30)
        block = chains.start(problem, sample, theta, np.zeros((1, 10)), rng)
        found = chains._Chains(problem, sample, block, rng).stranded()
        assert np.flatnonzero(found).tolist() == stranded
        rescued = chains.rescued(chains.Stage(block, None, None, found))
        assert (rescued.z > 0).all() == bool(stranded)


def test_spreads_that_start_far_too_wide_find_a_large_sample():
    rng, population = np.random.default_rng(0), Population(coins()[0], Layout(np.zeros(600, int)))
    theta, z = population.scattered(8, rng), rng.normal(0, 0.3, (1, 8, 600))
    for _ in range(80):
        theta = population.redraw(theta, z, rng)
    assert theta[0, :, 1] ** 2 == pytest.approx(0.3, abs=0.05)


class Gauge(TwoPeaks):
    """One trial reads z with a normal error of SD 0.5."""

    def logits(self, state, t):
        chance = 0.9 * np.exp(-2 * (special.logit(self.bias) - state["peak"]) ** 2)
        return np.log(np.where(self.actions == 1, chance, 1 - chance))


def test_sessions_and_covariates_agree_with_a_linear_mixed_model():
    rng = np.random.default_rng(1)
    who = np.array([0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 0, 1, 8])  # some miss sessions
    session, age = np.repeat([0, 1, 2], [8, 6, 3]), rng.normal(size=9)[who]
    terms = np.column_stack([np.ones(17), session == 1, session == 2, age])
    y = terms @ [-1, 0.5, 1, 0.7] + rng.normal(size=9)[who] + rng.normal(0, 0.6, 17)
    layout = Layout(0 * who, who, session, age[:, None], ["age"])
    posterior = sample_posterior(*readings(Gauge, y, layout), 0, Workers())

    spread, noise = (x.ravel() for x in np.meshgrid(*[np.arange(0.025, 4, 0.05)] * 2))
    same, prior = who[:, None] == who, np.diag([1.5**2, 1, 1, 1])
    own = np.multiply.outer(spread**2, same) + np.multiply.outer(noise**2 + 0.25, np.eye(17))
    usual = np.array([np.log(1 / 3), 0, 0, 0])

    def log_density(rows):
        """Of these rows' readings, on the grid, with the coefficients integrated out."""
        covariance = (own + terms @ prior @ terms.T)[:, rows][:, :, rows]
        left = (y - terms @ usual)[rows]
        squares = left @ np.linalg.inv(covariance) @ left + spread**2 + noise**2
        return rows.sum() * np.log(0.9 * 0.5) - (squares + np.linalg.slogdet(covariance)[1]) / 2

    weight = special.softmax(log_density(who >= 0))
    for draws, values in (
        (posterior.spread, spread),
        (posterior.session_sd, noise),
        (posterior.reliability, spread**2 / (spread**2 + noise**2)),
    ):
        assert_agrees(draws, weight @ values, weight @ values**2)
    gain = prior @ terms.T @ np.linalg.inv(own + terms @ prior @ terms.T)
    mean, variance = usual + gain @ (y - terms @ usual), prior - gain @ terms @ prior
    draws = np.concatenate([posterior.centre, posterior.shift[:, :, 0], posterior.slope], axis=2)
    assert_agrees(draws[..., 0], weight @ mean, weight @ (mean**2 + np.einsum("gii->gi", variance)))
    everyone = special.logsumexp(log_density(who >= 0))
    left_out = [everyone - special.logsumexp(log_density(who != person)) for person in range(9)]
    assert np.median(np.abs(posterior.left_out - left_out)) < 0.1
    assert posterior.left_out == pytest.approx(left_out, abs=0.6)


def test_a_model_with_nothing_free_has_its_likelihood_as_evidence():
    (fit,) = estimate([coins(bias=0.5)], "hierarchical", 0, Workers())
    assert fit.posterior.converged and fit.converged.all()
    assert fit.intervals().shape == (2, 10, 0)
    for evidence in (fit.log_evidence, fit.posterior.left_out, -fit.nll):
        assert evidence == pytest.approx(TOSSES * np.log(0.5))


def test_evidence_with_tied_tails_is_left_out_by_its_harmonic_mean():
    left_out, pareto_k = leave_one_out(np.log([[0.1]] * 50 + [[0.4]] * 50))
    assert (np.exp(left_out[0]), pareto_k[0]) == pytest.approx((1 / (5 + 1.25), 0))


def test_a_short_run_says_that_it_has_not_converged():
    posterior = sample_posterior(*coins(), 0, Workers(), QUICK)
    assert (posterior.sweeps, posterior.converged) == (QUICK.sweeps, False)
    assert not summarise(posterior.centre).converged.any()


def test_chains_in_two_modes_have_not_converged_and_their_interval_spans_both():
    draws = np.random.default_rng(0).normal([[-5], [-5], [5], [5]], 1, (4, 1000))
    found = summarise(draws)
    assert not found.converged and found.low < -5 and found.high > 5


class Undefined(Coin):
    """Gives NaN above 0.97, and for the last two people (whose wins are their numbers)."""

    def initial_state(self):
        return {"person": self.per_person(0)}

    def logits(self, state, t):
        return np.where(
            (self.bias > 0.97) | (state["person"] > 7), np.nan, super().logits(state, t)
        )

    def update(self, state, trial):
        return {"person": self.per_person(trial.win)}


class Raises(Undefined):
    def logits(self, state, t):
        if np.isnan(logits := super().logits(state, t)).any():
            raise ZeroDivisionError
        return logits


def test_an_error_costs_one_proposal_and_hopeless_people_are_left_out():
    layout = Layout(np.repeat([0, 1], [8, 2]))
    jobs = [coins(model, layout) for model in (Undefined, Raises)]
    undefined, raises = estimate(jobs, "hierarchical", 0, Workers(), Budget(20, 4))
    assert raises.failed.tolist() == [False] * 8 + [True] * 2
    assert np.nanmax(raises.posterior.people_values(100)) <= 0.97 + 1e-6
    assert np.isfinite(raises.posterior.centre[:, :, 0]).all()
    assert np.isnan(raises.posterior.centre[:, :, 1]).all()
    assert np.isfinite(raises.posterior.left_out).tolist() == [True] * 8 + [False] * 2
    assert raises.values[:8] == pytest.approx(undefined.values[:8])


def test_a_model_that_fails_for_everyone_leaves_everyone_flagged():
    problem, sample = coins(Undefined)
    (fit,) = estimate([(problem, sample.take(np.array([8, 9])))], "hierarchical", 0, Workers())
    assert fit.failed.all() and not fit.posterior.converged


@pytest.mark.filterwarnings("ignore:.*been cancelled")
def test_two_workers_and_a_resumed_fit_give_the_same_draws(tmp_path, monkeypatch):
    problem, sample = coins()
    problem, budget = pose(["q-learning"], Context(2))[0], replace(QUICK, chains=16)
    alone = sample_posterior(problem, sample, 3, Workers(), budget)
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        save = Checkpoints.save

        def save_five(self, key, result):
            save(self, key, result)
            if len(list(self.folder.iterdir())) == 5:
                raise KeyboardInterrupt

        patch.setattr(Checkpoints, "save", save_five)
        sample_posterior(problem, sample, 3, Workers(2, None, Checkpoints(tmp_path)), budget)

    sweeps, sweep = [], chains._Chains.sweep
    monkeypatch.setattr(chains._Chains, "sweep", lambda *x: sweeps.append(sweep(*x)))
    resumed = sample_posterior(problem, sample, 3, Workers(1, None, Checkpoints(tmp_path)), budget)
    # There are two blocks. A search for modes was saved, and then four stages of ten sweeps.
    assert len(sweeps) == 2 * budget.sweeps - 4 * 10
    for name in ("centre", "spread", "people", "evidence"):
        assert np.array_equal(getattr(alone, name), getattr(resumed, name))


def test_arviz_reads_the_draws(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        import arviz
        import arviz_stats

        layout = Layout(np.arange(10) // 6, np.arange(10) // 2, np.arange(10) % 2)
        budget = Budget(50, 4)  # ArviZ's versions round a fifth of other numbers of draws unalike
        posterior = sample_posterior(*coins(Coin, layout), 0, Workers(), budget)
        tree = to_arviz(posterior, ["a", "b"], list("vwxyz"), ["before", "after"])
        save_netcdf(tree, tmp_path / "draws.nc")
        for data in (arviz.from_netcdf(tmp_path / "draws.nc"), arviz.from_datatree(tree)):
            table, loo = arviz.summary(data, round_to="none"), arviz.loo(data, reff=1)
            ours = summarise(posterior.shift[:, :, 1, 0, 0])
            theirs = table.loc["shift[b, after, bias]", ["mean", "r_hat", "ess_bulk", "ess_tail"]]
            assert theirs.tolist() == pytest.approx([ours.mean, *ours[-3:]])
            assert loo["elpd_loo"] == pytest.approx(posterior.left_out.sum(), abs=1e-6)
        assert arviz_stats.summary(tree).index.tolist() == table.index.tolist()
        assert arviz_stats.loo(tree).elpd == pytest.approx(loo["elpd_loo"], abs=0.3)


class Product(TwoPeaks):
    """One trial reads the log of a product. The ridge that it declares is a little off."""

    scale = Parameter(0, 1, 0.5)

    def logits(self, state, t):
        chance = 0.9 * np.exp(-2 * (np.log(self.bias * self.scale) - state["peak"]) ** 2)
        return np.log(np.where(self.actions == 1, chance, 1 - chance))

    def along_ridge(self, amount):
        values = {"bias": self.bias * np.exp(amount), "scale": self.scale * np.exp(-0.8 * amount)}
        return values, 0.2 * amount


def test_steps_along_a_ridge_keep_the_posterior():
    """Chains that start at exact draws, found by rejection, and that do nothing but slide."""
    peaks, rng = np.array([-1.5, -2.0, -1.2]), np.random.default_rng(0)
    problem, sample = readings(Product, peaks)
    centre = rng.normal([[np.log(1 / 3)], [0]], 1.5, (2, 100_000))[..., None]
    spread = np.abs(rng.normal(size=centre.shape))
    z = rng.normal(centre, spread, (2, 100_000, 3))
    kept = rng.exponential(size=100_000) > 2 * ((special.log_expit(z).sum(0) - peaks) ** 2).sum(1)
    theta, problem = np.dstack([centre, spread**0.5])[:, kept], replace(problem, limit=30)

    block = replace(chains.start(problem, sample, theta, z[:, 0], rng), z=z[:, kept])
    sliding = chains._Chains(problem, sample, block, rng)
    for _ in range(40):
        sliding._slide()
    change = sliding.theta - theta
    assert np.median(np.abs(change[..., 0])) > 0.3
    assert (np.abs(change.mean(axis=1)) < 4 * change.std(axis=1) / kept.sum() ** 0.5).all()


@given(seed=st.integers(0, 2**32), amount=st.floats(-1, 1))
def test_the_ridge_of_vpp_keeps_the_likelihood_and_has_the_right_jacobian(seed, amount):
    rng, problem = np.random.default_rng(seed), replace(pose("vpp", Context(4))[0], limit=30)
    sample = Sample.from_rows(rng.integers(4, size=12), *rng.random((2, 12)), np.array([12]))
    z = rng.uniform(-0.7, 0.7, (8, 1, 1)) + 1e-6 * np.eye(8, 9, 1)[..., None]
    moved, log_jacobian = along_ridge(problem, z, np.full((9, 1), amount))
    score = Scorer(problem, sample)
    assert score(moved) == pytest.approx(score(z))
    slopes = (moved[:, 1:, 0] - moved[:, :1, 0]) / 1e-6
    assert log_jacobian[0, 0] == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-3)
    assert has_ridge(problem) and not has_ridge(pose("vpp", Context(4), {"consistency": 1})[0])
