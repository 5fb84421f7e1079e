"""`night serve`."""

import io
import json

import click

from ops.cli._output import say, warn
from pm.errors import CannotDo
from pm.workspace import Workspace

LOOPBACK = "127.0.0.1"


@click.command("serve")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 7420, or any that is free."
)
@click.option("--host", metavar="ADDRESS", help="Listen there, and not on loopback. It is not encrypted.")
@click.option("--terminals", is_flag=True, help="Serve the day's conversations too. That amounts to a shell.")
@click.option("--renew", is_flag=True, help="Make a new token, which signs every browser out.")
@click.option("--scheduled", is_flag=True, hidden=True)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, as soon as it listens.")
def command(
    port: int | None, host: str | None, terminals: bool, renew: bool, scheduled: bool, as_json: bool
) -> None:
    """Watch the night and settle the morning in a browser, or from a phone.

    If the workspace is being served already, this prints that address.
    """
    from ops import served

    workspace = Workspace.find()
    if renew:
        served.renew_token(workspace)
    if not (server := served.running(workspace)):
        serve(workspace, host or LOOPBACK, port, terminals=terminals, scheduled=scheduled, as_json=as_json)
    elif not scheduled:
        differs = (port and not server.url.endswith(f":{port}")) or (host and host not in server.url)
        if differs or (terminals and not server.terminals):
            end = "Change it with `night schedule on --serve`." if server.scheduled else "End that first."
            raise CannotDo(
                f"Process {server.pid} serves this workspace in another way, at {server.url}.", end
            )
        warn(f"Process {server.pid} serves this workspace already.")
        _show(workspace, server.url, as_json)


def serve(
    workspace: Workspace,
    host: str = LOOPBACK,
    port: int | None = None,
    *,
    terminals: bool = False,
    scheduled: bool = False,
    as_json: bool = False,
) -> None:
    from ops.serve import server

    def listening(url: str) -> None:
        if scheduled:  # what it prints is a log, which must not hold the token
            say(f"Serving at {url}")
        else:
            _show(workspace, url, as_json)
            warn("Ctrl-C ends it.")

    server.serve(
        workspace, host, port, terminals=terminals, scheduled=scheduled, listening=listening, tell=warn
    )


def _show(workspace: Workspace, url: str, as_json: bool) -> None:
    import segno

    from ops import served
    from ops.serve.access import public_url

    if not served.token(workspace):
        served.renew_token(workspace)
    here, public = (
        f"{each}/?token={served.token(workspace)}" for each in (url, public_url(workspace) or url)
    )
    if as_json:
        return say(json.dumps({"url": here}))
    drawn = io.StringIO()
    segno.make_qr(public).terminal(drawn, compact=True, border=2)
    for line in drawn.getvalue().splitlines():
        click.secho(line, fg="bright_white", bg="black")  # a camera needs these, whatever the theme
    say(here if here == public else f"Here:      {here}\nElsewhere: {public}")
    if public.startswith(f"http://{LOOPBACK}"):
        warn("For a phone, set `serve_url` in the charter: docs/phone.md shows the way by Tailscale or SSH.")
    return warn("Whoever has this address can read your code and merge. `night serve --renew` changes it.")
