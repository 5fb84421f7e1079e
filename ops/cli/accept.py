"""`night accept`."""

import click

from ops.cli._morning import print_accepted
from ops.cli._output import json_option, print_json, warn
from ops.morning.accept import accept
from ops.morning.choosing import keys
from ops.recovery.current import acting
from pm.workspace import Workspace


@click.command("accept")
@click.argument("jobs", nargs=-1, required=True, metavar="JOB…")
@json_option
def command(jobs: tuple[str, ...], as_json: bool) -> None:
    """Put refused, blocked, interrupted or dropped work on the night branch."""
    with acting(Workspace.find()) as attended:
        accepted = accept(attended, jobs, warn)
    if as_json:
        print_json({"accepted": keys(accepted)})
    else:
        print_accepted(accepted)
