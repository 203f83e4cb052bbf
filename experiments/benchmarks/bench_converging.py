"""`ils fit --method hierarchical` on two cores: how long `orl` takes to converge."""

import tempfile
from pathlib import Path

import pandas as pd
from measure import Row, run_ils
from real_people import IOWA, load, missing


def run():
    if reason := missing():
        yield Row("converging", reason)
        return
    table = load(IOWA).table
    for trials, within in ((table[table["study"] == "Maia"], 60), (table, 600)):
        with tempfile.TemporaryDirectory() as folder:
            file, out = Path(folder, "trials.csv"), Path(folder, "out")
            trials.to_csv(file, index=False)
            options = "--model", "orl", "--method", "hierarchical", "--jobs", 2, "--out", out
            seconds, megabytes = run_ils("fit", file, *options)
            converged = pd.read_csv(out / "groups.csv")["converged"].all()
        yield Row(
            f"orl, {trials['participant'].nunique()} people, command with report",
            f"{seconds:.0f} s, {megabytes:,.0f} MB{'' if converged else ', not converged'}",
            f"{within} s, 2 GB",
            converged and seconds < within and megabytes < 2000,
        )
