from pathlib import Path
from typing import Any

import click

from ils_experiments.cli import options

_TEXT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("serve")
@click.argument("tasks", metavar="[TASK]...", nargs=-1, type=options.TASK)
@click.option(
    "--study", type=_TEXT_FILE, help="A TOML file of arms and questions, in place of tasks."
)
@click.option(
    "--data",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The study's database. It is created, or continued.",
)
@options.task_settings
@click.option("--instructions", type=_TEXT_FILE, help="Your own instructions, as plain text.")
@click.option("--consent", type=_TEXT_FILE, help="Your own consent form, as plain text.")
@click.option("--completion-code", help="One code for everybody.  [default: one for each person]")
@click.option("--seed", type=int, help="Fix conditions and luck.  [default: unpredictable]")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=int, default=8000, help="The port to listen on; 0 is any free one.")
def command(**arguments: Any) -> None:
    """Let people play tasks in a browser, and store their trials.

    Given several tasks or arms, each person gets one, and the groups are kept equal.
    """
    from ils_experiments.collection.serving import serve

    serve(**arguments)
