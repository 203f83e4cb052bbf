import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ils_agents.baselines import learning
from ils_experiments import calibrated, compare, train
from ils_experiments.evaluation.scoring import Scale
from ils_gym import InputError

LOW, HIGH, MATCHING = "ILS/LandslideLow-v0", "ILS/LandslideHigh-v0", "ILS/Matching-v0"
IOWA = "ILS/IowaGambling-v0"
QUICK = {"ppo": {"total_timesteps": 240}}
OWN_MODEL = """
from ils_agents.models.uniform import Random

class TopBin(Random):
    name = "<b>top</b>"

    def logits(self, state, t):
        return self.per_action(0) + 100.0 * self.actions
"""


def test_one_seeds_interval_is_students_over_episodes():
    random = np.array([0.0, 1, 2, 3])
    scale = Scale(random, best_fixed=random + 2, optimal=random + 4)
    row = scale.summarise([np.array([1.0, 2, 3, 4])])
    # The SD is 1.291, and t(3) is 3.182.
    assert (row["mean_return"], row["ci_high"]) == pytest.approx((2.5, 2.5 + 2.054), abs=1e-3)
    # The agent is halfway in every episode, so luck cancels.
    assert [row[name] for name in ("score", "score_low", "score_high")] == [0.5] * 3
    assert row["optimum_share"] == row["optimum_share_high"] == 0.25


def test_several_seeds_add_their_spread():
    row = Scale(*np.full((2, 3), [0.0, 4, 4]).T).summarise([np.full(2, x) for x in (1.0, 2, 3)])
    # The SD is 1, and t(2) is 4.303.
    assert row["ci_low"] == pytest.approx(2 - 2.484, abs=1e-3)
    assert row["score_high"] == pytest.approx(0.5 + 2.484 / 4, abs=1e-3)


def test_returns_match_the_reference_wealth_and_anchor_the_score():
    table = compare(HIGH, ["random", "best-fixed"])
    assert list(1 + table["mean_return"]) == pytest.approx([0.132, 0.454], abs=0.01)
    assert list(table["score"]) == pytest.approx([0, 1])


def test_no_score_where_choices_do_not_matter():
    flat = {"A": [(0, 0.1), (1, 0.1)], "B": [(0, 0.1), (1, 0.1)]}
    (row,) = compare([(MATCHING, {"schedule": flat, "trials": 10})], "pvl").itertuples()
    assert row.mean_return == pytest.approx(1) and np.isnan(row.score)


def test_default_lineup_and_report(ils):
    printed = ils(
        *("compare", "--episodes", 20, "--jobs", 1, "--set", "ppo.total_timesteps=480"),
        *("--task-set", "trials=30", "--out", "run"),
    )
    summary = pd.read_csv("run/summary.csv")
    assert list(summary)[:6] == ["task", "agent", "mean_return", "ci_low", "ci_high", "score"]
    agents = summary.groupby("task")["agent"].agg(set)
    assert set(agents.index) == {LOW, "ILS/LandslideMedium-v0", HIGH, MATCHING, IOWA}
    assert agents[LOW] >= {"random", "ev", "ev-pu", "pvl", "pvl2", "best-fixed", "ppo"}
    assert agents[MATCHING] - agents[LOW] == {"leaky-risk"} and "dqn" not in agents[LOW]
    assert agents[IOWA] >= {"mimic", "optimal"} and "mimic" not in agents[LOW]
    assert "leaky-risk" in printed and printed.count("earns most") == 5

    experience = pd.read_csv("run/experience.csv").query("agent == 'ppo' and task == @LOW")
    assert list(experience["trained_episodes"]) == [1, 4, 16]
    assert len(pd.read_csv("run/transfer.csv")) == 3 * 3 + 2
    page = Path("run/report.html").read_text(encoding="utf-8")
    for words in ("within that one episode", "covers episodes only"):
        assert words in page
    assert Path("run/figure-earnings-and-likeness.svg").exists()


def test_calibrated_parameters_are_used_and_reported(tmp_path, monkeypatch):
    top_bin = {"start": 1.0, "relax": 0.0, "precision": 200.0}
    monkeypatch.setattr(calibrated, "parameters_for", lambda task, model: top_bin)
    table = compare(HIGH, "reactive", parameters={"reactive": {"rise": 0.25}}, out=tmp_path)
    assert table["score"][0] > 0.9
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "start=1, rise=0.25, relax=0, precision=200" in page
    assert "calibrated to the human mean in low and high, with rise as you set" in page


