from pathlib import Path
from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options
from ils_experiments.cli.commands.calibrate import search_options


@click.group("replicate")
def command() -> None:
    """Rerun a published study, and see which of its claims hold."""


@command.command()
@search_options
@options.task_settings
@options.seed
@options.jobs
@options.scheduler
@options.out_folder("landslide")
def landslide(**arguments: Any) -> None:
    """Chaturvedi and Dutt (2021), calibrated to their two published means."""
    click.echo(ils_experiments.replicate_landslide(**arguments).summary)


@command.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--runs", type=int, default=4000, help="Simulated runs of each case.")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    help="An agent to play the published schedules.  [default: every suitable model]",
)
@options.task_settings
@options.reading
@options.seed
@options.jobs
@options.scheduler
@options.out_folder("matching")
def matching(**arguments: Any) -> None:
    """The eleven cases of Belogolova and Daitch.

    FILES may hold people's choices, to cross-correlate with each case.
    """
    click.echo(ils_experiments.replicate_matching(**arguments).summary)
