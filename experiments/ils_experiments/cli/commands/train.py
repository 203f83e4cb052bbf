from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options


@click.command("train")
@click.argument("task", type=options.TASK)
@click.argument("algorithm")
@options.pairs("--set", "settings", "K=V", "Change a setting, such as total_timesteps.")
@options.task_settings
@click.option(
    "--episodes", type=int, help="Episodes to score on.  [default: about 3 million trials]"
)
@click.option("--seeds", type=int, default=1, help="Train this many policies.")
@options.seed
@options.jobs
@options.out_folder("train")
def command(**arguments: Any) -> None:
    """Train a baseline. Its folder then works wherever an agent is named.

    ALGORITHM is ppo, a2c, dqn or recurrent-ppo.
    """
    click.echo(ils_experiments.train(**arguments).summary)
