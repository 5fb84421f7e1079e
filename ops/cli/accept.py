"""`night accept`."""

import click

from ops.cli._morning import accepted_text
from ops.cli._output import json_option, show, warn
from ops.morning import acting
from ops.morning.accept import accept
from pm.choosing import keys
from pm.workspace import Workspace


@click.command("accept")
@click.argument("jobs", nargs=-1, required=True, metavar="JOB…")
@json_option
def command(jobs: tuple[str, ...], as_json: bool) -> None:
    """Put refused, blocked, interrupted or dropped work on the night branch."""
    with acting(Workspace.find()) as current:
        accepted = accept(current, jobs, warn)
    show(as_json, {"accepted": keys(accepted)}, accepted_text(accepted))
