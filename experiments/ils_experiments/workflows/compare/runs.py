"""Making each agent, and letting it take its exams."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ils_agents import zoo
from ils_agents.baselines.settings import settings_for
from ils_experiments.evaluation import choices
from ils_experiments.evaluation.demonstrations import Replay
from ils_experiments.evaluation.scoring import Exam, Outcome
from ils_experiments.evaluation.wording import settings_text
from ils_experiments.jobs.parallel import Workers
from ils_experiments.workflows.compare.lineup import Entry
from ils_gym import InputError


@dataclass(frozen=True)
class Run:
    """One agent, made once."""

    entry: Entry
    exams: list[Exam]  # its own case's comes first
    replay: Replay | None = None  # people's trials, whose choices it predicts


class Done(NamedTuple):
    entry: Entry
    outcomes: list[Outcome]  # for each exam
    choices: dict[str, float] | None
    solution: str = ""  # how a reference policy plays
    exact: bool = False


def seeded(run: Run, seeds: range) -> list[Run]:
    """A run for each training seed."""
    entry = run.entry
    if entry.is_trained_here:
        entries = [replace(entry, keywords=entry.keywords | {"seed": seed}) for seed in seeds]
    else:
        entries = [replace(entry, agent=folder) for folder in entry.saved] or [entry]
    return [replace(run, entry=each) for each in entries]


def shortened(entry: Entry) -> Iterator[Entry]:
    """A baseline with 1, 4, 16, ... episodes of training, to show the worth of experience."""
    budget = 1
    while entry.is_trained_here and 4 * budget <= entry.trained_episodes:
        keywords = entry.keywords | {"total_timesteps": budget * entry.case.task.horizon}
        # A budget is too small if it cannot fill one rollout of the size that the user set.
        with suppress(InputError):
            settings_for(entry.agent, entry.case.task, keywords)
            yield replace(entry, keywords=keywords, trained_episodes=budget)
        budget *= 4


def examine(runs: Sequence[Run], pool: Workers, label: str) -> list[Done]:
    """Users' own agents stay in this process, since they may hold what cannot be sent."""
    steps = [run.entry.trained_episodes * run.entry.case.task.horizon for run in runs]
    longest_first = np.argsort(np.negative(steps), kind="stable").tolist()
    sent = [i for i in longest_first if not zoo.is_own(runs[i].entry.agent)]
    found = {i: _examine(run) for i, run in enumerate(runs) if zoo.is_own(run.entry.agent)}
    found.update(zip(sent, pool.map(_examine, [(runs[i],) for i in sent], label), strict=True))
    return [Done(run.entry, *found[i]) for i, run in enumerate(runs)]


def _examine(run: Run) -> tuple[Any, ...]:
    entry, case = run.entry, run.entry.case
    agent: Any = zoo.make(entry.agent, run.exams[0].env(), **entry.keywords)
    outcomes, scored = [exam.take(agent) for exam in run.exams], None
    if run.replay:
        # A cognitive agent is made for its number of copies. A trained policy plays any number.
        if not entry.is_trained_here:
            agent = zoo.make(entry.agent, case.env(len(run.replay.lengths)), **entry.keywords)
        scored = choices.score(choices.probabilities(agent, case.task, run.replay), run.replay)
    if entry.agent == zoo.OPTIMAL:
        return outcomes, scored, agent.solution.label, agent.solution.exact
    if entry.agent == zoo.BEST_FIXED:
        return outcomes, scored, f"found by simulation: {settings_text(agent.choices())}"
    return outcomes, scored
