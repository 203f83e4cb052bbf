"""Returns and scores, with their intervals. Every agent meets the same episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

import ils_agents
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.episodes import play
from ils_gym import InputError
from ils_gym.checks import check_whole

MAX_EPISODES = 200_000
MAX_PLAYED_TRIALS = 100_000_000
MAX_SEEDS = 100
# What a report draws of an agent's behaviour: whichever of these the task has.
_TRACED = ("investment_ratio", "fraction_a")


class Outcome(NamedTuple):
    returns: np.ndarray  # by episode
    trace: np.ndarray  # a row per trial: mean, 10th and 90th percentile; empty if none is traced
    first_action_share: float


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
        returns, trace, shares = np.zeros(self.episodes), [], []
        for step in play(self.env(), agent, self.seed):
            returns += step["reward"]
            for traced in (step[name] for name in _TRACED if name in step):
                trace.append([traced.mean(), *np.quantile(traced, [0.1, 0.9])])
            shares.append(np.mean(step["action"] == 0))
        return Outcome(returns, np.array(trace), float(np.mean(shares)))

    def scale(self) -> "Scale":
        random, best = (ils_agents.make(name, self.env()) for name in ("random", "best-fixed"))
        return Scale(self.take(random).returns, self.take(best).returns)


class Scale(NamedTuple):
    """The returns, by episode, that score 0 and 1."""

    random: np.ndarray
    best_fixed: np.ndarray

    def summarise(self, returns: Sequence[np.ndarray]) -> dict[str, float]:
        """The mean return and the score of one agent, from each training seed's returns."""
        runs = np.array(returns)
        mean, margin = runs.mean(), _margin(runs)
        gaps = self.best_fixed - self.random
        gap = gaps.mean()
        if gap <= _margin(gaps[None]) + 1e-9 * abs(self.random.mean()):
            gap = np.nan  # no fixed policy clearly beats chance, so there is no scale
        score = (runs - self.random).mean() / gap
        # The delta method for a ratio, on paired episodes, so that shared luck cancels.
        score_margin = _margin(runs - self.random - score * gaps) / gap
        return {
            "mean_return": mean,
            "ci_low": mean - margin,
            "ci_high": mean + margin,
            "score": score,
            "score_low": score - score_margin,
            "score_high": score + score_margin,
        }


def _margin(values: np.ndarray) -> float:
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
