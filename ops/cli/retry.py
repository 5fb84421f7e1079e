"""`night retry`."""

import click

from ops.cli._output import json_option, show
from ops.morning import acting
from ops.morning.retry import retry
from pm.workspace import Workspace


@click.command("retry")
@click.argument("jobs", nargs=-1, required=True, metavar="JOB…")
@click.option("-m", "--note", default="", help="Something for its next prompt.")
@json_option
def command(jobs: tuple[str, ...], note: str, as_json: bool) -> None:
    """Let a failed, blocked or dropped job run again."""
    with acting(Workspace.find()) as current:
        keys = [job.key for key in jobs for job in retry(current.logbook, key, note)]
    show(as_json, {"retried": keys}, f"{', '.join(keys)} will run in the next night.")
