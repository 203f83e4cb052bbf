"""Hierarchical `orl`: effective draws a CPU second, beside NUTS in NumPyro and in Stan."""

import re
import subprocess
import time

import numpy as np
from measure import SHARED, Row, peer_python, ratio_row
from real_people import IOWA, load, missing

from ils_experiments import fit
from ils_experiments.inference.convergence import array_stats, summarise

PEERS, SEEDS = {"numpyro": 3, "stan": 30}, range(3)
# The posterior means and SDs of centres and then spreads, on which NumPyro and Stan agree.
MEAN = {
    "Maia": [[-2.71, -2.70, -1.08, 0.45, 1.23], [0.83, 0.80, 0.54, 0.34, 1.06]],
    "Worthy": [[-0.546, -2.380, -2.418, 0.464, -0.588], [1.769, 0.568, 1.199, 0.376, 1.679]],
}
SD = {
    "Maia": [[0.33, 0.20, 0.25, 0.09, 0.45], [0.38, 0.17, 0.20, 0.07, 0.33]],
    "Worthy": [[0.389, 0.152, 0.265, 0.079, 0.325], [0.365, 0.143, 0.226, 0.073, 0.320]],
}
# Three standard errors of a gap between two runs of 400 effective draws, in posterior SDs.
MONTE_CARLO = 3 * (2 / 400) ** 0.5


def ours(trials, seed):
    """The whole of `fit` is counted: reading, warm-up, diagnostics and everyone's evidence."""
    start = time.process_time()
    draws = fit(trials, models="orl", method="hierarchical", seed=seed).draws["orl"].posterior
    seconds = time.process_time() - start
    return np.concatenate([draws["logit_mean"], draws["logit_spread"]], axis=2), seconds


def theirs(python, peer, study):
    script = [python, SHARED / "peers/nuts_fit.py", peer, SHARED / "data/igt617.csv", study]
    last = subprocess.check_output(script, text=True, stderr=subprocess.DEVNULL).splitlines()[-1]
    return [float(rate) for rate in re.findall(r"(?:least|median) ([\d.]+)", last)]


def reference_rows(study, draws):
    for name, found, known in (("means", draws.mean(0), MEAN), ("SDs", draws.std(0), SD)):
        gap = (np.abs(found - known[study]) / SD[study]).max()
        case, target = f"{study}: {name} beside the reference", f"{MONTE_CARLO:.2f}"
        yield Row(case, f"within {gap:.2f} SD", target, gap <= MONTE_CARLO)


def run():
    if reason := missing():
        yield Row("sampling", reason)
        return
    table, _ = load(IOWA).table, array_stats()  # neither side's imports are counted
    for study in MEAN:
        draws, seconds = zip(*(ours(table[table["study"] == study], x) for x in SEEDS), strict=True)
        yield from reference_rows(study, np.concatenate([chain for x in draws for chain in x]))
        rate = sum(summarise(x).ess_bulk for x in draws) / sum(seconds)
        rates = {"least": rate.min(), "median": np.median(rate)}
        result = "least {least:.1f}, median {median:.1f}".format(**rates)
        yield Row(f"{study}: effective draws a CPU second", f"{result}; {np.mean(seconds):.0f} s")
        if not (python := peer_python()):
            yield Row(f"{study} beside NUTS", "skipped: set PEER_PYTHON")
            continue
        for peer, target in PEERS.items():
            for (name, own), other in zip(rates.items(), theirs(python, peer, study), strict=True):
                result = f"{own:.1f}, {peer} {other:.2f}"
                yield ratio_row(f"{study}, {name}", result, own / max(other, 0.005), target)
