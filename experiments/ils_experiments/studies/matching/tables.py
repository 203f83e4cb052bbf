"""The study's parts, each worked out when it is first needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ils_agents.zoo import AgentLike
from ils_experiments.data.dataset import Dataset
from ils_experiments.data.published import MATCHING_SHARE_OF_A
from ils_experiments.jobs.parallel import Workers
from ils_experiments.studies.matching import cases, correlation, settling, verdicts

FILES = ("cases.csv", "fractions.csv", "claims.csv", "schedules.csv", "correlations.csv")


@dataclass
class Study:
    tasks: list[tuple[Any, np.ndarray]]  # each task with the people who played it, commonest first
    people: Dataset | None
    notes: list[str]
    runs: int
    agents: Sequence[AgentLike]
    seed: int
    pool: Workers

    @property
    def task(self) -> Any:
        return self.tasks[0][0]

    def _play(self, task: Any, runs: int) -> list[cases.Runs]:
        return self.pool.map(cases.play, [(task, c, runs, self.seed) for c in cases.CASES], "Cases")

    @cached_property
    def played(self) -> list[cases.Runs]:
        return self._play(self.task, self.runs)

    @cached_property
    def correlations(self) -> correlation.Correlations:
        assert self.people is not None
        kept = min(self.runs, cases.KEPT_RUNS)
        runs = [
            (rows, self.played if task is self.task else self._play(task, kept))
            for task, rows in self.tasks
        ]
        return correlation.correlate(self.people, runs, self.seed, self.pool)

    def _schedules(self) -> pd.DataFrame:
        parts = [(name, agent, self.seed) for name in MATCHING_SHARE_OF_A for agent in self.agents]
        return pd.DataFrame(self.pool.map(settling.settle, parts, "Schedules"))

    def tables(self) -> dict[str, Any]:
        successes = cases.success_table(self.played, self.runs)
        return {
            "cases": successes,
            "fractions": cases.fraction_table(self.played),
            "claims": lambda: verdicts.judge(
                successes, correlation.summary(self.correlations) if self.people else None
            ),
            "schedules": self._schedules,
            "correlations": (lambda: self.correlations.table) if self.people else None,
        }
