"""The network's five folds on the 617 Iowa players: score, time and memory."""

import os
import threading
import time

from measure import Row, memory_mb
from real_people import IOWA, JOBS, RESTLESS, load, missing

from ils_experiments.inference.network import fit_network
from ils_experiments.jobs.parallel import workers

TARGETS = {IOWA: 0.93, RESTLESS: 0.67}


def five_folds(name):
    if reason := missing():
        yield Row(name, reason)
        return
    people, peaks, done = load(name), [0.0], threading.Event()

    def watch():
        while not done.wait(0.5):
            peaks.append(memory_mb(os.getpid()))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    with workers(JOBS) as pool:
        nll = fit_network(people.sample, people.context, pool, seed=0).nll
    seconds = time.perf_counter() - start
    done.set()

    met = nll.sum() / people.sample.lengths.sum() <= TARGETS[name]
    yield Row(f"network, {name}: nats a choice", people.score(nll), str(TARGETS[name]), met)
    yield Row("by fold", people.by_fold(nll))
    yield Row("without fold 1, which chose the settings", people.score(nll, people.fold != 1))
    cost = f"five folds on {JOBS} workers", f"{seconds:.0f} s, {max(peaks):,.0f} MB"
    if name == IOWA:
        yield Row(*cost, "900 s, 2 GB", seconds < 900 and max(peaks) < 2000)
    else:
        yield Row(*cost)


def run():
    return five_folds(IOWA)
