import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ils_agents
from ils_experiments import calibrate, simulate
from ils_experiments.data.published import LANDSLIDE_TASKS
from ils_experiments.evaluation import episodes
from ils_experiments.studies.landslide.calibration import cohorts
from ils_experiments.studies.landslide.calibration.run import MODELS
from ils_gym import InputError, make_task

SUITED = ils_agents.model_names(ils_agents.Context.of(make_task(LANDSLIDE_TASKS["low"])))
RISING = pd.DataFrame({"low": [0.5, 0.45, 0.42, 0.4], "high": [0.5, 0.6, 0.65, 0.67]})
OWN_MODEL = """
from ils_agents import Model, Parameter

class Steady(Model):
    aim = Parameter(0, 9, 4)
    unused = Parameter(0, 1, 0.5)

    def initial_state(self):
        return {}

    def logits(self, state, t):
        return -((self.actions - self.aim) ** 2)

    def update(self, state, trial):
        return state
"""


def mean_curve(condition, model, parameters, seed, people=10_000, rounds=30):
    """From the vector env and the agent, which calibration does not use."""
    env = episodes.make_copies(LANDSLIDE_TASKS[condition], people, {"rounds": rounds})
    steps = episodes.play(env, ils_agents.make(model, env, **parameters), seed)
    return np.array([step["investment_ratio"].mean() for step in steps])


@pytest.mark.parametrize("model", SUITED)
def test_a_hidden_cohorts_curve_is_reproduced_on_fresh_seeds(model):
    number = SUITED.index(model)
    rng, condition = np.random.default_rng(number), ("low", "high")[number % 2]
    bounds = ils_agents.model_class(model).parameters
    hidden = {name: rng.uniform(p.low, p.high) for name, p in bounds.items()}
    rounds = 30 if model in MODELS else 3 if model == "ibl" else 8  # the others cost far more
    curve = mean_curve(condition, model, hidden, seed=1, rounds=rounds)

    data = pd.DataFrame({condition: curve})
    row = calibrate(data, model, calibrate_on=condition, cohort=2048).iloc[0]

    again = mean_curve(condition, model, row[list(bounds)].to_dict(), seed=2, rounds=rounds)
    assert row["ssd1"] < 1e-4
    assert np.mean((again - curve) ** 2) < 1e-4


def test_candidates_share_their_luck_only_in_the_default_search():
    task, model = make_task(LANDSLIDE_TASKS["high"]), ils_agents.model_class("reactive")
    twins = np.tile([0.5, 1, 0.16, 50], (9, 1))  # more than one batch holds
    shared = cohorts.mean_curves(task, model, twins, 1500, seed=0)
    own = cohorts.own_cohorts(task, model, twins, 1500, seed=0).mean(axis=1)
    assert (shared == shared[0]).all()
    assert len(set(own[:, -1])) == 9
    assert [shared.mean(), own.mean()] == pytest.approx([0.67, 0.67], abs=0.01)


def test_the_command_calibrates_on_low_and_high_then_generalises_to_medium(ils):
    for name, task in LANDSLIDE_TASKS.items():
        simulate(task, "reactive", 5, task_settings={"rounds": 8}, out=f"{name}.csv")
    files = [f"{name}.csv" for name in LANDSLIDE_TASKS]
    printed = ils("calibrate", *files, "--cohort", 64, "--jobs", 1, "--out", "out")

    fitted, general = (pd.read_csv(f"out/{name}.csv") for name in ("calibration", "generalisation"))
    assert list(fitted["model"]) == ["ev", "ev-pu", "pvl", "pvl2", "reactive", "random"] * 2
    assert list(fitted["condition"]) == list(general["calibrated_on"]) == ["low"] * 6 + ["high"] * 6
    assert set(general["condition"]) == {"medium"}
    assert set(fitted["minimised"].dropna()) == {"SSD1"}
    assert general["shape"].equals(fitted["shape"])
    for table in (fitted, general):
        free = table["model"].map({"ev": 3, "random": 0}).fillna(4)
        assert np.allclose(table["aic1"], 8 * np.log(table["ssd1"]) + 2 * free)
    closest = fitted.loc[fitted.query("condition == 'high'")["ssd1"].idxmin()]
    sentence = (
        f"is {closest['data_mean_ratio']:.2f}. The closest curve is that of {closest['model']},"
    )
    assert sentence in printed
    assert "Simulated participants, going by their ids: 15." in printed
    assert Path("out/report.html").read_text(encoding="utf-8").count("<img") == 3
    assert json.loads(Path("out/run.json").read_text())["settings"]["task_settings"]["rounds"] == 8


def test_joint_calibration_has_one_parameter_set_and_predicts_medium(check_report):
    result = calibrate(RISING, ["reactive", "random"], joint=True, cohort=256)
    table = result[result["model"] == "reactive"]
    assert list(table["calibrated_on"]) == ["low+high"] * 2
    assert table["rise"].nunique() == 1
    assert list(table["r"] > 0.9) == [True, True]
    predicted = result.tables["generalisation"]
    assert set(predicted["condition"]) == {"medium"}
    assert "ssd1" not in predicted
    assert list(result.figures) == ["means", "calibration", "generalisation"]
    page = (check_report(result) / "report.html").read_text(encoding="utf-8")
    assert "Where the two AICs disagree" in page


