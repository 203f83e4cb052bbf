"""The `ils` command. Each module in `commands` defines one `command`, and imports lazily."""

import importlib
import logging
import pkgutil
import signal
import sys
import warnings
from concurrent.futures import BrokenExecutor

import click

from ils_agents import Model
from ils_experiments.cli import commands
from ils_gym import InputError, Task
from ils_gym.user_code import culprit, describe


class _PlainErrors(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits quietly on this
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Try fewer people or jobs.") from error
        except BrokenExecutor as error:
            raise click.ClickException(
                "A worker was killed, perhaps for lack of memory. Run the same command with fewer "
                "--jobs: finished parts are kept."
            ) from error
        except Exception as error:
            if not culprit(error, (Model, Task)):
                raise
            cause = describe(error, (Model, Task))
            raise click.ClickException(f"Your code failed. {cause}") from error


@click.group(
    cls=_PlainErrors,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="ils-gym")
def main() -> None:
    """Simulate, calibrate, fit and compare models of how people learn from feedback."""
    # The Python functions log what they understood and where they wrote. Here that is output.
    logger = logging.getLogger("ils_experiments")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    # Being killed outright would leave workers and scratch files behind, as Ctrl-C does not.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # After Ctrl-C or a full disk, joblib would advise on its own API.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")


for module in pkgutil.iter_modules(commands.__path__):
    main.add_command(importlib.import_module(f"{commands.__name__}.{module.name}").command)
