"""Who plays which case, and with what parameters."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ils_agents
from ils_agents import zoo
from ils_agents.baselines.record import Record
from ils_agents.baselines.settings import planned_steps, settings_for
from ils_experiments import calibrated
from ils_experiments.evaluation.cases import Case
from ils_gym import InputError
from ils_gym.checks import unknown

logger = logging.getLogger(__name__)

DEFAULT_AGENTS = (*zoo.MODELS, "ppo", zoo.BEST_FIXED)
SEED_FOLDERS = "seed-[0-9]*"  # where `ils train` puts every seed after the first


@dataclass(frozen=True)
class Entry:
    """One agent on one case."""

    case: Case
    name: str
    agent: zoo.AgentLike
    keywords: dict[str, Any]  # for `ils_agents.make`
    shown: dict[str, Any]  # every parameter that is in use, for the report
    origin: str  # where those came from
    saved: tuple[Path, ...] = ()  # a trained policy's folder for each seed
    trained_episodes: int = 0

    @property
    def is_trained_here(self) -> bool:
        return self.agent in zoo.BASELINES


class _UnsuitedError(InputError):
    """This agent cannot play this case, though it may play another."""


def lineup(
    cases: Sequence[Case],
    agents: Sequence[zoo.AgentLike],
    parameters: Mapping[str, Mapping[str, Any]],
) -> list[Entry]:
    """Every agent on every case that it suits. One that was asked for must suit at least one."""
    named = _by_name(agents)
    for name, values in parameters.items():
        if name not in named:
            raise unknown("agent to set parameters of", name, named)
        if not isinstance(values, Mapping):
            raise InputError(f"The parameters of {name} must be a dict, not {values!r}.")
    entries, refusals = [], []
    # The best fixed policy goes last, so that its search delays no refusal.
    for name, agent in sorted(named.items(), key=lambda item: item[0] == zoo.BEST_FIXED):
        for case in cases:
            try:
                entries.append(_entry(case, name, agent, dict(parameters.get(name, {}))))
            except _UnsuitedError as error:
                if "default" not in agents or name not in DEFAULT_AGENTS:
                    refusals.append((name, case, error))
    for name, _, refusal in refusals:
        if all(entry.name != name for entry in entries):
            raise InputError(str(refusal))
    for name, case, _ in refusals:
        logger.info("%s does not suit %s, and is left out there.", name, case.label)
    return entries


def _by_name(agents: Sequence[zoo.AgentLike]) -> dict[str, zoo.AgentLike]:
    named: dict[str, zoo.AgentLike] = {}
    for given in agents:
        for agent in map(zoo.resolve, DEFAULT_AGENTS if given == "default" else [given]):
            name = agent.name if isinstance(agent, type) else str(agent)
            if isinstance(agent, Path) and name in zoo.names():
                name = f"./{name}"
            if named.setdefault(name, agent) != agent:
                raise InputError(f"Two agents are called {name}. Rename one of them.")
    return named


def _entry(case: Case, name: str, agent: zoo.AgentLike, given: dict[str, Any]) -> Entry:
    try:
        zoo.check_suits(agent, case.facts)
    except InputError as error:
        raise _UnsuitedError(error) from None
    changed = f", with {', '.join(given)} as you set" if given else ""
    if agent in zoo.BASELINES:
        settings = settings_for(name, case.task, given)
        episodes = max(1, round(planned_steps(settings) / case.task.horizon))
        return Entry(case, name, agent, given, settings, f"tuned defaults{changed}", (), episodes)

    is_built_in = zoo.MODELS.get(name) is agent
    found = calibrated.parameters_for(case.id, name) if is_built_in else {}
    keywords = found | given
    made: Any = ils_agents.make(agent, case.env(), **keywords)  # refuses bad values and weights
    if isinstance(agent, Path):
        saved = (agent, *sorted(agent.glob(SEED_FOLDERS)))
        origin = f"trained on {made.record.task}"
        episodes = max(1, min(Record.read(folder).episodes for folder in saved))
        return Entry(case, name, agent, {}, made.record.settings, origin, saved, episodes)
    if not isinstance(agent, type):
        return Entry(case, name, agent, {}, made.choices(), "found by simulation")
    defaults = {key: parameter.default for key, parameter in agent.parameters.items()}
    origin = calibrated.origin_of(case.id, name) if found else "the model's defaults"
    return Entry(case, name, agent, keywords, defaults | keywords, origin + changed)
