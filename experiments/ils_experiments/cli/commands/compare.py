import re
from pathlib import Path
from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options
from ils_gym import task_id


def _task_and_keywords(text: str) -> tuple[str, dict[str, Any]]:
    name, *parts = re.split(r":(\w+)=", text)
    return task_id(name), dict(zip(parts[::2], map(options.plain_value, parts[1::2]), strict=True))


@click.command("compare")
@click.option(
    "--task",
    "tasks",
    multiple=True,
    type=options.Parsed("task", _task_and_keywords),
    metavar="ID[:K=V]...",
    help="A task, with any keywords of its own, as in ILS/Matching-v0:schedule=rising-optimum.  "
    "[default: the three published landslide conditions, matching and Iowa]",
)
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    help="A name such as pvl2 or dqn, a saved agent's folder, or FILE.py:name. `default` is "
    "every model that suits the task, mimic, ppo, best-fixed and optimal.  [default: default]",
)
@options.pairs("--set", "parameters", "AGENT.K=V", "Set a parameter of one agent.")
@click.option(
    "--population", is_flag=True, help="Draw models' parameters from their fits to real people."
)
@options.task_settings
@click.option(
    "--people",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="People's trials, to measure agents against and to predict.",
)
@options.reading
@click.option("--episodes", type=int, help="Episodes to score on.  [default: about 300,000 trials]")
@click.option("--seeds", type=int, default=1, help="Train each baseline this many times.")
@click.option(
    "--experience/--no-experience",
    default=True,
    help="Also train each baseline on 1, 4, 16, ... episodes.",
)
@options.seed
@options.jobs
@options.out_folder("compare")
def command(parameters: dict[str, Any], people: tuple[Path, ...], **arguments: Any) -> None:
    """Let agents play the same tasks, and set them beside the optimum and beside people."""
    by_agent: dict[str, dict[str, Any]] = {}
    for key, value in parameters.items():
        agent, _, name = key.rpartition(".")
        if not agent:
            raise click.BadParameter(f"name the agent, as in ppo.{key}=...", param_hint="--set")
        by_agent.setdefault(agent, {})[name] = value
    result = ils_experiments.compare(parameters=by_agent, people=people or None, **arguments)
    columns = ["task", "agent", "mean_return", "score", "optimum_share", "human_distance"]
    options.show(result[columns])
    click.echo(f"\n{result.summary}")
