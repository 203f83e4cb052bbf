from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options


@click.command("data")
@click.argument("name")
@options.out_file
def command(name: str, **arguments: Any) -> None:
    """Fetch a public data set, and write it as a trial table.

    \b
    iowa617      617 people on the Iowa Gambling Task
    restless965  965 people on a restless four-armed bandit
    bandit101    101 people in three clinical groups, on a two-armed bandit

    Set ILS_DATA to take the files from a folder or a mirror.
    """
    click.echo(ils_experiments.open_data(name, **arguments).summary)
