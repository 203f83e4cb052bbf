from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options


@click.command("describe")
@options.trial_files
@click.option("--task", type=options.TASK, help="The task played, for its own measures.")
@options.group
@click.option(
    "--block-size",
    type=int,
    metavar="TRIALS",
    help="Trials in a block.  [default: a fifth or a sixth of a game]",
)
@options.reading
@options.task_settings
@options.out_folder("describe")
def command(**arguments: Any) -> None:
    """Describe what people did, by person, block and group, with no model."""
    click.echo(ils_experiments.describe(**arguments).summary)
