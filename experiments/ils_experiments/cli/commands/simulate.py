from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options


@click.command("simulate")
@click.argument("task", type=options.TASK)
@click.argument("agent")
@click.option("-n", "n", type=int, default=100, help="Simulated participants.")
@options.pairs("--set", "parameters", "K=V", "Set a parameter of the agent.")
@click.option(
    "--population", is_flag=True, help="Draw each one's parameters from a fit to real people."
)
@options.task_settings
@options.seed
@options.out_file
def command(**arguments: Any) -> None:
    """Let an agent play a task, and write its trials as CSV, or as Parquet for --out *.parquet.

    AGENT is a name such as pvl2, mimic or ppo, a saved agent's folder, or FILE.py:name.
    """
    click.echo(ils_experiments.simulate(**arguments).summary)
