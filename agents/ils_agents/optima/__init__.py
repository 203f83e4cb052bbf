"""The agent `optimal`: each task's exact optimum where that is feasible, else the best found."""

from collections.abc import Callable
from typing import Any, cast

from ils_agents.agent import Agent
from ils_agents.env_facts import EnvFacts
from ils_agents.optima import bandits, general, iowa, landslide, matching
from ils_agents.optima.solution import Solution
from ils_gym import Task
from ils_gym.bandits import RestlessBandit, ReversalLearning
from ils_gym.iowa import IowaGambling
from ils_gym.landslide import Landslide
from ils_gym.matching import Matching

# By the exact class, since a subclass may change the rules. A solver may decline with None.
SOLVERS: dict[type[Task], Callable[[Any], Solution | None]] = {
    IowaGambling: iowa.solve,
    Landslide: landslide.solve,
    Matching: matching.solve,
    RestlessBandit: bandits.solve_restless,
    ReversalLearning: bandits.solve_reversal,
}


def agent(env: EnvFacts, task: Task) -> Agent:
    """Its attribute `solution` says whether it is exact, how it plays, and what it knows."""
    solver = SOLVERS.get(type(task))
    solution = (solver and solver(task)) or general.solve(task)
    made: Any = solution.agent(env)
    made.solution = solution
    return cast(Agent, made)
