"""`night stop`."""

import click

from ops.cli._output import json_option, show
from ops.recovery import lock
from pm.workspace import Workspace


@click.command("stop")
@json_option
def command(as_json: bool) -> None:
    """Wind running jobs down, and start nothing until `night resume`."""
    workspace = Workspace.find()
    workspace.stop_file.touch()
    running = lock.is_held(workspace)
    winding = "Jobs wind down and keep their work. " if running else ""
    show(as_json, {"stopped": True, "running": running}, f"{winding}Nothing starts until `night resume`.")
