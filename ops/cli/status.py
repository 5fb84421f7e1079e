"""`night status`."""

from datetime import datetime

import click

from ops.branches.night_branch import Branches
from ops.cli._night import date_option, print_night
from ops.cli._output import json_option
from ops.recovery import lock
from pm.book.charter import read_charter
from pm.logbook import Logbook
from pm.status import NightRecord, latest_date, read_night
from pm.workspace import Workspace


@click.command("status")
@date_option
@json_option
def command(date: datetime | None, as_json: bool) -> None:
    """How the latest night went, or is going."""
    print_night(latest(Workspace.find(), date), as_json)


def latest(workspace: Workspace, date: datetime | None = None) -> NightRecord:
    logbook = Logbook(workspace)
    lock.if_free(workspace, Branches(logbook, read_charter(workspace)[0]).reconcile)
    running = lock.is_held(workspace)
    return read_night(logbook, f"{date:%F}" if date else latest_date(logbook), running=running)
