from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from ils_experiments.studies.landslide.calibration import search, statistics
from ils_experiments.studies.landslide.calibration.target import Target, by_block

MODEL, DATA = np.array([0.2, 0.4, 0.6]), np.array([0.1, 0.5, 0.3])
curves = st.lists(st.integers(0, 100), min_size=5, max_size=5).map(lambda v: np.array(v) / 100)


def test_statistics_match_numbers_worked_by_hand():
    # Gaps .1, -.1, .3. Means .4 and .3. Deviations (-.2, 0, .2) and (-.2, .2, 0): r = .04 / .08.
    assert statistics.of_curves(MODEL, DATA, parameters=4) == pytest.approx(
        {
            "ssd1": 0.11 / 3,
            "ssd2": 0.01,
            "r": 0.5,
            "r2": 0.25,
            "aic1": -1.917662,  # 3 · -3.305887 + 8
            "aic2": 3.394830,  # -4.605170 + 8
            "objective": 0.11 / 3 + 0.75,
        },
        abs=1e-6,
    )


def test_only_the_papers_objective_rewards_a_reversed_trend():
    assert statistics.paper_objective(MODEL[::-1], MODEL) == pytest.approx(0.32 / 3)
    assert statistics.level_and_trend(MODEL[::-1], MODEL) == pytest.approx(0.32 / 3 + 2)


def test_a_zero_ssd_has_a_finite_aic():
    found = statistics.of_curves(DATA, DATA, parameters=1)
    assert (found["aic1"], found["aic2"]) == pytest.approx((3 * log(1e-12) + 2, log(1e-12) + 2))


@given(curves, curves)
def test_correlation_is_pearsons_or_else_zero(model, data):
    expected = pearsonr(model, data).statistic if np.ptp(model) and np.ptp(data) else 0
    assert statistics.correlation(np.array([model, model]), data) == pytest.approx([expected] * 2)


def test_a_flat_curve_has_no_trend():
    flat = np.full(3, 0.1) + np.array([0, 1e-17, 2e-17])
    assert statistics.correlation(MODEL, flat) == statistics.correlation(flat, DATA) == 0


def test_thirty_rounds_make_six_blocks_of_five():
    assert by_block(np.arange(1.0, 31)).tolist() == [3, 8, 13, 18, 23, 28, 15.5]


def test_sampling_variance_is_that_of_the_mean():
    ratios = np.array([[0.2, 0.2], [0.4, 0.6]])  # variances .02 and .08, of two people
    assert Target("low", None, ratios.mean(axis=0), ratios).sampling_variance == pytest.approx(
        0.025
    )


def test_the_papers_search_stops_after_fifty_generations_without_progress():
    assert not search.stalled([2.0] + [1.0] * 50)
    assert search.stalled([2.0] + [1.0] * 51)
    assert search.stalled([0.0] * 51)
