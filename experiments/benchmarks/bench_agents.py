"""Decisions of every model in a closed loop with its task, beside CartPole, `pvl` and PyIBL."""

import subprocess

import gymnasium as gym
from bench_envs import stepper
from measure import Row, peer_python, ratio_row, side_by_side

import ils_agents
from ils_experiments.evaluation import episodes
from ils_gym import make_task

LANDSLIDE, MATCHING, IOWA = "ILS/LandslideHigh-v0", "ILS/Matching-v0", "ILS/IowaGambling-v0"

# PyIBL samples activation noise and takes the best value, where `ibl` blends and uses softmax.
# Its outcomes are looked up in a list made beforehand, so that it pays for no env.
PYIBL = """
import json, sys, time
import pyibl
cards = json.load(sys.stdin)
agent = pyibl.Agent(noise=0.25, decay=0.5)
best = float("inf")
for _ in range(5):
    start = time.perf_counter()
    for person in range(20):
        agent.reset()
        agent.populate(range(4), 0)
        decks = [iter(deck) for deck in cards]
        for trial in range(100):
            agent.respond(next(decks[agent.choose(range(4))]))
    best = min(best, time.perf_counter() - start)
print(2000 / best)
"""


def player(task, model, copies):
    """A function that plays whole episodes, and how many decisions those are."""
    env = gym.make_vec(task, copies) if copies else gym.make(task)
    agent, trials = ils_agents.make(model, env), env.unwrapped.task.horizon

    def vector():
        for _ in episodes.play(env, agent, seed=0):
            pass

    def single():
        for _ in range(10):
            observation, _ = env.reset()
            for _ in range(trials):
                action = agent.act(observation)
                observation, *outcome = env.step(action)
                agent.update(action, *outcome)

    return vector if copies else single, trials * (copies or 10)


def rates(*work, repeats=7):
    seconds = side_by_side(*(function for function, _ in work), repeats=repeats)
    return [count / time for (_, count), time in zip(work, seconds, strict=True)]


def run():
    for task in (LANDSLIDE, MATCHING, IOWA):
        for copies in (4096, 64, None):
            ours, peer = rates(player(task, "pvl2", copies), stepper("CartPole-v1", copies, {}))
            yield ratio_row(
                f"pvl2 on {task[4:-3]}, {f'{copies:,} copies' if copies else 'single'}",
                f"{ours / 1e6:.3g} M decisions/s, CartPole with no agent {peer / 1e6:.3g} M",
                ours / peer,
                at_least=None if copies == 64 else 1 / 3,
            )

    for model in ils_agents.model_names():
        costs = {}
        for task in (LANDSLIDE, MATCHING, IOWA):
            if model in ils_agents.model_names(ils_agents.Context.of(make_task(task))):
                for copies in (4096, None):
                    ours, pvl = rates(*(player(task, m, copies) for m in (model, "pvl")), repeats=3)
                    costs[task, copies] = pvl / ours
        listed = ", ".join(
            f"{task[4:-3]} {cost:.1f}× and {costs[task, None]:.1f}×"
            for (task, copies), cost in costs.items()
            if copies
        )
        target = ("at most 3×", max(costs.values()) <= 3) if model != "ibl" else ()
        yield Row(
            f"{model}: time per decision over pvl's, 4,096 copies and single", listed, *target
        )

    yield from beside_pyibl()


def beside_pyibl():
    if not (python := peer_python()):
        yield Row("ibl beside PyIBL", "skipped: set PEER_PYTHON")
        return
    cards = []
    for deck in range(4):
        (env := gym.make(IOWA)).reset(seed=0)
        cards.append([env.step(deck)[1] for _ in range(100)])
    peer = float(subprocess.check_output([python, "-c", PYIBL], input=str(cards), text=True))
    for copies in (4096, 512, None):
        (ours,) = rates(player(IOWA, "ibl", copies))
        yield ratio_row(
            f"ibl on IowaGambling, {f'{copies:,} copies' if copies else 'single'}",
            f"{ours:,.0f} decisions/s, PyIBL {peer:,.0f}",
            ours / peer,
            at_least=100 if copies == 4096 else None,
        )
