"""Who plays which case, and with what parameters."""

import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ils_agents import zoo
from ils_agents.baselines.record import SEED_FOLDERS, Record
from ils_agents.baselines.settings import planned_steps, settings_for
from ils_agents.catalogue import MIMIC, MODELS
from ils_agents.env_facts import EnvFacts
from ils_agents.human_data import why_no_data
from ils_agents.model import Context
from ils_experiments import calibrated
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.scoring import REFERENCES
from ils_experiments.evaluation.wording import origin_of_people
from ils_gym import InputError, user_code
from ils_gym.checks import unknown

logger = logging.getLogger(__name__)

DEFAULT_AGENTS = (*MODELS, MIMIC, "ppo", zoo.BEST_FIXED, zoo.OPTIMAL)
MODEL, TRAINED, OWN, REFERENCE = KINDS = (
    "simulated person",
    "trained beforehand",
    "your own agent",
    "reference policy",
)


@dataclass(frozen=True, eq=False)
class Entry:
    """One agent on one case."""

    case: Case
    name: str
    agent: zoo.AgentLike
    kind: str
    keywords: dict[str, Any] = field(default_factory=dict)  # for `ils_agents.make`
    shown: dict[str, Any] = field(default_factory=dict)  # every parameter in use, for the report
    origin: str = ""  # where those came from
    trained_episodes: int = 0
    saved: tuple[Path, ...] = ()  # a trained policy's folder for each seed
    calibrated: bool = False  # to the published means, and not changed since

    @property
    def is_trained_here(self) -> bool:
        return isinstance(self.agent, str) and self.agent in zoo.BASELINES


def lineup(
    cases: Sequence[Case],
    agents: Any,
    parameters: Mapping[str, Mapping[str, Any]],
    population: dict[str, Any],
) -> list[Entry]:
    """Every agent on every case that it suits. One that was asked for must suit at least one."""
    named, asked = _by_name(agents)
    for name, values in parameters.items():
        if name not in named:
            raise unknown("agent to set parameters of", name, named)
        if not isinstance(values, Mapping):
            raise InputError(f"The parameters of {name} must be a dict, not {values!r}.")
    varied = [case for case in cases if population and not why_no_data(Context.of(case.task))]
    if population and not varied:
        raise InputError(
            f"No population suits these tasks: {why_no_data(Context.of(cases[0].task))}."
        )
    entries = []
    for name, agent in sorted(named.items(), key=lambda item: item[0] in REFERENCES[1:]):
        refusals = {case: refusal for case in cases if (refusal := _refusal(agent, case))}
        if name in asked:
            if len(refusals) == len(cases):
                raise refusals[cases[0]]
            for case in refusals:
                logger.info("%s does not suit %s, and is left out there.", name, case.label)
        elif name in zoo.BASELINES and not zoo.has_torch():
            logger.info("%s is left out, because PyTorch is not installed.", name)
        given = dict(parameters.get(name, {}))
        for case in (case for case in cases if case not in refusals):
            entries.append(_entry(case, name, agent, given, population if case in varied else {}))
    return entries


def _refusal(agent: zoo.AgentLike, case: Case) -> InputError | None:
    try:
        zoo.check_suits(agent, EnvFacts.of(case.env()))
    except InputError as error:
        return error
    return None


def _by_name(agents: Any) -> tuple[dict[str, zoo.AgentLike], set[str]]:
    """The agents, and the names of those that did not just come with the default list."""
    listed = list(_listed(agents))
    reserved = {*REFERENCES, *(name for name, agent, _ in listed if not zoo.is_own(agent))}
    named: dict[str, zoo.AgentLike] = {}
    asked = set()
    for name, agent, is_default in listed:
        if zoo.is_own(agent) and not isinstance(agents, Mapping):  # two lambdas, say, are numbered
            numbered = (f"{name}-{number}" for number in itertools.count(2))
            name = next(
                x for x in itertools.chain([name], numbered) if x not in {*reserved, *named}
            )
        rival = zoo.resolve(name) if name in REFERENCES else named.get(name, agent)
        if rival != agent:
            raise InputError(f"Two agents are called {name}. Rename one of them.")
        named[name] = agent
        if not is_default:
            asked.add(name)
    return named, asked


def _listed(agents: Any) -> Iterator[tuple[str, zoo.AgentLike, bool]]:
    if isinstance(agents, Mapping):
        yield from ((str(name), zoo.resolve(agent), False) for name, agent in agents.items())
        return
    if isinstance(agents, str) or callable(agents) or not hasattr(agents, "__iter__"):
        agents = [agents]
    for given in list(agents) or ["default"]:
        if isinstance(given, str) and given == "default":
            yield from ((name, zoo.resolve(name), True) for name in DEFAULT_AGENTS)
            continue
        agent = zoo.resolve(given)
        name = zoo.name_of(agent)
        if zoo.is_own(agent) and user_code.is_file(given):
            name = user_code.split(given)[1]
        elif isinstance(agent, Path) and name in zoo.names():
            name = f"./{name}"
        yield name, agent, False


def _entry(
    case: Case, name: str, agent: zoo.AgentLike, given: dict[str, Any], population: dict[str, Any]
) -> Entry:
    changed, horizon = f", with {', '.join(given)} as you set" if given else "", case.task.horizon
    if isinstance(agent, str) and agent in zoo.BASELINES:
        settings = settings_for(agent, case.task, given)
        episodes = max(1, round(planned_steps(settings) / horizon))
        return Entry(
            case, name, agent, TRAINED, given, settings, f"tuned defaults{changed}", episodes
        )
    if isinstance(agent, str) and not given:  # it is slow to make, and describes itself once made
        return Entry(case, name, agent, REFERENCE)

    is_built_in = agent in list(MODELS.values())
    found = calibrated.parameters_for(case.id, agent.name) if is_built_in else {}
    varied = population if is_built_in and agent.parameters else {}
    keywords = found | varied | given
    made: Any = zoo.make(agent, case.env(), **keywords)  # refuses bad values and weights
    if isinstance(agent, Path):
        first = agent.absolute()  # workers may have started in another folder
        saved = (first, *sorted(first.glob(SEED_FOLDERS)))
        episodes = max(1, min(Record.read(folder).episodes for folder in saved))
        origin = f"trained on {made.record.task}"
        return Entry(case, name, agent, TRAINED, {}, made.record.settings, origin, episodes, saved)
    if zoo.is_own(agent):
        steps = getattr(
            getattr(agent, "record", None), "timesteps", getattr(agent, "num_timesteps", 0)
        )
        return Entry(case, name, agent, OWN, given, given, "yours", -(-steps // horizon))
    if origin := origin_of_people(made, bool(varied)):
        return Entry(case, name, agent, MODEL, keywords, given, origin + changed)
    shown = {key: parameter.default for key, parameter in agent.parameters.items()} | keywords
    origin = calibrated.origin_of(case.id, agent.name) if found else "the model's defaults"
    kind = REFERENCE if name in REFERENCES else MODEL
    origin = origin + changed if shown else ""
    return Entry(
        case, name, agent, kind, keywords, shown, origin, calibrated=bool(found and not given)
    )
