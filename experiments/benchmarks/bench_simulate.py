"""A large `ils simulate`, as a whole command, beside pandas' CSV writer alone."""

import tempfile
import time
from pathlib import Path

from measure import Row, ratio_row, run_ils

import ils_experiments

CASES = {"ILS/LandslideHigh-v0": 100_000, "ILS/IowaGambling-v0": 100_000}


def run():
    for task, people in CASES.items():
        table = ils_experiments.simulate(task, "pvl2", people)
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            table.to_csv(Path(folder, "trials.csv"), index=False)
            theirs = time.perf_counter() - start
        case, command = f"ils simulate, {len(table):,} trials of {task}", ("simulate", task, "pvl2")
        ours, megabytes = run_ils(*command, "-n", people, "--out", "trials.csv")
        result = f"{ours:.1f} s, {megabytes:,.0f} MB; pandas' writer alone {theirs:.1f} s"
        yield ratio_row(case, result, theirs / ours, 4)
        seconds, _ = run_ils(*command, "-n", people, "--out", "trials.parquet")
        yield Row("the same, as Parquet", f"{seconds:.1f} s")
