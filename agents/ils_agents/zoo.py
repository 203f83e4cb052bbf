"""Agents by name."""

import os
from dataclasses import fields
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import gymnasium as gym
import numpy as np

from ils_agents import optima, own
from ils_agents.agent import Agent
from ils_agents.baselines import fixed
from ils_agents.baselines.record import Record, describe
from ils_agents.baselines.settings import RANGES, check_algorithm_suits, settings_for
from ils_agents.catalogue import MIMIC, MODELS, is_model, model_class
from ils_agents.cognitive import CognitiveAgent, context_of
from ils_agents.env_facts import EnvFacts, altering_wrappers
from ils_agents.mixed import for_each_task
from ils_agents.model import Context, Model
from ils_agents.models.uniform import Random
from ils_agents.populations import population
from ils_gym import InputError, Task, user_code
from ils_gym.checks import check_flag, check_seed, unknown

if TYPE_CHECKING:
    from ils_agents.baselines.policy import PolicyAgent

# A model, a baseline's name, a trained policy's folder, "FILE.py:name", or a user's own agent: an
# object with the policy API, a Stable-Baselines3 model, or a function of the observation.
AgentLike: TypeAlias = Any

BASELINES = tuple(RANGES)
BEST_FIXED, OPTIMAL = "best-fixed", "optimal"


def names() -> list[str]:
    """Every agent that `make` knows by name."""
    return [*MODELS, MIMIC, BEST_FIXED, OPTIMAL, *BASELINES]


def has_torch() -> bool:
    return all(map(find_spec, ("torch", "stable_baselines3", "sb3_contrib")))


def require_torch(name: object) -> None:
    if not has_torch():
        raise InputError(
            f"{name} needs PyTorch and Stable-Baselines3, which are not installed. Where PyTorch "
            "has a build for your machine: pip install torch stable-baselines3 sb3-contrib. "
            "Only baselines and the training of networks need them."
        )


def is_model_class(agent: object) -> TypeGuard[type[Model]]:
    return isinstance(agent, type) and issubclass(agent, Model)


def is_own(agent: object) -> bool:
    """Whether this is a user's object or function, and no model, name or folder."""
    return own.is_agent(agent) and not is_model_class(agent)


def resolve(agent: AgentLike) -> AgentLike:
    """A model's class, a baseline's name, the folder of a trained policy, or a user's own agent."""
    if isinstance(agent, str) and agent.lower() in (BEST_FIXED, OPTIMAL, *BASELINES):
        return agent.lower()
    if user_code.is_file(agent) and user_code.split(agent)[1]:
        agent = user_code.load(agent, "agent", own.is_agent)
    if is_own(agent):
        return agent
    if is_model(agent):
        return model_class(agent)
    if isinstance(agent, str | os.PathLike) and os.path.isdir(agent):  # noqa: PTH112 (Path's raises on a name that is too long)
        return Path(agent)
    raise unknown("agent", agent, [*names(), "FILE.py:name", "or a saved agent's folder"])


def name_of(agent: AgentLike) -> str:
    """What tables call an agent that `resolve` returned."""
    if isinstance(agent, str | Path):
        return str(agent)
    if isinstance(agent, CognitiveAgent):
        return agent.model.name
    if isinstance(getattr(agent, "record", None), Record):
        return str(agent.record.algorithm)
    return str(getattr(agent, "name", None) or getattr(agent, "__name__", type(agent).__name__))


def check_suits(agent: AgentLike, env: EnvFacts) -> None:
    """Refuses an agent that cannot play the env, before any slow work."""
    found = resolve(agent)
    if isinstance(found, Path):
        require_torch(found)
        Record.read(found).check_plays(env)
    elif isinstance(found, str):
        if found in BASELINES:
            require_torch(found)
        check_algorithm_suits(found, _own_task(found, env))
    elif isinstance(found, CognitiveAgent):
        model_class(found.model, context_of(env))
    elif is_own(found):
        own.check_spaces(found, name_of(found), env)
    elif not _is_random_share(found, env):
        model_class(found, context_of(env))


