"""`mimic`: its speed, and how near its free play is to people's."""

import gymnasium as gym
import numpy as np
import pandas as pd
from measure import Row, side_by_side
from real_people import IOWA, RESTLESS, load, missing

import ils_agents
from ils_agents.cohort import play
from ils_experiments.data.played import as_played
from ils_experiments.data.reading import read_dataset
from ils_experiments.evaluation import measures

PLAYERS, COPIES = 4096, 4
TABLE_COLUMN = {IOWA: "payoffs", RESTLESS: "payoff_structure"}


def speed(task_id):
    env = gym.make_vec(task_id, PLAYERS)
    agent, trials = ils_agents.make("mimic", env), env.unwrapped.task.horizon

    def episode():
        observation, _ = env.reset(seed=0)
        agent.reset(seed=0)
        for _ in range(trials):
            action = agent.act(observation)
            observation, *outcome = env.step(action)
            agent.update(action, *outcome)

    rate = PLAYERS * trials / side_by_side(episode, repeats=2)[0]
    return Row(f"{PLAYERS:,} players, {task_id}", f"{rate:,.0f} a second", "100,000", rate >= 1e5)


def likeness(model, table):
    """By measure: the gap between the means in people's SDs, and the ratio of the SDs."""
    dataset = read_dataset(table)
    tasks = as_played(dataset).tasks
    tally = measures.of_dataset(dataset, tasks=tasks)
    people, players = tally.by_person[[task is not None for task in tasks]], []
    for seed, task in enumerate({id(task): task for task in tasks if task}.values()):
        count = COPIES * sum(own is task for own in tasks)
        steps = play(task, model(ils_agents.Context.of(task), (count,)), seed)
        players.append(measures.of_play(task, steps).by_person)
    people, players = (pd.DataFrame(x, columns=tally.names) for x in (people, np.vstack(players)))
    gap, ratio = (players.mean() - people.mean()) / people.std(), players.std() / people.std()
    return pd.DataFrame({"gap": gap, "ratio": ratio})


def run():
    yield from map(speed, ("ILS/IowaGambling-v0", "ILS/RestlessBandit-v0"))
    yield from free_play()


def free_play():
    if reason := missing():
        yield Row("free play", reason)
        return
    for name in (IOWA, RESTLESS):
        found = likeness(ils_agents.model_class("mimic"), load(name).table)
        for measure, gap, ratio in found.itertuples():
            met = abs(gap) <= 0.2 and abs(ratio - 1) <= 0.25
            result = f"gap {gap:+.2f} SD, spread ×{ratio:.2f}"
            yield Row(f"{name}, {measure}", result, "±0.2, ×0.75 to 1.25", met)
