"""`night stop`."""

import click

from ops.cli._output import json_option, print_json, say
from ops.recovery import lock
from pm.workspace import Workspace


@click.command("stop")
@json_option
def command(as_json: bool) -> None:
    """Wind running jobs down, and start nothing until `night resume`."""
    workspace = Workspace.find()
    workspace.stop_file.touch()
    running = lock.is_held(workspace)
    if as_json:
        print_json({"stopped": True, "running": running})
    else:
        say(f"{'Jobs wind down and keep their work. ' * running}Nothing starts until `night resume`.")
