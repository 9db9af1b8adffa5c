"""The command line. Each command is the `command` of the module here that has its name."""

import atexit
import gc
import logging
import sys
from importlib import import_module
from io import StringIO, TextIOWrapper
from typing import Any

import click

from panelbench.terminal import print_notice
from panelbench_core.errors import Interrupted, PanelbenchError, SetupError
from panelbench_core.gc_tuning import raise_gc_threshold


class _LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from pkgutil import iter_modules

        return sorted(module.name for module in iter_modules(__path__) if not module.ispkg)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except KeyboardInterrupt:  # click would exit with 1.
            ctx.exit(Interrupted.exit_status)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PanelbenchError as error:
            print_notice(f"Error: {error}")
            ctx.exit(error.exit_status)
        except BrokenPipeError:
            raise  # click exits silently on these.
        except OSError as error:
            print_notice(f"Error: {error}")
            sys.stdout = StringIO()  # If stdout failed, flushing it at exit would fail again.
            ctx.exit(SetupError.exit_status)
        except KeyboardInterrupt:
            resume_advice = " Rerun the command to resume." if ctx.invoked_subcommand == "run" else ""
            print_notice(f"Interrupted.{resume_advice}")
            ctx.exit(Interrupted.exit_status)


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="panelbench")
@click.option("-v", "--verbose", count=True, help="Log failures and retries. Twice, also plugins' tracebacks.")
def main(verbose: int) -> None:
    """Evaluate LLMs and other policies on frozen panels of interactive games."""
    click.get_current_context().with_resource(raise_gc_threshold())
    atexit.register(gc.freeze)  # Skips the garbage collection at exit.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("panelbench")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(max(logging.DEBUG, logging.WARNING - 10 * verbose))
    logger.propagate = False
