from pathlib import Path
from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options


@click.command("export")
@click.argument(
    "data", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--task", type=options.TASK, help="Only the people who were given this task.")
@options.out_file
def command(**arguments: Any) -> None:
    """Write the trials that `ils serve` has stored in FILE. The server may still be running."""
    click.echo(ils_experiments.export(**arguments).summary)
