from pathlib import Path
from typing import Any

import click

import ils_experiments
from ils_experiments.cli import fit_options, options


@click.command("recover", cls=fit_options.ListsModels)
@click.argument("task", type=options.TASK)
@fit_options.models
@fit_options.method("ml")
@click.option("-n", "--people", "n", type=int, default=200, help="Simulated people per model.")
@click.option("--trials", type=int, help="Trials per person.  [default: the task's]")
@click.option(
    "--from",
    "previous",
    type=click.Path(exists=True, path_type=Path),
    help="Draw true values from this fits.csv, or its folder, instead of from the bounds.",
)
@click.option("--population", is_flag=True, help="Draw true values like those of real people.")
@options.task_settings
@fit_options.running
@options.out_folder("recover")
def command(**arguments: Any) -> None:
    """Find out which parameters and models a design can tell apart."""
    click.echo(ils_experiments.recover(**arguments).summary)
