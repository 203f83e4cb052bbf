from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ils_experiments import recover
from ils_gym import InputError

IOWA = "ILS/IowaGambling-v0"


def test_a_design_that_cannot_measure_a_parameter_is_told_so(ils):
    """The matching task has no losses, so loss aversion changes nothing."""
    design = ["-n", 40, "--trials", 120, "--bound", "consistency=0.5:1", "--fix", "shape=1"]
    ils(
        "recover", "ILS/Matching-v0", "--model", "pvl", "random", *design, "--jobs", 1, "--out", "r"
    )
    recovery = pd.read_csv("r/recovery.csv", index_col="parameter")
    assert recovery["measurable"][["retention", "loss_aversion"]].tolist() == [True, False]
    assert "cannot measure loss_aversion" in Path("r/report.html").read_text(encoding="utf-8")

    estimates = pd.read_csv("r/estimates.csv").query("parameter == 'retention'")
    expected = np.corrcoef(estimates["true"], estimates["fitted"])[0, 1]
    assert recovery["correlation"]["retention"] == pytest.approx(expected)
    confusion = pd.read_csv("r/confusion.csv", index_col="simulated")
    assert confusion.sum(axis=1).tolist() == pytest.approx([1, 1])
    assert confusion.loc["random", "random"] > 0.9 and confusion.loc["pvl", "pvl"] > 0.5


def test_the_report_says_what_was_run(check_report):
    design = {"fixed": {"learning_rate": 0.2}, "bounds": {"inverse_temperature": (1, 3)}}
    design["task_settings"] = {"payoffs": "shuffled"}
    result = recover(IOWA, ["q-learning", "random"], 5, trials=20, **design)
    check_report(result)
    for words in ("fixed at 0.2", "kept from 1 to 3", "payoffs was shuffled", "5 simulated people"):
        assert words in result.summary


def test_hierarchical_estimates_are_closer_to_the_truth():
    rng = np.random.default_rng(0)
    rate, temperature = 1 / (1 + np.exp(-rng.normal([[-1.5], [-4]], 0.6, (2, 30))))
    group = pd.DataFrame(
        {"model": "q-learning", "learning_rate": rate, "inverse_temperature": 100 * temperature}
    )
    alone, pooled = (
        recover(IOWA, "q-learning", 30, previous=group, method=method, sweeps=60)
        for method in ("ml", "hierarchical")
    )
    assert (pooled["rmse"] < 0.8 * alone["rmse"]).all()
    assert (pooled["coverage"] > 0.85).all()


def test_a_fit_that_has_not_converged_gives_no_finding():
    result = recover(IOWA, "q-learning", 5, trials=10, method="hierarchical", sweeps=20)
    assert not result["converged"].any()
    assert "has not converged" in result.summary and "measure" not in result.summary


def test_true_values_come_from_the_fitted_population():
    """Real people's inverse temperatures are far below the middle of the bounds, which is 50."""
    narrow = {"learning_rate": (0.05, 0.5)}
    result = recover(IOWA, "q-learning", 20, trials=10, population=True, bounds=narrow)
    true = result.tables["estimates"].groupby("parameter")["true"]
    assert true.get_group("learning_rate").between(0.05, 0.5).all()
    assert true.median()["inverse_temperature"] < 10
    assert "simulated people" in result.summary and "Steingroever" in result.summary


def test_true_values_come_from_the_previous_fit(tmp_path):
    previous = {"model": "q-learning", "learning_rate": [0.1, 0.4, None], "inverse_temperature": 2}
    pd.DataFrame(previous).to_csv(tmp_path / "fits.csv", index=False)
    recovery = recover(IOWA, "q-learning", 6, trials=20, previous=tmp_path, out=tmp_path / "r")
    assert set(pd.read_csv(tmp_path / "r/estimates.csv")["true"]) == {0.1, 0.4, 2}
    assert recovery["correlation"][1] == 0
    with pytest.raises(InputError, match="has no fits of pvl"):
        recover(IOWA, "pvl", previous=tmp_path)
    with pytest.raises(InputError, match=r"line 3.*out of bounds"):
        recover(IOWA, "q-learning", previous=tmp_path, bounds={"learning_rate": (0, 0.2)})


def test_a_job_past_the_limit_is_refused():
    with pytest.raises(InputError, match="over the limit"):
        recover(IOWA, "pvl", 100_000, trials=1000)
