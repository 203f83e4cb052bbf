from typing import Any

import click

import ils_experiments
from ils_experiments.cli import fit_options, options


@click.command("fit", cls=fit_options.ListsModels)
@options.trial_files
@click.option(
    "--task", type=options.TASK, help="The task that people played. Models also fit without one."
)
@fit_options.models
@fit_options.method(None, "  [default: ml; hierarchical with --covariate or beside network]")
@options.group
@click.option(
    "--covariate",
    "covariates",
    multiple=True,
    metavar="COLUMN",
    help="A per-person column of numbers or categories, whose effects are to be fitted.",
)
@click.option(
    "--holdout/--no-holdout",
    default=None,
    help="Also fit the first 80% of trials and score the rest.  [default: with several models]",
)
@click.option("--regressors", is_flag=True, help="Write each trial's probabilities and values.")
@options.reading
@options.cues
@options.task_settings
@fit_options.running
@options.out_folder("fit")
def command(**arguments: Any) -> None:
    """Fit models to each person's choices, and compare them."""
    click.echo(ils_experiments.fit(**arguments).summary)
