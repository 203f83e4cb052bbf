"""Results, the places that they are saved to, and how reports show tables."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ils_experiments import Result
from ils_experiments.output.columns import printable
from ils_experiments.output.destinations import claim_file, claim_folder, claim_unused_folder
from ils_experiments.output.result import Contents
from ils_gym import InputError

MAIN = pd.DataFrame({"summary": ["a", "b"], "value": [1.5, 2.5]})


def example(figure="values", extra=lambda: MAIN):
    def evidence(report, tables):
        report.table(tables.get("extra", MAIN), "A table.")
        with report.panels(figure, "A figure.") as (axes,):
            axes.set(xlabel="row", ylabel="value")
            axes.plot(tables["main"]["value"])
        report.methods("By hand.", [])

    tables = {"main": MAIN, "extra": extra}
    return Result.of(Contents("Example", {}, tables, lambda _: ["It rose."], evidence))


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_a_result_is_its_main_table_and_what_is_derived_from_it_is_plain():
    result = example()
    assert result.summary == "It rose." and result["summary"].tolist() == ["a", "b"]
    for derived in (result.copy(), result[["value"]], pickle.loads(pickle.dumps(result))):
        assert type(derived) is pd.DataFrame and derived["value"].tolist() == [1.5, 2.5]


def test_costly_parts_are_computed_once_when_asked_for():
    calls = []
    result = example(extra=lambda: calls.append(1) or MAIN)
    assert list(result.tables) == ["main", "extra"] and not calls
    assert list(result.figures) == ["values"] and len(result.tables["extra"]) == 2
    assert calls == [1]


def test_a_notebook_gets_the_summary_tables_and_figures():
    shown = example()._repr_html_()
    assert "It rose." in shown and "<table>" in shown and "image/svg+xml" in shown
    assert "<body" not in shown


def test_saving_over_a_run_needs_leave_and_removes_only_its_stale_files(tmp_path):
    (tmp_path / "logo.svg").write_text("mine")
    example("old").save(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        example().save(tmp_path)
    example("new", extra=None).save(tmp_path, overwrite=True)
    assert names(tmp_path) == {"logo.svg", "main.csv", "figure-new.svg", "report.html", "run.json"}


def test_a_wide_table_with_long_text_prints_within_a4(check_report):
    wide = pd.DataFrame({f"protected_exceedance_{n}": [-1234567.8, 0.5] for n in range(20)})
    wide.insert(0, "group", ["x" * 150, "a long name " * 12])
    assert "exceedance 19" in (check_report(example(extra=wide)) / "report.html").read_text()


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0.5, 0.0004, np.nan, -0.0001], ["0.500", "0.000", "", "0.000"]),
        ([1234.56, -7.0, 250.0], ["1,234.6", "−7.0", "250.0"]),
        ([2e-5, 3.5e-4], ["2.0e−05", "3.5e−04"]),
        ([3.0, np.nan], ["3", ""]),
        ([True, None], ["yes", ""]),
    ],
)
def test_a_column_has_one_number_format(values, cells):
    assert printable(pd.DataFrame({"x": values}), 1)[0][0].cells == cells


def elsewhere(claim):
    """Enters a claim in another thread, which stands for another run."""

    def enter():
        with claim as claimed:
            return claimed

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(enter).result()


def test_a_claimed_destination_is_refused_even_with_overwrite(tmp_path):
    with claim_file(tmp_path / "a.csv", False), pytest.raises(InputError, match="Another run"):
        elsewhere(claim_file(tmp_path / "a.csv", True))
    with claim_folder(tmp_path / "b/c", [], False), pytest.raises(InputError, match="Another run"):
        elsewhere(claim_folder(tmp_path / "b/c", [], True))
    assert names(tmp_path) == set()


def test_runs_get_their_own_folders_and_a_killed_run_frees_its_own(tmp_path):
    code = (
        "import pathlib, sys; from ils_experiments.output.destinations import *\n"
        "with claim_unused_folder(pathlib.Path(sys.argv[1])) as folder: print(folder); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-uc", code, tmp_path / "fit"], **pipes) as other:
        assert Path(other.stdout.readline().strip()).name == "fit"
        assert elsewhere(claim_unused_folder(tmp_path / "fit")).name == "fit-2"
        other.kill()
    assert elsewhere(claim_unused_folder(tmp_path / "fit")).name == "fit"
