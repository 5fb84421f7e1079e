"""`night merge`."""

import click

from ops.cli._morning import merged_text, no_check_option
from ops.cli._output import json_option, show, warn
from ops.morning import acting
from ops.morning.merge import merge
from pm.workspace import Workspace


@click.command("merge")
@click.argument("jobs", nargs=-1, metavar="[JOB…]")
@click.option("--pr", "as_pr", is_flag=True, help="Push, and open a pull request with `gh` instead.")
@no_check_option
@json_option
def command(jobs: tuple[str, ...], as_pr: bool, no_check: bool, as_json: bool) -> None:
    """Bring the night's work into the base, and tick its boxes.

    With JOB, only that job and what it needs. A plan's key means all its items.
    """
    with acting(Workspace.find()) as current:
        result = merge(current, jobs, check=not no_check, as_pr=as_pr, tell=warn)
    show(as_json, result, merged_text(result))
