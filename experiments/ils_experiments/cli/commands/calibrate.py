from typing import Any

import click

import ils_experiments
from ils_experiments.cli import options

search_options = options.together(
    click.option(
        "--protocol",
        type=click.Choice(["default", "paper"]),
        default="default",
        help="paper is its genetic algorithm, with as many simulated people as real ones.",
    ),
    click.option(
        "--cohort",
        type=int,
        default=4096,
        help="Simulated people per candidate as the search ends. Winners are re-run on 8 times as "
        "many.",
    ),
)


@click.command("calibrate")
@options.trial_files
@click.option(
    "--model",
    "models",
    multiple=True,
    help="A name or FILE.py:Class.  [default: ev, ev-pu, pvl, pvl2, reactive, random]",
)
@click.option(
    "--calibrate-on",
    multiple=True,
    metavar="CONDITION",
    help="A condition or an arm. Repeatable.  [default: low and high, or else each arm]",
)
@click.option(
    "--generalise-to",
    multiple=True,
    metavar="CONDITION",
    help="Repeatable.  [default: the data's other conditions, or else medium]",
)
@click.option("--joint", is_flag=True, help="One parameter set for all calibration conditions.")
@click.option(
    "--ignore-trend/--match-trend",
    default=None,
    help="Minimise SSD1 alone, or add a term for the correlation r.  [default: --ignore-trend, "
    "except with --protocol paper]",
)
@search_options
@click.option("--task", type=options.TASK, help="The task of people whose condition names none.")
@options.task_settings
@options.pairs("--column", "columns", "ROLE=NAME", "Say which column holds what.", parse=str)
@click.option("--include-unfinished", is_flag=True, help="Keep people who played fewer rounds.")
@options.seed
@options.jobs
@options.scheduler
@options.out_folder("calibration")
def command(**arguments: Any) -> None:
    """Calibrate models to mean investment curves in the landslide task.

    FILES hold people's trials (condition, participant, round, investment, income), or mean curves
    (condition, round, ratio; or a column for each condition).
    """
    click.echo(ils_experiments.calibrate(**arguments).summary)
