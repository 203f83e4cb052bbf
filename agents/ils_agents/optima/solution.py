"""What a solver finds, and the forms that its policy may take."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ils_agents.agent import Agent
from ils_agents.env_facts import EnvFacts
from ils_agents.own import FunctionAgent

# From what players see, by name and in the task's own units, to their actions.
Rule: TypeAlias = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class Solution:
    agent: Callable[[EnvFacts], Agent]
    exact: bool
    method: str
    knows: str  # that a player does not

    @property
    def label(self) -> str:
        kind = "the exact optimum" if self.exact else "the best policy found, not a proven optimum"
        return f"{kind}: {self.method}. Unlike a player, it knows {self.knows}"


class RuleAgent(FunctionAgent):
    """Plays a rule, for all copies at once."""

    def answers(self, observations: np.ndarray) -> np.ndarray:
        assert self.env.task
        scales = self.env.task.observation_scales
        seen = dict(zip(scales, (observations * list(scales.values())).T, strict=True))
        return np.asarray(self.function(seen | {"trial": np.rint(seen["trial"]).astype(int)}))  # type: ignore[arg-type]


def following(rule: Rule) -> Callable[[EnvFacts], Agent]:
    return partial(RuleAgent, function=rule)  # type: ignore[arg-type]


def planned(actions: np.ndarray) -> Callable[[EnvFacts], Agent]:
    """Takes these actions in turn, whatever happens."""
    return following(lambda seen: actions.take(seen["trial"], mode="clip"))


def greedy(values: np.ndarray) -> np.ndarray:
    """Logits that share all the chance among the actions of highest value."""
    return np.where(values == values.max(axis=0), 0.0, -np.inf)
