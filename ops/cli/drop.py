"""`night drop`."""

import click

from ops.cli._morning import dropped_text, no_check_option
from ops.cli._output import json_option, show, warn
from ops.morning import acting
from ops.morning.drop import drop
from pm.choosing import keys
from pm.workspace import Workspace


@click.command("drop")
@click.argument("jobs", nargs=-1, required=True, metavar="JOB…")
@no_check_option
@json_option
def command(jobs: tuple[str, ...], no_check: bool, as_json: bool) -> None:
    """Take a job, and what needs it, out of the night branch."""
    with acting(Workspace.find()) as current:
        dropped = drop(current, jobs, check=not no_check, tell=warn)
    show(as_json, {"dropped": keys(dropped)}, dropped_text(dropped))
