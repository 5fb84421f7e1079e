"""`night resume`."""

import click

from ops.cli._output import json_option, print_json, say
from ops.morning import resume
from pm.book.charter import read_charter
from pm.workspace import Workspace


@click.command("resume")
@json_option
def command(as_json: bool) -> None:
    """Lift STOP, and a pause after overspending."""
    workspace = Workspace.find()
    charter = read_charter(workspace)[0]
    resume(workspace, charter)
    if as_json:
        print_json({"stopped": False, "paused": charter.paused})
    else:
        say(
            "The charter is still paused: set `paused: no` in it."
            if charter.paused
            else "Nights may run again."
        )
