"""`night resume`."""

import click

from ops.cli._output import json_option, show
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
    paused = "The charter is still paused: set `paused: no` in it." if charter.paused else ""
    show(as_json, {"stopped": False, "paused": charter.paused}, paused or "Nights may run again.")
