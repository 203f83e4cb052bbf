from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ils_experiments import calibrate, simulate
from ils_experiments.studies.landslide.calibration.data import read_data

TRIALS = """condition,participant,round,investment,income
low,a,1,50,100
low,a,2,10,50
low,b,1,100,100
low,b,2,20,100
high,c,1,25,100
high,c,2,75,100
"""
LONG = "condition,round,ratio\nlow,1,.75\nlow,2,.5\nhigh,1,.25\nhigh,2,.5\n"
WIDE = "round,low,high\n1,.75,.25\n2,.5,.5\n"


def read(tmp_path, text, task=None, columns=None, include_unfinished=False):
    (file := tmp_path / "lab.csv").write_text(text, encoding="utf-8")
    return read_data(file, task, {}, columns or {}, include_unfinished)


@pytest.mark.parametrize(
    "text",
    [
        TRIALS,
        LONG,
        WIDE,
        "round,Low (mean),Low (SD),High (mean),High (SD)\n1,.75,.1,.25,.1\n2,.5,.1,.5,.1\n",
        LONG.replace("5\n", "5,.1,.9\n").replace("ratio", "mean,low,high"),
        "block,low,high\n1,.75,.25\n1,.5,.5\n",
        "low,high\n.75,.25\n.5,.5\n",
        "Our lab\n\nDay;Low damage;High damage\n1;0,5;0,5\n0;0,75;0,25\nMean;0,625;0,375\n",
        "Condition,Trial,Mean ratio,SD\nLOW,2,.5,1\nHigh,1,.25,1\nHigh,2,.5,1\nlow,1,.75,1",
    ],
)
def test_every_layout_gives_the_same_curves(tmp_path, text):
    # In low, a's ratios are 50/100 and 60/150, and b's are 100/100 and 120/200.
    data = read(tmp_path, text)
    assert data.targets["low"].curve == pytest.approx([0.75, 0.5])
    assert data.targets["high"].curve == pytest.approx([0.25, 0.5])
    assert data.targets["low"].task.horizon == 2


def test_a_lone_curve_takes_its_condition_from_the_task(tmp_path):
    data = read(tmp_path, "t,y\n1,.1\n2,.2\n", "ILS/LandslideHigh-v0", {"ratio": "y"})
    assert data.targets["high"].curve.tolist() == [0.1, 0.2]
    data = read(tmp_path, "t,mean,low,high\n1,.1,0,.3\n2,.2,.1,.4\n", "ILS/LandslideMedium-v0")
    assert list(data.targets) == ["medium"]


def test_a_workbook_may_hold_a_sheet_for_each_condition_and_notes(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "lab.xlsx") as book:
        pd.DataFrame({"about": ["Our second study"]}).to_excel(book, sheet_name="Notes")
        for name in ("low", "high"):
            curve = pd.DataFrame({"round": [1, 2], name: [0.1, 0.2]})
            curve.to_excel(book, sheet_name=name, index=False)
    assert list(read_data(file, None, {}, {}, False).targets) == ["low", "high"]


def test_trials_and_curves_can_be_mixed_and_ratios_are_the_tasks_own():
    trials = simulate("ILS/LandslideHigh-v0", "pvl2", 7)
    curve = pd.DataFrame({"low": np.linspace(0.5, 0.3, 30)})
    data = read_data([trials.drop(columns="investment_ratio"), curve], None, {}, {}, False)
    expected = trials.groupby("trial")["investment_ratio"].mean()
    assert data.targets["high"].curve == pytest.approx(expected.to_numpy())
    assert (data.targets["high"].people, data.targets["low"].people) == (7, 20)
    assert data.warnings == ["Simulated participants, going by their ids: 7."]


def test_a_missed_round_leaves_the_ratio_as_it_was(tmp_path):
    data = read(tmp_path, TRIALS.replace("low,a,2,10,50", "low,a,2,,50"))
    assert data.targets["low"].curve == pytest.approx([0.75, 0.55])


def test_people_who_left_count_while_they_played(tmp_path):
    data = read(tmp_path, TRIALS.replace("low,a,2,10,50\n", ""), include_unfinished=True)
    assert data.targets["low"].curve == pytest.approx([0.75, 0.6])


def test_the_unit_of_money_changes_nothing():
    trials = simulate("ILS/LandslideHigh-v0", "pvl2", 5, task_settings={"rounds": 4})
    trials = trials[["condition", "participant", "trial", "investment", "income", "win", "loss"]]
    cents = trials.copy()
    cents[["investment", "income", "win", "loss"]] *= 100
    usual, other = (calibrate(t, "ev", calibrate_on="high", cohort=64) for t in (trials, cents))
    pd.testing.assert_frame_equal(usual.tables["curves"], other.tables["curves"])


