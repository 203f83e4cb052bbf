"""Users' own models, starting from the one in the manual."""

import os
import re
from pathlib import Path

import pandas as pd
import pytest

import ils_agents
from ils_experiments import check_model

IOWA = "ILS/IowaGambling-v0"
PAGE = (Path(__file__).parents[2] / "docs/own-models.md").read_text(encoding="utf-8")
SOURCE = re.search(r"<!-- file: my_models.py -->\n```python\n(.*?)```", PAGE, re.S)[1]


@pytest.mark.parametrize("name", ils_agents.model_names())
def test_the_zoo_passes_the_check(name):
    task = "ILS/Matching-v0" if name == "leaky-risk" else "ILS/LandslideHigh-v0"
    assert len(check_model(name, task)) == 4


@pytest.mark.parametrize("method", ["ml", "hierarchical"])
def test_a_model_in_a_file_fits_alike_across_workers(ils, method):
    Path("my_models.py").write_text(SOURCE)
    ils("simulate", IOWA, "my_models.py", "-n", 6, "--task-set", "trials=30", "--out", "sim.csv")
    fit = ["fit", "sim.csv", "--task", IOWA, "--model", "my_models.py:TwoRates", "--holdout"]
    for jobs in (1, 2):
        ils(*fit, "--method", method, "--sweeps", 20, "--jobs", jobs, "--out", jobs)
    assert set(pd.read_csv("1/fits.csv")["model"]) == {"two-rates"}
    assert Path("1/fits.csv").read_bytes() == Path("2/fits.csv").read_bytes()


LOGITS = 'self.inverse_temperature * state["value"]'


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (LOGITS, f"{LOGITS} * np.nan", "returned NaN"),
        (LOGITS, f"({LOGITS}).T", "returned shape"),
        (LOGITS, f"({LOGITS}).sum(axis=0)", "returned shape"),
        (LOGITS, 'state["vaule"]', "KeyError: 'vaule' (my_models.py, line"),
        (".sum(axis=0)", ".sum()", "who else is in the batch"),
        ('return {"value": state', 'return {"values": state', "same keys"),
        ("bad_rate", "context", "Rename the parameter context"),
        ("    def update", "    def signals(*_): pass\n    def update", "signals() must return"),
        ("np.where(error > 0,", "np.where(error.flat[0] > 0,", "who else is in the batch"),
        ("def update", "def learn", "must define update"),
        ("import numpy as np", "import nmpy", "No module named 'nmpy' (my_models.py, line 1)"),
        ("class TwoRates", "class Other", "Choose from: Other"),
    ],
)
def test_a_broken_model_gets_an_error_that_names_the_cause(ils, right, wrong, message):
    assert right in SOURCE
    Path("my_models.py").write_text(SOURCE.replace(right, wrong))
    assert message in ils("check", "my_models.py:TwoRates", fails=True)
    assert message in ils("recover", IOWA, "--model", "my_models.py:TwoRates", fails=True)


def test_a_mistake_in_play_is_told_without_a_traceback(ils):
    Path("mine.py").write_text(SOURCE.replace(LOGITS, "1 / 0"))
    output = ils("simulate", IOWA, "mine.py", "--out", "sim.csv", fails=True)
    assert "ZeroDivisionError: division by zero (mine.py, line" in output


def test_a_state_named_p_leaves_the_choice_probabilities_alone(ils):
    Path("mine.py").write_text(SOURCE.replace('"value"', '"p"'))
    ils("simulate", IOWA, "mine.py", "-n", 1, "--task-set", "trials=5", "--out", "sim.csv")
    ils("fit", "sim.csv", "--task", IOWA, "--model", "mine.py", "--regressors", "--out", "out")
    first = pd.read_csv("out/regressors.csv").iloc[0]
    assert (first["p_chosen"], first["model_p_chosen"]) == (0.25, 0)


def test_a_killed_worker_is_told_without_a_traceback(ils):
    dying = f"{LOGITS} if os.getpid() == {os.getpid()} else os._exit(1)"
    Path("mine.py").write_text("import os\n" + SOURCE.replace(LOGITS, dying))
    output = ils("recover", IOWA, "--model", "mine.py", "random", "-n", 3, "--jobs", 2, fails=True)
    assert "A worker was killed" in output


def test_a_model_that_needs_a_cue_is_checked_with_one(ils):
    seeing = "    def see_cues(self, state, cues):\n"
    seeing += '        return {"value": state["value"] * cues["go"]}\n\n    def update'
    Path("mine.py").write_text(SOURCE.replace("    def update", seeing))
    assert "--cue go" in ils("check", "mine.py", fails=True)
    assert "stays finite" in ils("check", "mine.py", "--cue", "go")
