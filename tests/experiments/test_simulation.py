import csv
import errno
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.csv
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
    def write_half(*_):
        raise error

    Path("trials.csv").write_text("precious")
    monkeypatch.setattr(pyarrow.csv, "write_csv", write_half)  # the header is written by then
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


CELLS = st.one_of(st.floats(allow_nan=False), st.integers(-9, 9).map(float))


@given(numbers=st.lists(CELLS, min_size=1, max_size=5), text=st.text('=a,"\r\n é', min_size=1))
def test_a_written_table_comes_back_exactly(tmp_path_factory, numbers, text):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    files.write_table(pd.DataFrame({"x": numbers, text: text, "flag": True, "none": None}), path)
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["x", files.defuse(text), "flag", "none"]
    assert [float(row[0]) for row in rows] == numbers
    assert {tuple(row[1:]) for row in rows} == {(files.defuse(text), "True", "")}


@pytest.mark.parametrize(("name", "read"), [("t.csv", pd.read_csv), ("t.parquet", pd.read_parquet)])
def test_a_file_holds_the_table_with_its_types(tmp_path, monkeypatch, name, read):
    monkeypatch.setattr(files, "_ROWS_AT_ONCE", 7)
    table = simulate(HIGH, "pvl", 3, out=tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), pd.DataFrame(table), rtol=1e-15)


def test_the_summary_and_report_say_that_nobody_played(check_report):
    result = simulate("ILS/IowaGambling-v0", "mimic", 20)
    assert "20 simulated participants" in result.summary and "Steingroever" in result.summary
    check_report(result)


def test_a_population_varies_what_is_not_set(ils):
    keywords = {"population": True, "parameters": {"learning_rate": 0.25}}
    result = simulate("ILS/IowaGambling-v0", "q-learning", 5, **keywords)
    drawn = result.tables["people"].nunique()
    assert (drawn["learning_rate"], drawn["inverse_temperature"]) == (1, 5)
    assert "simulated people, with q-learning parameters drawn" in result.summary
    refusal = ils("simulate", HIGH, "pvl", "--population", "--out", "trials.csv", fails=True)
    assert "no population for this task" in refusal
