import sys

import click

from ops.cli._night import print_night
from ops.cli._output import json_option
from ops.cli._progress import progress
from ops.night.run import run_night
from ops.recovery.current import reading
from ops.recovery.lock import Busy
from pm.book.schema import Lane
from pm.status import EXIT_CODES
from pm.workspace import Workspace


@click.command("run")
@click.option("--lane", type=click.Choice(["night", "day"]), help="Only `## Tonight`, or only `## Today`.")
@click.option("--polled", is_flag=True, hidden=True)
@json_option
def command(lane: Lane | None, polled: bool, as_json: bool) -> None:
    """Work the orders now. It can be repeated, and does what is left."""
    workspace = Workspace.find()
    try:
        with progress() as show:
            night = run_night(workspace, (lane,) if lane else ("night", "day"), polled=polled, show=show)
    except Busy:
        if as_json:
            print_night(workspace, reading(workspace).night(), as_json)
        raise
    print_night(workspace, night, as_json)
    sys.exit(EXIT_CODES[night.status])
