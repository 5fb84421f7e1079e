"""`night resume`."""

import click

from ops import desk
from ops.cli._output import json_option, print_json, say
from pm import money
from pm.alerts import clear_alert
from pm.book.charter import read_charter
from pm.logbook import Logbook
from pm.workspace import Workspace


@click.command("resume")
@json_option
def command(as_json: bool) -> None:
    """Lift STOP, and a pause after overspending."""
    workspace = Workspace.find()
    charter = read_charter(workspace)[0]
    workspace.stop_file.unlink(missing_ok=True)
    money.forgive(Logbook(workspace), charter)
    clear_alert(workspace, "night-overspent")
    desk.refresh(workspace)
    if as_json:
        print_json({"stopped": False, "paused": charter.paused})
    else:
        say(
            "The charter is still paused: set `paused: no` in it."
            if charter.paused
            else "Nights may run again."
        )