def make(agent: AgentLike, env: Any, /, **keywords: Any) -> Agent:
    """An agent for a single or a vector env.

    For a cognitive model, the keywords are its parameters, `Context.SETTINGS`, and `population`
    with its `seed`. A baseline is trained on its own copies of the env, and the keywords are
    `seed` and its settings.
    """
    facts, found = EnvFacts.of(env), resolve(agent)
    check_suits(found, facts)
    if isinstance(found, CognitiveAgent):  # it was made for one env's copies
        keywords = _keywords_of(found) | keywords
        found = found.model
    if is_model_class(found) and not _is_random_share(found, facts):
        return _people(found, facts, keywords)
    if isinstance(found, str) and found in BASELINES:
        return _trained(found, env, facts, **keywords)
    if keywords:
        raise InputError(f"{name_of(found)} has nothing to set. Leave out {', '.join(keywords)}.")
    if isinstance(found, Path):
        return load(found)
    if isinstance(found, str):
        if wrappers := altering_wrappers(env):
            raise InputError(
                f"{found} is worked out for the bare task, which {wrappers[0]} may change. "
                "Make it for the env without that wrapper."
            )
        return for_each_task(facts, _described, partial(_reference, found))
    return fixed.random_shares(facts) if found is Random else own.adapted(found, facts)


def load(folder: str | os.PathLike[str], env: Any = None) -> "PolicyAgent":
    """A policy saved by `ils train`. Given an env, refuses a policy with other spaces."""
    record = Record.read(Path(folder))
    if env is not None:
        record.check_plays(EnvFacts.of(env))
    require_torch(folder)
    from ils_agents.baselines.policy import PolicyAgent  # imports torch

    return PolicyAgent.load(Path(folder), record)


def _keywords_of(agent: CognitiveAgent) -> dict[str, Any]:
    """Its parameters, and the settings in which it differs from its env's task."""
    usual = context_of(agent.env)
    settings = {name: getattr(agent.context, name) for name in Context.SETTINGS}
    return {k: v for k, v in settings.items() if v != getattr(usual, k)} | agent.parameters


def _people(model: type[Model], env: EnvFacts, keywords: dict[str, Any]) -> Agent:
    varied = keywords.pop("population", False)
    check_flag("population", varied)
    if varied:
        seed = keywords.pop("seed", 0)
        check_seed(seed)
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[3]))
        if model.parameters:
            keywords = population(model, context_of(env)).draw(rng, env.copies or 1) | keywords

    def some(part: EnvFacts, copies: Any) -> Agent:
        # A parameter may have a value for each copy. Any other shape is refused by the agent.
        each = {k: v for k, v in keywords.items() if np.shape(np.array(v, object)) == (env.copies,)}
        return CognitiveAgent(
            model, part, **keywords | {k: np.array(each[k])[copies] for k in each}
        )

    return for_each_task(
        env, lambda task: (Context.of(task), *task.observation_scales.items()), some
    )


def _reference(name: str, env: EnvFacts, copies: Any) -> Agent:
    task = _own_task(name, env)
    return fixed.best_fixed(env, task) if name == BEST_FIXED else optima.agent(env, task)


def _trained(algorithm: str, env: Any, facts: EnvFacts, /, seed: int = 0, **changes: Any) -> Agent:
    check_seed(seed)
    task, wrappers = _own_task(algorithm, facts), altering_wrappers(env)
    if wrappers and not isinstance(env, gym.Env):
        raise InputError(
            f"{algorithm} trains on its own copies of an env, and cannot copy {wrappers[0]} from "
            "a vector env. Make it for one wrapped single env: it can then play any number."
        )
    if len({each and _described(each) for each in facts.each_task}) > 1:
        raise InputError(
            f"{algorithm} trains on one task, and these copies differ. For a distribution of "
            'tasks, give a keyword a range, such as {"range": [0.1, 0.9]}.'
        )
    settings = settings_for(algorithm, task, changes)
    from ils_agents.baselines.learning import learn  # imports torch

    name = _described(task) + "".join(f", in {wrapper}" for wrapper in wrappers)
    return learn(algorithm, task, settings, int(seed), name, wrapped=env if wrappers else None)


def _described(task: Task) -> str:
    usual = {field.name: repr(field.default) for field in fields(task)}
    changed = {name: x for name, x in task.keywords.items() if repr(x) != usual[name]}
    return describe(type(task).__name__, changed)


def _is_random_share(model: type[Model], env: EnvFacts) -> bool:
    return model is Random and env.task is not None and env.action_space == fixed.SHARE


def _own_task(name: str, env: EnvFacts) -> Task:
    task, spaces = env.task, (env.observation_space, env.action_space)
    if task is None or spaces != (task.observation_space(), task.action_space()):
        raise InputError(
            f"{name} needs an ils-gym task, with no wrapper that changes its spaces. "
            "For other envs, use Stable-Baselines3 itself."
        )
    return task
