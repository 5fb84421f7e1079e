"""The `night` command.

Each public module here exposes its subcommand as `command`, or several as `<name>_command`. A module is
imported only when its command runs, so that an idle poll does not pay for the rest of the product.
"""

import gc
import importlib
import os
import sqlite3
import sys
from pathlib import Path

import click

from ops.cli._summaries import BY_TIME_OF_DAY
from pm.errors import NightError
from pm.text import printable

_KEPT_IN = dict.fromkeys(
    ("merge", "accept", "drop", "revise", "reword", "retry", "open", "resume"), "morning"
)
_KEPT_IN |= {"log": "status", "stop": "status", "planner": "tonight"}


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
        public = (file.stem for file in Path(__file__).parent.glob("[!_]*.py"))
        return sorted([*_KEPT_IN, *public])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{__name__}.{_KEPT_IN.get(cmd_name, cmd_name)}")
        return _with_home(getattr(module, f"{cmd_name}_command", None) or module.command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, summaries in BY_TIME_OF_DAY.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(8), summary) for name, summary in summaries.items()])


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
        gc.freeze()  # nor does collecting on the way out, which takes a tenth of a second with the price list


def _fail(cause: str, fix: str, exit_code: int) -> None:
    click.echo(printable(f"night: {cause}\n{fix}".rstrip()), err=True)
    sys.exit(exit_code)
