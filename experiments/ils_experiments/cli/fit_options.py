"""Options that `ils fit` and `ils recover` share."""

from pathlib import Path

import click

from ils_agents.catalogue import is_model
from ils_experiments.cli import options
from ils_experiments.inference.budget import USUAL


class ListsModels(click.Command):
    """Reads `--model a b` and `--model a,b` as `--model a --model b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        for word in args:
            if spelled_out[-2:-1] == ["--model"] and _names_a_model(word):
                spelled_out.append("--model")
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def _names_a_model(word: str) -> bool:
    # A folder of earlier results may well be named after its model.
    is_known = word.lower() in ("all", "network") or is_model(word)
    is_path = bool(set(word) & set("./\\")) or Path(word).exists()
    return not word.startswith("-") and (is_known or ".py" in word or not is_path)


def _range(text: str) -> tuple[float, float]:
    low, high = text.split(":")
    return float(low), float(high)


models = options.together(
    click.option(
        "--model",
        "models",
        multiple=True,
        required=True,
        metavar="NAME...",
        callback=lambda _ctx, _param, names: [name for text in names for name in text.split(",")],
        help="Models from the zoo, your own as FILE.py:Class, all, or (to fit) network.",
    ),
    options.pairs("--fix", "fixed", "NAME=VALUE", "Hold a parameter at a value."),
    options.pairs("--bound", "bounds", "NAME=LOW:HIGH", "Give a parameter other bounds.", _range),
)
running = options.together(options.seed, options.jobs, options.scheduler)


def method(default: str | None, note: str = "") -> options.Decorator:
    return options.together(
        click.option(
            "--method",
            type=click.Choice(["ml", "hierarchical"]),
            default=default,
            help=f"Maximum likelihood per person, or MCMC with a distribution per group.{note}",
        ),
        click.option(
            "--sweeps",
            type=int,
            default=USUAL.sweeps,
            help="The most sweeps of each MCMC chain. It stops sooner once it has converged.",
        ),
    )
