from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ils_agents import model_class
from ils_experiments import replicate_landslide, simulate
from ils_experiments.calibrated import parameters_for
from ils_experiments.data.published import LANDSLIDE_MODELS, LANDSLIDE_TASKS
from ils_experiments.studies.claims import CONTRADICTED, HOLDS, UNTESTABLE
from ils_experiments.studies.landslide.calibration.fits import Fit, Run
from ils_experiments.studies.landslide.calibration.search import Found, Problem
from ils_experiments.studies.landslide.calibration.target import Target
from ils_experiments.studies.landslide.replication import verdicts


@pytest.fixture(scope="module")
def result():
    return replicate_landslide(cohort=512)


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    result.save(out := tmp_path_factory.mktemp("landslide"))
    return out


def test_the_report_opens_with_the_verdicts(result, check_report):
    assert "invest in high” (the paper's claim): contradicted." in result.summary
    assert list(result.figures) == ["reach", "means", "calibration", "generalisation"]
    check_report(result)


def test_one_reactive_set_lands_on_both_means(folder):
    rows = pd.read_csv(folder / "calibration.csv").query("model == 'reactive'")
    (values,) = rows[["start", "rise", "relax", "precision"]].drop_duplicates().to_dict("records")
    for condition, mean in (("low", 0.38), ("high", 0.67)):
        trials = simulate(LANDSLIDE_TASKS[condition], "reactive", 2000, parameters=values)
        assert trials["investment_ratio"].mean() == pytest.approx(mean, abs=0.02)


def test_statistics_that_need_a_human_curve_are_left_out(folder):
    table = pd.read_csv(folder / "calibration.csv")
    assert set(table["model"]) == {*LANDSLIDE_MODELS, "reactive", "random"}
    assert len(table) == len(table.groupby(["model", "condition"])) == 12
    assert not {"ssd1", "r", "r2", "aic1"} & set(table)
    assert "ssd2" not in pd.read_csv(folder / "generalisation.csv")
    assert "not public" in (folder / "report.html").read_text(encoding="utf-8")


def test_ranges_agree_with_an_independent_screen_of_the_bounds(folder):
    screened = {
        "low": [(0.27, 0.50), (0.26, 0.50), (0.36, 0.51), (0.36, 0.53)],
        "high": [(0.37, 0.50), (0.36, 0.50), (0.43, 0.53), (0.43, 0.57)],
    }
    table = pd.read_csv(folder / "reach.csv", index_col=["condition", "model"])
    for condition, expected in screened.items():
        found = table.loc[condition].loc[list(LANDSLIDE_MODELS), ["lowest", "highest"]]
        assert found.to_numpy() == pytest.approx(np.array(expected), abs=0.05)


def test_the_four_models_reach_the_low_mean_but_never_the_high_one(folder):
    claims = pd.read_csv(folder / "claims.csv")
    means = claims[claims["claim"].str.contains("how much people invest")]
    assert list(means["verdict"]) == [HOLDS, CONTRADICTED]
    assert list(claims.loc[claims["of"] == "project", "verdict"]) == [HOLDS] * 3
    varied = pd.read_csv(folder / "sensitivity.csv")["setting"].str.split("=").str[0]
    assert set(varied) == {"mitigation", "rain", "outcome_scale"}


def made_up_fit(model, condition, mean, values):
    target, values = Target(condition, None, np.array([mean])), np.array([values])
    runs = {condition: Run(target, np.full(30, mean), np.zeros(7))}
    return Fit(Problem(model_class(model), [target]), Found(values, "", 0), runs, values[[0, 0]])


def test_verdicts_follow_the_numbers():
    low = made_up_fit("pvl2", "low", 0.38, [0.9, 2.2, 0.1, 0.1])
    high = made_up_fit("pvl2", "high", 0.67, [0.9, 4.8, 0.1, 0.2])
    loose = replace(high, rival_spans=np.array([[0, 4.8, 0.1, 0.2], [0.9, 4.8, 0.1, 0.2]]))
    found = [claim.verdict for claim in verdicts.of_parameters(low, loose)]
    assert found == [HOLDS, UNTESTABLE, CONTRADICTED, HOLDS]

    reach = pd.DataFrame([{"model": "ev", "condition": "high", "highest": 0.7, "reaches": True}])
    missing = replace(low, runs={"low": low.runs["low"], "high": low.runs["low"]})
    checks = verdicts.of_project(missing, reach, reach.assign(setting="rain=0"))
    assert list(checks["verdict"]) == [CONTRADICTED] * 3


@pytest.mark.parametrize(
    ("model", "condition", "mean"),
    [
        *((name, "low", 0.38) for name in (*LANDSLIDE_MODELS, "reactive")),
        ("reactive", "high", 0.67),
    ],
)
def test_the_shipped_parameters_give_the_published_means(model, condition, mean):
    task = LANDSLIDE_TASKS[condition]
    trials = simulate(task, model, 2000, parameters=parameters_for(task, model))
    assert trials["investment_ratio"].mean() == pytest.approx(mean, abs=0.02)


def test_the_shipped_file_is_what_the_command_writes(folder, monkeypatch):
    monkeypatch.setattr("ils_experiments.calibrated.FILE", folder / "generalisation.csv")
    table = pd.read_csv(folder / "generalisation.csv", index_col=["model", "calibrated_on"])
    for condition, source in (("low", "low"), ("medium", "low+high"), ("high", "high")):
        found = parameters_for(LANDSLIDE_TASKS[condition], "pvl2")
        assert found == pytest.approx(table.loc["pvl2", source][list(found)].to_dict())
        assert len(found) == 4
    for task, model in (("ILS/IowaGambling-v0", "pvl2"), (LANDSLIDE_TASKS["low"], "ppo")):
        assert parameters_for(task, model) == {}
    assert parameters_for(LANDSLIDE_TASKS["medium"], "random") == {}
