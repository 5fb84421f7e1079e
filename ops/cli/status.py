"""`night status`."""

from datetime import datetime

import click

from ops.cli._night import date_option, print_night
from ops.cli._output import json_option
from ops.recovery import reading
from pm.workspace import Workspace


@click.command("status")
@date_option
@json_option
def command(date: datetime | None, as_json: bool) -> None:
    """How the latest night went, or is going."""
    print_night(reading(Workspace.find()).night(f"{date:%F}" if date else None), as_json)
