"""The numerical side of fitting, against SciPy, quadrature and published values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from ils_experiments.inference.minimise import minimise
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.selection import select


def batched(function, gradient):
    def objective(points, _):
        rough = np.eye(points.shape[1]) * np.ones((len(points), 1, 1))
        return np.array([*map(function, points)]), np.array([*map(gradient, points)]), rough

    return objective


@pytest.mark.parametrize("limit", [2, 0.6])  # the minimum at (1, 1, 1) is inside, then outside
def test_minimise_agrees_with_scipy_on_rosenbrock(limit):
    starts = np.random.default_rng(0).uniform(-limit, limit, (10, 3, 3))
    ours, _ = minimise(batched(optimize.rosen, optimize.rosen_der), starts, limit, tolerance=1e-10)
    theirs = optimize.minimize(
        optimize.rosen, [0, 0, 0], jac=optimize.rosen_der, bounds=[(-limit, limit)] * 3, tol=1e-14
    )
    assert ours.converged.all()
    assert ours.value == pytest.approx(theirs.fun, abs=1e-8)
    assert ours.point == pytest.approx(np.tile(theirs.x, (10, 1)), abs=1e-4)


@given(seed=st.integers(0, 2**32), size=st.integers(1, 8))
def test_minimise_agrees_with_scipy_on_bounded_least_squares(seed, size):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(size + 2, size)), 5 * rng.normal(size=size + 2)
    objective = batched(lambda x: ((a @ x - b) ** 2).sum() / 2, lambda x: a.T @ (a @ x - b))
    ours, _ = minimise(objective, np.zeros((1, 1, size)), 1.0, tolerance=1e-10)
    assert ours.value[0] == pytest.approx(optimize.lsq_linear(a, b, (-1, 1), "bvls").cost, abs=1e-6)


def test_minimise_says_when_it_has_not_converged():
    objective = batched(optimize.rosen, optimize.rosen_der)
    assert not minimise(objective, np.full((1, 1, 2), -1.5), 2, steps=3)[0].converged[0]


def test_random_effects_comparison_matches_the_reference():
    nll = [
        [100, 102, 98, 110, 95, 101, 99, 105],
        [103, 101, 102, 114, 99, 100, 104, 108],
        [104, 105, 99, 112, 100, 103, 103, 104],
    ]
    selection = select(-np.array(nll, float))
    assert selection.alpha == pytest.approx([8.262745, 0.380024, 0.357230], abs=1e-5)
    assert selection.omnibus_risk == pytest.approx(0.132944, abs=1e-5)
    assert selection.protected_exceedance == pytest.approx([0.910488, 0.044778, 0.044734], abs=1e-5)


@given(lengths=st.lists(st.integers(1, 3000), min_size=1, max_size=40))
def test_parts_hold_everyone_once_with_little_padding(lengths):
    lengths = np.array(lengths)
    person = np.arange(len(lengths)).repeat(lengths)
    sample = Sample.from_rows(person, person, person, lengths)
    firsts = sample.join([choices.action[0] for _, choices in sample.parts])
    assert firsts.tolist() == list(range(len(lengths)))
    assert sum(choices.action.size for _, choices in sample.parts) <= 4 * lengths.sum()