@pytest.mark.parametrize("seed", [0, 1])
def test_by_default_the_true_model_lands_on_the_level_of_a_small_lab(seed):
    true = {"start": 0.5, "rise": 1, "relax": 0.16, "precision": 50}
    lab = [
        simulate(LANDSLIDE_TASKS[name], "reactive", people, parameters=true, seed=seed)
        for name, people in (("low", 20), ("high", 23))
    ]
    table = calibrate(lab, "reactive", cohort=256)
    assert list(table["mean_ratio"]) == pytest.approx(list(table["data_mean_ratio"]), abs=0.01)


def test_each_arm_is_calibrated_under_its_own_settings(tmp_path):
    # This model aims at the norm if it is shown one, and else at its own parameter.
    follower = OWN_MODEL.replace("return {}", "return {'aim': self.aim}")
    follower = follower.replace("self.actions - self.aim", "self.actions - state['aim']")
    follower += """
    def see_cues(self, state, cues):
        return {"aim": 10 * cues["norm"] - 0.5} if "norm" in cues else state
"""
    (tmp_path / "own.py").write_text(follower, encoding="utf-8")
    arms = {"control": {}, "No feedback": {"feedback_delay": "never"}, "norm": {"norm": 0.75}}
    rounds = {"control": 4, "No feedback": 4, "norm": 6}
    export = pd.concat(
        pd.DataFrame({"trial": range(1, rounds[arm] + 1), "income": 292, "investment": 73}).assign(
            participant=f"{arm} {person}",
            arm=arm,
            condition="high",
            task=LANDSLIDE_TASKS["high"],
            task_settings=json.dumps(settings | {"rounds": rounds[arm]}),
        )
        for arm, settings in arms.items()
        for person in range(2)
    )
    result = calibrate(export, tmp_path / "own.py", cohort=128)
    assert list(result["condition"]) == list(arms)
    assert list(result["mean_ratio"]) == pytest.approx([0.25, 0.25, 0.75], abs=0.01)
    assert result.tables["curves"].groupby("condition")["round"].max().to_dict() == rounds

    held_out = calibrate(export, "random", generalise_to="no feedback")
    assert list(held_out["condition"]) == ["control", "norm"]
    assert set(held_out.tables["generalisation"]["condition"]) == {"No feedback"}


def test_the_papers_protocol_wins_on_luck():
    table = calibrate(RISING, "pvl2", calibrate_on="high", protocol="paper").iloc[0]
    assert table["minimised"] == "SSD1 + 1 − r²"
    assert table["search_score"] < table["ssd1"] + 1 - table["r2"]


@pytest.mark.parametrize(
    ("flag", "minimised"), [("--ignore-trend", "SSD1"), ("--match-trend", "SSD1 + 1 − r·|r|")]
)
def test_the_trend_is_an_on_off_pair(ils, flag, minimised):
    RISING.to_csv("curves.csv", index=False)
    options = "--model ev --calibrate-on high --cohort 64 --jobs 1 --out out"
    ils("calibrate", "curves.csv", flag, *options.split())
    assert list(pd.read_csv("out/calibration.csv")["minimised"]) == [minimised]


def test_a_users_model_on_a_flat_curve_on_any_number_of_workers(tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODEL, encoding="utf-8")
    flat, model = pd.DataFrame({"low": [0.25] * 4, "high": [0.75] * 4}), f"{tmp_path}/own.py:Steady"
    table = calibrate(flat, model, cohort=512, jobs=2, out=tmp_path / "out")
    pd.testing.assert_frame_equal(table, calibrate(flat, model, cohort=512))
    assert list(table["aim"]) == pytest.approx([2, 7], abs=0.05)  # the bins centred on .25 and .75
    assert list(table["not_pinned_down"]) == ["unused"] * 2
    assert list(table["r"]) == [0, 0]
    assert table.notna().all(axis=None)
    assert "r is taken as 0" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_parameters_that_make_up_for_each_other_are_not_pinned_down(tmp_path):
    summed = OWN_MODEL.replace("unused = Parameter(0, 1, 0.5)", "more = Parameter(0, 9, 4)")
    (tmp_path / "own.py").write_text(summed.replace("self.aim", "self.aim - self.more"))
    flat = pd.DataFrame({"low": [0.75] * 4})
    table = calibrate(flat, f"{tmp_path}/own.py", calibrate_on="low", cohort=512)
    assert list(table["not_pinned_down"]) == ["aim more"]


def test_a_parameter_cannot_take_a_statistics_name(tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODEL.replace("unused", "r"), encoding="utf-8")
    with pytest.raises(InputError, match="Rename that parameter"):
        calibrate(RISING, f"{tmp_path}/own.py")
