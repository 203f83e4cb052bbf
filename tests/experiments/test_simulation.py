import errno
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ils_experiments import simulate
from ils_experiments.output import files
from ils_experiments.output.report import Report

HIGH = "ILS/LandslideHigh-v0"


def test_the_trial_table(ils):
    settings = ["--set", "loss_aversion=4.8", "--task-set", "rounds=4", "--task-set", "rain=[0.5]"]
    ils("simulate", HIGH, "pvl2", "-n", 2, *settings, "--out", "new/trials.csv")
    trials = pd.read_csv("new/trials.csv")
    assert ",".join(trials).startswith("participant,trial,action,win,loss,income,investment,")
    assert trials["participant"].tolist() == ["sim-1"] * 4 + ["sim-2"] * 4
    assert trials["trial"].tolist() == [1, 2, 3, 4] * 2
    assert set(trials["condition"]) == {"high"}
    assert (10 * trials["investment"] // trials["income"] == trials["action"]).all()


def test_one_seed_gives_one_table():
    assert simulate(HIGH, "ev", 3, seed=5).equals(simulate(HIGH, "ev", 3, seed=5))
    assert not simulate(HIGH, "ev", 3, seed=5).equals(simulate(HIGH, "ev", 3, seed=6))


def test_results_are_not_replaced_unasked(ils):
    Path("trials.csv").write_text("precious")
    assert "--overwrite" in ils("simulate", HIGH, "ev", "--out", "trials.csv", fails=True)
    assert Path("trials.csv").read_text() == "precious"
    ils("simulate", HIGH, "ev", "--out", "trials.csv", "--overwrite")
    assert len(pd.read_csv("trials.csv")) == 3000


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_leaves_the_old_result_whole(ils, monkeypatch, error):
    def write_half(table, path, **_):
        Path(path).write_text("participant,tri")
        raise error

    Path("trials.csv").write_text("precious")
    monkeypatch.setattr(pd.DataFrame, "to_csv", write_half)
    ils("simulate", HIGH, "ev", "--out", "trials.csv", "--overwrite", fails=True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"trials.csv": "precious"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Landslide ev", "ILS/LandslideLow-v0"),
        (f"{HIGH} evv", "ev-pu"),
        (f"{HIGH} ev --set w=1", "loss_weight"),
        (f"{HIGH} ev --set loss_weight=NaN", "from 0 to 1"),
        (f"{HIGH} ev --set loss_weight=[[1],[1,2]]", "from 0 to 1"),
        (f"{HIGH} ev --set loss_weight", "K=V"),
        (f"{HIGH} ev --task-set round=3", "rounds"),
        (f"{HIGH} ev --task-set num_envs=3", "rounds"),
        (f"{HIGH} ev --task-set continuous=true", "Discrete"),
        (f"{HIGH} ev -n 0", "from 1 to"),
        (f"{HIGH} ev -n 1000000", "over the limit"),
    ],
)
def test_bad_input(ils, arguments, message):
    assert message in ils("simulate", *arguments.split(), "--out", "trials.csv", fails=True)


@given(st.text("'=+-@ \t1a", max_size=5))
def test_text_never_starts_a_formula_and_comes_back(text):
    written = files.defuse(text)
    assert written.lstrip()[:1] not in set("=+-@") or written[1:].isdigit()
    assert files.restore(written) == text


def test_markup_stays_text_in_a_report():
    report, markup = Report("<script>"), "<script>$\\x$"
    report.table(pd.DataFrame({markup: [markup]}), markup)
    with report.panels("figure", markup) as (axes,):
        axes.plot([0, 1], label=markup)
    assert "<script" not in report.html({"file": markup})


def test_help_loads_no_heavy_library():
    heavy = "{'torch', 'pandas', 'matplotlib', 'scipy'}"
    code = f"import sys, ils_experiments.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out sim.xlsx", "Name it sim.csv"),
        ("--out sim.csv.zst", "Name it sim.csv."),
        ("--set model=1 --out sim.csv", "loss_aversion"),
    ],
)
def test_misleading_names_are_refused(ils, arguments, message):
    assert message in ils("simulate", "ILS/IowaGambling-v0", "pvl", *arguments.split(), fails=True)
