"""The `night` command.

Each public module here is one subcommand and exposes it as `command`. A module is imported only when
its command runs, so that an idle poll does not pay for the rest of the product.
"""

import importlib
import pkgutil
import sqlite3
import sys

import click

from pm.errors import NightError
from pm.text import printable


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="night-orders", prog_name="night")
def night() -> None:
    """Write orders at dusk; merge one checked branch in the morning."""


def main() -> None:
    """Run `night`, telling an expected error (a message) from a bug (a traceback)."""
    try:
        night(prog_name="night")
    except NightError as error:
        _fail(error.cause, error.fix, error.exit_code)
    except (OSError, sqlite3.OperationalError) as error:
        _fail(str(error), "Check that the disk has room and that the workspace is writable.", 1)


def _fail(cause: str, fix: str, exit_code: int) -> None:
    click.echo(printable(f"night: {cause}\n{fix}".rstrip()), err=True)
    sys.exit(exit_code)
