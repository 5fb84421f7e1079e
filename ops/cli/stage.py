import sys

import click

from ops.night.stages import STAGES, run_stages
from pm.workspace import Workspace


@click.command("stage", hidden=True)
@click.argument("names", nargs=-1, required=True, type=click.Choice(STAGES))
@click.option("--after", default=0, help="The exit code of the stage before.")
@click.option("--standalone", is_flag=True, help="The canary alone, outside a night.")
def command(names: tuple[str, ...], after: int, standalone: bool) -> None:
    """Stages of a night, for run-night.sh. Internal: it may change."""
    if standalone and names == ("canary",):
        from ops.night.canary import standalone_canary

        return standalone_canary(Workspace.find())
    sys.exit(run_stages(Workspace.find(), names, after))
