"""Where agents settle on the published schedules."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import ils_agents
from ils_agents import zoo
from ils_agents.env_facts import EnvFacts
from ils_agents.zoo import AgentLike
from ils_experiments.data.published import MATCHING_SHARE_OF_A, MATCHING_TASK
from ils_experiments.evaluation import episodes
from ils_gym import make_task

PLAYERS = 200
SHARES = np.linspace(0, 1, 201)


def _env(schedule: str) -> Any:
    return episodes.make_copies(MATCHING_TASK, PLAYERS, {"schedule": schedule})


def suitable(agents: Sequence[AgentLike]) -> list[AgentLike]:
    """These agents, refused unless they suit the task; or else every model that does."""
    every = ils_agents.model_names(ils_agents.Context.of(make_task(MATCHING_TASK)))
    found = [zoo.resolve(agent) for agent in dict.fromkeys(agents or every)]
    for env in map(_env, MATCHING_SHARE_OF_A):
        for agent in found:
            zoo.check_suits(agent, EnvFacts.of(env))
    return list(found)


def steady_rewards(task: Any) -> np.ndarray:
    """The mean reward of someone who keeps to each share of A in SHARES."""
    reward_a, reward_b = task.rewards_at(SHARES)
    rewards: np.ndarray = SHARES * reward_a + (1 - SHARES) * reward_b
    return rewards


def settle(schedule: str, agent: AgentLike, seed: int) -> dict[str, Any]:
    """An agent has settled at its share of A over the last fifth of the trials."""
    env = _env(schedule)
    training = {"seed": seed} if agent in zoo.BASELINES else {}
    steps = episodes.play(env, ils_agents.make(agent, env, **training), seed)
    chose_a = np.array([step["action"] == 0 for step in steps])
    settled = chose_a[-(len(chose_a) // 5) :].mean(axis=0)
    low, high, _ = MATCHING_SHARE_OF_A[schedule]
    return {
        "schedule": schedule,
        "agent": zoo.name_of(agent),
        "overall_share": chose_a.mean(),
        "settled_share": settled.mean(),
        "settled_p10": np.quantile(settled, 0.1),
        "settled_p90": np.quantile(settled, 0.9),
        "optimum": SHARES[steady_rewards(env.unwrapped.task).argmax()],
        "published_low": low,
        "published_high": high,
    }