def test_a_task_does_not_pool_labelled_conditions(tmp_path):
    text = TRIALS.replace("low", "young").replace("high", "old")
    targets = read(tmp_path, text, "ILS/LandslideHigh-v0").targets
    assert targets["young"].curve == pytest.approx([0.75, 0.5])
    assert targets["old"].curve == pytest.approx([0.25, 0.5])
    assert [target.task.p_property for target in targets.values()] == [0.3, 0.3]


def test_one_label_with_two_settings_makes_two_curves():
    table = pd.read_csv(StringIO(TRIALS.replace("low", "high")))
    table["task_settings"] = np.where(table["participant"] == "c", '{"mitigation": 0.5}', "{}")
    targets = read_data(table, None, {}, {}, False).targets
    found = {name: (target.people, target.task.mitigation) for name, target in targets.items()}
    assert found == {"high-1": (2, 0.84), "high-2": (1, 0.5)}


@pytest.mark.parametrize("role", ["game", "session"])
def test_someone_who_played_twice_counts_once(role):
    table = pd.read_csv(StringIO(TRIALS.replace("high", "low")))
    table = table.assign(participant=list("aaaacc"), **{role: [1, 1, 2, 2, 1, 1]})
    target = read_data(table, None, {}, {role: role}, False).targets["low"]
    assert target.ratios == pytest.approx(np.array([[0.75, 0.5], [0.25, 0.5]]))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (TRIALS.replace("10,50", "60,50"), "", ["lab.csv, line 3", "above the income"]),
        (TRIALS.replace("low,a,2,10,50\n", ""), "", ["lab.csv, line 2", "--include-unfinished"]),
        (TRIALS.replace("high,c,1,25,100", "high,c,1,0,0"), "", ["lab.csv, line 6", "round 1"]),
        (TRIALS.replace("low,a,2,", "low,a,99999999,"), "", ["lab.csv, line 3", "limit"]),
        (TRIALS.replace("high", "medium"), "", ["lab.csv", "'high'", "--calibrate-on low"]),
        (TRIALS, "--generalise-to medium", ["lab.csv", "'medium'", "--generalise-to"]),
        (TRIALS, "--generalise-to low", ["low is calibrated on"]),
        (TRIALS, "--calibrate-on lo", ["Unknown condition 'lo'"]),
        (TRIALS, "--task-set rounds=30", ["lab.csv, line", "has 2 rounds"]),
        (TRIALS, "--task-set continuous=true", ["Leave out continuous"]),
        (TRIALS, "--task ILS/LandslideHigh-v0", ["lab.csv, line 2", "Leave out --task"]),
        (TRIALS, "--task ILS/Matching-v0", ["Unknown landslide task"]),
        (TRIALS, "--model leaky-risk", ["does not suit"]),
        (TRIALS, "--cohort 1", ["cohort must be"]),
        (LONG.replace("high,1,.25", "high,1,25"), "", ["lab.csv, line 4", "from 0 to 1"]),
        (LONG.replace("high,1,", ",1,"), "", ["lab.csv, line 4", "condition is empty"]),
        (LONG + "high,3,.5\n", "", ["lab.csv, line 6", "one length"]),
        (LONG + "high,2,.5\n", "", ["lab.csv, line 6", "one row for each round"]),
        (LONG.replace("low,2,", "low,3,"), "", ["lab.csv, line 3", "none left out"]),
        (WIDE + "3,.5,\n", "", ["lab.csv, line 4", "high is empty"]),
        (WIDE.replace(".75", "-.1"), "", ["lab.csv, line 2", "from 0 to 1"]),
        (WIDE.replace("round", "Block"), "", ["lab.csv", "a row for each round"]),
        (WIDE, "lab.csv", ["lab.csv, line 3", "a second low curve"]),
        ("round,low,high\n1,.5,.5\n", "", ["lab.csv, line 2", "needs 2 to"]),
        ("round,ratio\n1,.5\n2,.5\n", "", ["lab.csv", "--task"]),
        ("round,y\n1,.5\n2,.5\n", "", ["lab.csv", "--column ratio=NAME"]),
        ("", "", ["lab.csv", "no rows"]),
    ],
)
def test_bad_input_names_the_place_and_the_fix(ils, text, options, expected):
    Path("lab.csv").write_text(text, encoding="utf-8")
    output = ils("calibrate", "lab.csv", *options.split(), "--out", "out", fails=True)
    assert [part for part in expected if part not in output] == [], output
    assert not Path("out").exists()
