"""`ils fit` and `ils recover`, on the 617 people of Steingroever et al. (2015), beside cpm."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import SHARED, Row, command_row, peer_python, ratio_row, run_ils, side_by_side

from ils_experiments import fit

IOWA, DATA = "ILS/IowaGambling-v0", SHARED / "data/igt617.csv"


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def command(file, *models):
    return "fit", file, "--task", IOWA, "--model", *models


def beside_cpm(folder, trials):
    if not (python := peer_python()):
        yield Row("pvl beside cpm", "skipped: set PEER_PYTHON")
        return
    start = time.perf_counter()
    script = [python, SHARED / "peers/cpm_fit.py", folder / "cpm.csv"]
    peer_fit = float(subprocess.check_output(script, text=True).split()[-1])
    peer_whole = time.perf_counter() - start
    (ours,) = side_by_side(partial(fit, trials, IOWA, "pvl"), repeats=3)
    whole = min(run_ils(*command(DATA, "pvl"))[0] for _ in range(3))
    yield ratio_row(
        "pvl, 617 people, function", f"{ours:.2f} s, cpm {peer_fit:.1f} s", peer_fit / ours, 5
    )
    result = f"{whole:.2f} s, cpm {peer_whole:.1f} s"
    yield ratio_row("pvl, 617 people, command with report", result, peer_whole / whole, 3)
    gap = fit(trials, IOWA, "pvl")["nll"] - pd.read_csv(folder / "cpm.csv")["nll"]
    result = f"no worse for {(gap <= 0.01).mean():.1%}, better for {(gap < -0.01).mean():.1%}"
    yield Row("pvl, nll beside cpm's, within 0.01", result, "99%", (gap <= 0.01).mean() >= 0.99)


def run():
    yield command_row(
        "recover, two models", "recover", IOWA, "--model", "pvl-delta", "orl", within=60
    )
    if not DATA.exists():
        yield Row("the rest", "skipped: needs ../shared/data")
        return
    trials = pd.read_csv(DATA)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tenfold = pd.concat(
            trials.assign(participant=trials["participant"] + f"-{i}") for i in range(10)
        )
        tenfold.to_csv(folder / "tenfold.csv", index=False)
        lengths = np.random.default_rng(0).integers(5, 151, 617)[
            trials["participant"].factorize()[0]
        ]
        ragged, one = trials[trials["trial"] <= lengths], trials.head(95)

        with one_core():
            yield from beside_cpm(folder, trials)
            for model in ("pvl", "vpp", "orl", "ibl"):
                work = (partial(fit, data, IOWA, model) for data in (trials, one))
                everyone, alone = side_by_side(*work, repeats=1)
                yield Row(f"{model}, function", f"617 people {everyone:.1f} s, one {alone:.2f} s")
            (seconds,) = side_by_side(partial(fit, ragged, IOWA, "pvl"), repeats=1)
            yield Row(f"pvl, function, {len(ragged):,} trials, 5 to 150 each", f"{seconds:.1f} s")
            small, large = side_by_side(
                *(partial(fit, data, IOWA, "pvl") for data in (trials, tenfold)), repeats=1
            )
            result = f"{large:.1f} s, {large / small:.1f} times the 617"
            yield Row("pvl, 6,170 people, function", result, "12 times", large <= 12 * small)

        long_job = command(folder / "tenfold.csv", "orl")
        (alone, _), (both, megabytes) = (run_ils(*long_job, "--jobs", jobs) for jobs in (1, 2))
        result = f"{both:.0f} s and {megabytes:,.0f} MB, one worker {alone:.0f} s"
        yield ratio_row("orl, 6,170 people, command, two workers", result, alone / both, 1.6)
        yield command_row("pvl, 6,170 people, command", *command(folder / "tenfold.csv", "pvl"))
