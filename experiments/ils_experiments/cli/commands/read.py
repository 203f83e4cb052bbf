from pathlib import Path
from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options


@click.command("read")
@options.trial_files
@click.option("--task", type=options.TASK, help="The task played, if it is one of ours or yours.")
@options.reading
@options.cues
@options.task_settings
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV file to write. Without it, the first trials are shown.",
)
@options.overwrite
def command(files: tuple[Path, ...], **arguments: Any) -> None:
    """Read people's trials, say what was understood, and write them in standard columns.

    FILES are CSV, TSV, Excel, JSON, Parquet or SPSS files, or folders of them.
    """
    table = ils_experiments.read(files, **arguments)
    click.echo(table.summary)
    if arguments["out"] is None:
        options.show(table.head(10))
