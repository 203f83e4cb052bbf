"""Agents by name."""

import os
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ils_agents.agent import Agent
from ils_agents.baselines import fixed
from ils_agents.baselines.record import Record, describe
from ils_agents.baselines.settings import RANGES, check_algorithm_suits, settings_for
from ils_agents.catalogue import MODELS, ModelLike, model_class
from ils_agents.cognitive import CognitiveAgent, context_of
from ils_agents.env_facts import EnvFacts
from ils_agents.model import Model
from ils_agents.models.uniform import Random
from ils_gym import InputError, Task
from ils_gym.checks import check_seed, unknown

if TYPE_CHECKING:
    from ils_agents.baselines.policy import PolicyAgent

# A model, a baseline's name, or the folder of a trained policy.
AgentLike: TypeAlias = ModelLike | os.PathLike[str]

BASELINES = tuple(RANGES)
BEST_FIXED = "best-fixed"


def names() -> list[str]:
    """Every agent that `make` knows by name."""
    return [*MODELS, BEST_FIXED, *BASELINES]


def resolve(agent: AgentLike) -> type[Model] | str | Path:
    """A model's class, a baseline's name, or the folder of a trained policy."""
    if isinstance(agent, str) and agent.lower() in (BEST_FIXED, *BASELINES):
        return agent.lower()
    if isinstance(agent, type) or (isinstance(agent, str) and agent.lower() in MODELS):
        return model_class(agent)
    if isinstance(agent, str | os.PathLike):
        if os.path.isdir(agent):  # noqa: PTH112 (Path's raises on a name that is too long)
            return Path(agent)
        if ".py" in Path(agent).suffix:
            return model_class(os.fspath(agent))
    raise unknown("agent", agent, [*names(), "FILE.py:Class", "or a trained policy's folder"])


def check_suits(agent: AgentLike, env: EnvFacts) -> None:
    """Refuses an agent that cannot play the env, before any slow work."""
    found = resolve(agent)
    if isinstance(found, Path):
        Record.read(found).check_plays(env)
    elif isinstance(found, str):
        check_algorithm_suits(found, _own_task(found, env))
    elif not _is_random_share(found, env):
        model_class(found, context_of(env))


def make(agent: AgentLike, env: Any, /, **keywords: Any) -> Agent:
    """An agent for a single or a vector env.

    For a cognitive model, the keywords are its parameters and `Context.SETTINGS`. A baseline is
    trained on its own copies of the env's task, and the keywords are `seed` and its settings.
    """
    facts, found = EnvFacts.of(env), resolve(agent)
    check_suits(found, facts)
    if isinstance(found, type) and not _is_random_share(found, facts):
        return CognitiveAgent(found, facts, **keywords)
    if isinstance(found, str) and found != BEST_FIXED:
        return _trained(found, _own_task(found, facts), **keywords)
    if keywords:
        raise InputError(f"{agent} has nothing to set. Leave out {', '.join(keywords)}.")
    if isinstance(found, Path):
        return load(found)
    if found == BEST_FIXED:
        return fixed.best_fixed(facts, _own_task(BEST_FIXED, facts))
    return fixed.random_shares(facts)


def load(folder: str | os.PathLike[str], env: Any = None) -> "PolicyAgent":
    """A policy saved by `ils train`. Given an env, refuses a policy with other spaces."""
    record = Record.read(Path(folder))
    if env is not None:
        record.check_plays(EnvFacts.of(env))
    from ils_agents.baselines.policy import PolicyAgent  # imports torch

    return PolicyAgent.load(Path(folder), record)


def _trained(algorithm: str, task: Task, /, seed: int = 0, **changes: Any) -> Agent:
    check_seed(seed)
    settings = settings_for(algorithm, task, changes)
    from ils_agents.baselines.learning import learn  # imports torch

    usual = {field.name: field.default for field in fields(task)}
    changed = {name: x for name in usual if repr(x := getattr(task, name)) != repr(usual[name])}
    return learn(algorithm, task, settings, int(seed), describe(type(task).__name__, changed))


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
