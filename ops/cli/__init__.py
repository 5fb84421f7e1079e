"""The `night` command.

Each public module here is one subcommand and exposes it as `command`. A module is imported only when
its command runs, so that an idle poll does not pay for the rest of the product.
"""

import gc
import importlib
import os
import pkgutil
import sqlite3
import sys
from pathlib import Path

import click

from pm.errors import NightError
from pm.text import printable


def _take_home(ctx: click.Context, param: click.Parameter, home: str | None) -> None:
    if home:  # kept in the environment, where the stages find it too
        os.environ["NIGHT_HOME"] = str(Path(home).expanduser().resolve())


_HOME = click.Option(
    ["--home"], metavar="DIR", expose_value=False, callback=_take_home, help="The workspace."
)


def _with_home(command: click.Command) -> click.Command:
    if _HOME not in command.params:
        command.params.append(_HOME)
    for child in getattr(command, "commands", {}).values():
        _with_home(child)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return _with_home(importlib.import_module(f"{__name__}.{cmd_name}").command)


@click.group(cls=_Commands, params=[_HOME], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="night-orders", prog_name="night")
def night() -> None:
    """Write orders at dusk; merge one checked branch in the morning."""


def main() -> None:
    """Run `night`, telling an expected error (a message) from a bug (a traceback)."""
    gc.set_threshold(50_000)  # collecting while importing finds nothing
    try:
        night(prog_name="night")
    except NightError as error:
        _fail(error.cause, error.fix, error.exit_code)
    except (OSError, sqlite3.OperationalError) as error:
        _fail(str(error), "Check that the disk has room and that the workspace is writable.", 1)
    finally:
        gc.freeze()  # nor does collecting on the way out


def _fail(cause: str, fix: str, exit_code: int) -> None:
    click.echo(printable(f"night: {cause}\n{fix}".rstrip()), err=True)
    sys.exit(exit_code)
