"""`night talk`."""

import click

from ops.cli._output import attended, warn
from ops.morning.talk import talk
from ops.recovery.current import reading
from pm.errors import CannotDo
from pm.workspace import Workspace


@click.command("talk")
@click.argument("job")
@click.option("--account", default="", metavar="ID", help="Who pays, among those that may.")
def command(job: str, account: str) -> None:
    """Ask a job's agent about its work, in Claude Code.

    The conversation is a fork of the job's own, and it can only read.
    """
    current = reading(Workspace.find()).require_readable()
    if not attended():
        raise CannotDo("`night talk` needs a terminal.", "`night morning` prints what each job said.")
    raise SystemExit(talk(current, job, account, warn))
