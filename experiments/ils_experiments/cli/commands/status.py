from pathlib import Path

import click

import ils_experiments
from ils_experiments.cli import options


@click.command("status")
@click.argument(
    "data", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--texts", is_flag=True, help="Also print each text that people were shown.")
def command(data: Path, texts: bool) -> None:
    """Show how many people have started and finished in each arm of the study in FILE."""
    result = ils_experiments.status(data)
    click.echo(result.summary)
    options.show(result)
    if texts:
        for kind, version, people, text in result.tables["texts"].itertuples(index=False):
            click.echo(f"\n--- {kind}, version {version}, people: {people:,}\n{text.strip()}")
