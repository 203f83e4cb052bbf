"""Returns and scores, with their intervals. Every agent meets the same episodes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

import ils_agents
from ils_agents.zoo import BEST_FIXED, OPTIMAL
from ils_experiments.evaluation import measures
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.episodes import play_any
from ils_gym import InputError, Task
from ils_gym.checks import check_whole

MAX_EPISODES = 200_000
MAX_PLAYED_TRIALS = 100_000_000
MAX_SEEDS = 100
MEASURED_TRIALS = 500_000  # behaviour is measured on the first episodes, up to this many trials
REFERENCES = ("random", BEST_FIXED, OPTIMAL)  # the agents that make a `Scale`


class Outcome(NamedTuple):
    returns: np.ndarray  # by episode
    means: dict[str, float]  # of each behaviour measure, over episodes
    by_block: np.ndarray  # the first measure: a row per block of mean, 10th and 90th percentile

    @classmethod
    def of(cls, task: Task, steps: Iterable[Mapping[str, np.ndarray]]) -> Self:
        returns: Any = 0.0
        measured, kept = max(1, MEASURED_TRIALS // task.horizon), []
        for step in steps:
            returns = returns + step["reward"]
            kept.append({name: values[:measured].copy() for name, values in step.items()})
        tally = measures.of_play(task, kept)
        first = pd.DataFrame(tally.by_block[..., 0])
        by_block = np.column_stack([first.mean(), first.quantile([0.1, 0.9]).T])
        means = pd.DataFrame(tally.by_person).mean()
        return cls(returns, dict(zip(tally.names, means, strict=True)), by_block)


@dataclass(frozen=True)
class Exam:
    """The episodes on which agents are scored."""

    case: Case
    episodes: int
    seed: int

    @classmethod
    def of(cls, case: Case, episodes: int | None, seed: int, trials: int = 300_000) -> Self:
        """Without `episodes`, there are enough for about this many `trials`."""
        horizon = case.task.horizon
        if episodes is None:
            episodes = int(np.clip(round(trials / horizon, -2), 100, trials // 30))
        check_whole("episodes", episodes, 2, MAX_EPISODES)
        check_whole("seed", seed, 0, 2**64 - 1 - MAX_SEEDS)
        if episodes * horizon > MAX_PLAYED_TRIALS:
            raise InputError(
                f"{episodes * horizon:,} trials of {case.label} are over the limit of "
                f"{MAX_PLAYED_TRIALS:,}. Lower --episodes."
            )
        return cls(case, episodes, seed)

    def env(self) -> Any:
        return self.case.env(self.episodes)

    def take(self, agent: ils_agents.Agent) -> Outcome:
        task = self.case.task
        return Outcome.of(task, play_any(task, self.episodes, agent, self.seed))

    def returns(self, agent: ils_agents.Agent) -> np.ndarray:
        steps = play_any(self.case.task, self.episodes, agent, self.seed)
        return np.asarray(sum(step["reward"] for step in steps))

    def scale(self) -> "Scale":
        agents: list[Any] = [ils_agents.make(name, self.env()) for name in REFERENCES]
        random, best_fixed, optimal = map(self.returns, agents)
        return Scale(random, best_fixed, optimal, agents[-1].solution.label)


class Scale(NamedTuple):
    """The returns, by episode, that are 0 and 1 on a score and on an optimum share."""

    random: np.ndarray
    best_fixed: np.ndarray
    optimal: np.ndarray
    optimum: str = ""  # what that policy is

    def summarise(self, returns: Sequence[np.ndarray]) -> dict[str, float]:
        """One agent's figures, from each training seed's returns."""
        runs = np.array(returns)
        mean, half = runs.mean(), margin(runs)
        figures = {"mean_return": mean, "ci_low": mean - half, "ci_high": mean + half}
        for name, top in (("score", self.best_fixed), ("optimum_share", self.optimal)):
            share, half = self._share(runs, top)
            figures |= {name: share, f"{name}_low": share - half, f"{name}_high": share + half}
        return figures

    def _share(self, runs: np.ndarray, top: np.ndarray) -> tuple[float, float]:
        """How much of the way from random choice to `top` they go, and half of its interval."""
        gaps = top - self.random
        gap = gaps.mean()
        if gap <= margin(gaps[None]) + 1e-9 * abs(self.random.mean()):
            gap = np.nan  # that policy does not clearly beat chance, so there is no scale
        share = (runs - self.random).mean() / gap
        # The delta method for a ratio, on paired episodes, so that shared luck cancels.
        return share, margin(runs - self.random - share * gaps) / gap


def margin(values: np.ndarray) -> float:
    """Half of a 95% interval for the mean of (seeds, episodes).

    All seeds play the same episodes, so their spread leaves out the episodes' luck. Both count.
    """
    from scipy.special import stdtrit  # Student's t quantile; slow to import

    margins = [
        stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
        for means in (values.mean(axis=0), values.mean(axis=1))
        if len(means) > 1
    ]
    return float(np.linalg.norm(margins))
