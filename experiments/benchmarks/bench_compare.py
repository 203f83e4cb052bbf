"""`ils compare`, and the search for each kind of optimum."""

import time

from measure import Row, command_row

import ils_agents
from ils_experiments.evaluation.cases import cases_of

HIGH, IOWA, MATCHING = "ILS/LandslideHigh-v0", "ILS/IowaGambling-v0", "ILS/Matching-v0"
SOLVED = [
    "ILS/LandslideTradeoff-v0",
    (MATCHING, {"schedule": "rising-optimum"}),
    (MATCHING, {"schedule": "montague1996"}),
    (IOWA, {"payoffs": "shuffled"}),
    "ILS/RestlessBandit-v0",
]


def run():
    yield command_row("ils compare", "compare", within=120)
    yield command_row("ils compare, one model", "compare", "--task", HIGH, "--agent", "pvl2")
    for case in cases_of(SOLVED, {}):
        start = time.perf_counter()
        ils_agents.make("optimal", case.env())
        yield Row(f"optimal, {case.title}", f"{time.perf_counter() - start:.1f} s")
