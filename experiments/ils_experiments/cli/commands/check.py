from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options


@click.command("check")
@click.argument("model")
@click.option("--task", type=options.TASK, default="ILS/IowaGambling-v0", help="Where to try it.")
@options.task_settings
@click.option("--cue", "cues", multiple=True, metavar="NAME", help="A cue that the model needs.")
def command(**arguments: Any) -> None:
    """Check that your own model, FILE.py:Class, can play and be fitted."""
    click.echo(ils_experiments.check_model(**arguments).summary)
