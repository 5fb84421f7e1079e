"""`night open`."""

import click

from ops.cli._output import json_option, print_json, say, warn
from ops.morning import acting
from ops.morning.by_hand import open_folder
from pm.workspace import Workspace


@click.command("open")
@click.argument("job")
@json_option
def command(job: str, as_json: bool) -> None:
    """Put a job's work in a folder, to carry on by hand.

    Only the folder goes to stdout, so `cd "$(night open JOB)"` works.
    """
    with acting(Workspace.find()) as current:
        found, folder, branch = open_folder(current, job)
    if as_json:
        print_json({"id": found.key, "path": folder, "branch": branch})
    else:
        say(str(folder))
        warn(f"Commit there; `night accept {found.key}` then puts it all on the night branch.")
