import click

from ops.capture.poller import tick
from ops.cli._output import json_option, show
from pm.workspace import Workspace


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Start a night if one is due. The schedule runs this every ten minutes."""
    result = tick(Workspace.find())
    lanes = [f"{lane} lane: {why}" for lane, why in result.waiting.items()]
    if result.started:
        lanes.append(f"{result.started} lane ran: {result.status}")
    show(as_json, result, f"{result.time:%F %R}  {'; '.join(lanes)}")
