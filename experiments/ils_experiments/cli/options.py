"""Options that several commands share. Each is named after the Python keyword that it fills."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from ils_experiments.output import destinations
from ils_gym import task_id

if TYPE_CHECKING:
    import pandas as pd

Decorator: TypeAlias = Callable[[Callable[..., Any]], Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def plain_value(text: str) -> Any:
    """JSON where the text is JSON, so that 3 is a number and [1, 2] a list; else the text."""
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        try:
            return float(text)  # such as .5
        except ValueError:
            return text


def pairs(
    flag: str, name: str, metavar: str, help: str, parse: Callable[[str], Any] = plain_value
) -> Decorator:
    """A repeatable KEY=VALUE option, collected into a dict."""

    def collect(ctx: click.Context, param: click.Parameter, texts: list[str]) -> dict[str, Any]:
        try:
            return {key.strip(): parse(text) for key, text in (t.split("=", 1) for t in texts)}
        except ValueError:
            raise click.BadParameter(f"write it as {metavar}, not {' '.join(texts)}") from None

    return click.option(flag, name, multiple=True, metavar=metavar, callback=collect, help=help)


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """A value that `parse` checks at once, before the command's slow imports."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self._parse(value)


TASK = Parsed("task", task_id)
seed = click.option("--seed", type=click.IntRange(0), default=0, help="One seed, one result.")
jobs = click.option(
    "--jobs", type=int, default=-1, help="Worker processes; -1 is one for each core."
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
task_settings = pairs("--task-set", "task_settings", "K=V", "Set a keyword of the task.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace existing results.")
out_file = together(
    click.option(
        "--out",
        type=click.Path(dir_okay=False, path_type=Path),
        required=True,
        help="The CSV file to write.",
    ),
    overwrite,
)
trial_files = click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
reading = together(
    pairs("--column", "columns", "ROLE=NAME", "Say which column holds what.", parse=str),
    click.option(
        "--actions",
        metavar="A,B,...",
        callback=lambda _ctx, _param, text: text and [label.strip() for label in text.split(",")],
        help="The file's action labels, in order.",
    ),
    click.option("--include-unfinished", is_flag=True, help="Keep people who did not finish."),
)
cues = click.option(
    "--cue",
    "cues",
    multiple=True,
    metavar="COLUMN",
    help="A column of values that models see before each choice.",
)
group = click.option(
    "--group",
    multiple=True,
    metavar="COLUMN",
    help="Per-person columns that make the groups, or none.  [default: arm, group or condition]",
)


def out_folder(name: str) -> Decorator:
    """--out and --overwrite. With neither, each run gets a new folder under results/."""

    def choose(ctx: click.Context, param: click.Parameter, folder: Path | None) -> Path:
        return folder or ctx.with_resource(destinations.claim_unused_folder(Path("results", name)))

    return together(
        click.option(
            "--out",
            type=click.Path(file_okay=False, path_type=Path),
            callback=choose,
            help=f"The folder for the results.  [default: results/{name}, numbered if taken]",
        ),
        overwrite,
    )


def show(table: "pd.DataFrame") -> None:
    click.echo(table.to_string(index=False, na_rep="", float_format="{:.4g}".format))