def test_schedules_seeds_and_own_models_from_the_command_line(ils):
    Path("mine.py").write_text(OWN_MODEL)
    mars, rising = (f"{MATCHING}:schedule={name}" for name in ("farming-on-mars", "rising-optimum"))
    ils(
        *("compare", "--task", f"{mars}:trials=20", "--task", rising, "--episodes", 10),
        *("--agent", "a2c", "--agent", "mine.py:TopBin", "--set", "a2c.total_timesteps=100"),
        *("--seeds", 2, "--no-experience", "--jobs", 1),
    )
    summary = pd.read_csv("results/compare/summary.csv")
    assert list(summary["task"].unique()) == [f"{mars}:trials=20", rising]
    assert list(summary["seeds"]) == [2, 0, 2, 0]
    # Always B on Mars: the window's five As leave one every other trial, each worth 0.07.
    assert summary["mean_return"][1] == pytest.approx(20 * 0.3 + 0.07 * 25)
    assert not Path("results/compare/experience.csv").exists()
    page = Path("results/compare/report.html").read_text(encoding="utf-8")
    assert "2 training seeds" in page and "0.33 to 0.59" in page
    assert "Gureckis" not in page  # their people played 500 trials
    assert "&lt;b&gt;top" in page and "<b>" not in page


def test_a_saved_policy_scores_as_the_same_policy_trained_here(tmp_path):
    sizes = {"episodes": 50, "seeds": 2}
    train(LOW, "ppo", settings=QUICK["ppo"], out=tmp_path / "low", **sizes)
    saved = compare([HIGH, MATCHING], tmp_path / "low", episodes=50)
    compare([LOW, HIGH], "ppo", parameters=QUICK, experience=False, out=tmp_path / "both", **sizes)
    moved = pd.read_csv(tmp_path / "both/transfer.csv").set_index(["trained_on", "task"])
    assert list(saved["task"]) == [HIGH]
    for column in ("mean_return", "ci_high", "score", "seeds"):
        assert saved[column][0] == pytest.approx(moved[column][LOW, HIGH])


def test_workers_do_not_change_the_result():
    one, two = (
        compare(HIGH, ["ppo", "pvl"], parameters=QUICK, episodes=50, jobs=jobs) for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_results_are_never_replaced_unasked(ils):
    command = ("compare", "--task", "ILS/IowaGambling-v0", "--agent", "pvl", "--episodes", 5)
    ils(*command, "--jobs", 1)
    assert "--overwrite" in ils(*command, "--out", "results/compare", fails=True)
    ils(*command, "--jobs", 1, "--seed", 3)
    assert json.loads(Path("results/compare-2/run.json").read_text())["settings"]["seed"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--task Landslide", LOW),
        (f"--task {MATCHING}:schedule=mars", "farming-on-mars"),
        (f"--task {MATCHING}:rounds=3", "trials"),
        ("--task-set round=3", "rounds"),
        ("--agent pvl3", "pvl2"),
        (f"--task {LOW} --agent leaky-risk", "These do: random"),
        ("--agent .", "has no policy.json"),
        ("--set pvl.shape=nan", "shape must be from 0 to 1"),
        ("--set dqn.gamma=1", "Choose from: random"),
        ("--set ppo.gamma=2", "gamma must be"),
        ("--set gamma=1", "ppo.gamma"),
        ("--episodes 1", "episodes must be"),
        ("--episodes 200000 --task-set rounds=1000", "over the limit"),
        ("--seeds 0", "seeds must be"),
    ],
)
def test_bad_input_is_refused_before_any_work(ils, arguments, message):
    assert message in ils("compare", *arguments.split(), fails=True)
    assert not Path("results").exists()


def test_a_named_task_needs_an_agent_that_suits_it():
    with pytest.raises(InputError, match="Discrete"):
        compare([(HIGH, {"continuous": True})], "pvl")


def test_the_findings_name_the_leaders_and_a_calibration_that_missed(check_report):
    result = compare(HIGH, ["ev", "reactive", "ppo"], parameters=QUICK, episodes=500)
    assert "reactive earns most" in result.summary and "reactive is nearest" in result.summary
    assert "missed people's mean of 0.67 for ev (0.50)." in result.summary
    assert "A return is the change in wealth" in result.summary
    page = (check_report(result) / "report.html").read_text(encoding="utf-8")
    assert "and missed it: 0.50 against 0.67" in page


def test_shorter_runs_are_trained_only_when_asked_for(monkeypatch):
    budgets, learn = [], learning.learn

    def counting(algorithm, task, settings, *rest, **keywords):
        budgets.append(settings["total_timesteps"])
        return learn(algorithm, task, settings, *rest, **keywords)

    monkeypatch.setattr(learning, "learn", counting)
    result = compare(HIGH, "ppo", parameters=QUICK, episodes=5)
    assert result.summary and budgets == [240]
    assert list(result.tables["experience"]["trained_episodes"]) == [1, 8]
    assert budgets == [240, 30]
