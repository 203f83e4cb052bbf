"""A comparison's outcomes, and its tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ils_agents import zoo
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.people import People
from ils_experiments.evaluation.scoring import REFERENCES, Outcome, Scale
from ils_experiments.workflows.compare.lineup import Entry
from ils_experiments.workflows.compare.runs import Done, Run


@dataclass(frozen=True)
class Standing:
    """One agent on one case, over all of its training seeds."""

    entry: Entry
    case: Case  # that it was tested on
    outcomes: list[Outcome]
    done: list[Done]

    @property
    def returns(self) -> np.ndarray:
        return np.array([outcome.returns for outcome in self.outcomes])

    @property
    def means(self) -> dict[str, float]:
        means = pd.DataFrame([outcome.means for outcome in self.outcomes]).mean()
        return {str(name): mean for name, mean in means.items()}


def _standings(runs: Sequence[Run], results: Sequence[Done]) -> list[Standing]:
    by_seed = defaultdict(list)
    for run, done in zip(runs, results, strict=True):
        entry = run.entry
        for exam, outcome in zip(run.exams, done.outcomes, strict=True):
            by_seed[exam.case, entry.case, entry.name, entry.trained_episodes].append(
                (outcome, done)
            )
    return [
        Standing(
            seeds[0][1].entry, key[0], [each for each, _ in seeds], [each for _, each in seeds]
        )
        for key, seeds in by_seed.items()
    ]


@dataclass(frozen=True)
class Comparison:
    by_case: dict[Case, list[Standing]]  # the agents that were asked for
    agents: list[str]  # their names, in order
    moved: list[Standing]  # baselines, on every case that they can play
    scales: dict[Case, Scale]
    optima: dict[Case, Done]
    people: dict[Case, People | None]

    @classmethod
    def of(
        cls,
        entries: Sequence[Entry],
        runs: Sequence[Run],
        results: Sequence[Done],
        people: dict[Case, People | None],
    ) -> Self:
        standings = _standings(runs, results)
        at_home = {(s.case, s.entry.name): s for s in standings if s.case is s.entry.case}
        return cls(
            {case: [at_home[case, e.name] for e in entries if e.case is case] for case in people},
            list(dict.fromkeys(entry.name for entry in entries)),
            [standing for standing in standings if standing.entry.is_trained_here],
            {
                case: Scale(*(at_home[case, name].returns[0] for name in REFERENCES))
                for case in people
            },
            {case: at_home[case, zoo.OPTIMAL].done[0] for case in people},
            people,
        )

    @property
    def standings(self) -> list[Standing]:
        return [standing for own in self.by_case.values() for standing in own]

    def row(self, standing: Standing) -> dict[str, Any]:
        case, entry, people = standing.case, standing.entry, self.people[standing.case]
        figures = self.scales[case].summarise(list(standing.returns))
        shares = {name: figures.pop(name) for name in list(figures) if name.startswith("optimum")}
        distances = [
            people.distance(each.means) if people else np.nan for each in standing.outcomes
        ]
        return {
            **_names(standing),
            **figures,
            "episodes": len(standing.outcomes[0].returns),
            "seeds": len(standing.outcomes) if entry.trained_episodes else 0,
            "trained_episodes": entry.trained_episodes,
            **shares,
            "optimum_exact": self.optima[case].exact,
            "human_distance": np.mean(distances),
        }

    def summary(self) -> pd.DataFrame:
        return pd.DataFrame(map(self.row, self.standings))

    def experience(self, runs: Sequence[Run], results: Sequence[Done]) -> pd.DataFrame:
        order = {(s.case, s.entry.name): place for place, s in enumerate(self.standings)}
        standings = [*_standings(runs, results), *self.standings]
        return pd.DataFrame(
            map(self.row, sorted(standings, key=lambda s: order[s.case, s.entry.name]))
        )

    def transfer(self) -> pd.DataFrame:
        return pd.DataFrame({"trained_on": s.entry.case.label} | self.row(s) for s in self.moved)

    def measures(self) -> pd.DataFrame:
        rows = []
        for standing in self.standings:
            people = self.people[standing.case]
            theirs = people.figures.add_prefix("people_").T.to_dict() if people else {}
            for name, mean in standing.means.items():
                rows.append(
                    _names(standing) | {"measure": name, "mean": mean} | theirs.get(name, {})
                )
        columns = ["task", "agent", "measure", "mean", "people_low", "people_high", "people_sd"]
        return pd.DataFrame(rows, columns=columns)

    def choices(self) -> pd.DataFrame:
        """With several training seeds, the mean over them."""
        rows = [
            _names(standing) | done.choices
            for standing in self.standings
            for done in standing.done
            if done.choices
        ]
        table = pd.DataFrame(rows).groupby(["task", "agent"], sort=False).mean()
        return table.astype({"people": int, "choices": int}).reset_index()


def _names(standing: Standing) -> dict[str, Any]:
    return {"task": standing.case.label, "agent": standing.entry.name}
