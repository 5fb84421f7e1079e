import os
import re
import socket

import click

from ops.cli._output import json_option, show, show_line, warn
from pm.book.charter import trusted_charter
from pm.errors import NightError
from pm.text import plural
from pm.workers import Worker
from pm.workspace import Workspace


@click.group("worker", invoke_without_command=True)
@click.option("--scheduler", metavar="URL", help="As `tls://HOST:8786`. Default: the charter's `workers`.")
@click.option("--slots", type=click.IntRange(1, 256), default=2, show_default=True, help="Jobs at once.")
@click.option("--name", help="Default: this machine's.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Where the scheduler reaches it. Default: any."
)
@click.option("--contact", metavar="URL", help="The address for that, if a port is forwarded to it.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON each time that it joins.")
@click.pass_context
def command(
    context: click.Context,
    scheduler: str | None,
    slots: int,
    name: str | None,
    port: int,
    contact: str | None,
    as_json: bool,
) -> None:
    """Prove this machine's fence and logins, then work a runner's jobs."""
    if context.invoked_subcommand:
        return
    from ops.workers.joining import work

    workspace, name = Workspace.find(), name or socket.gethostname().partition(".")[0]
    address = scheduler or trusted_charter(workspace).workers or os.environ.get("DASK_SCHEDULER_ADDRESS")
    if not address:
        raise NightError("No scheduler is named.", "Give --scheduler, or set `workers` in pm/CHARTER.md.")
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,62}", name, re.ASCII):
        raise NightError(
            "A worker's name has only letters, digits, `.`, `_` and `-`.", "Give another --name."
        )

    def joined(worker: Worker) -> None:
        logins = ", ".join(login.id for login in worker.logins)
        said = f"{worker.name} has joined {address}, with {plural(slots, 'slot')} and the logins {logins}."
        show_line(as_json, worker, said)

    work(workspace, address, name, slots, joined, warn, port=port or None, contact_address=contact)


@command.command()
@click.option(
    "--replace", is_flag=True, help="Make new ones, which shuts out every machine that has the old."
)
@json_option
def certs(replace: bool, as_json: bool) -> None:
    """Make the certificates that the runner, the scheduler and the workers share."""
    from ops.workers import certificates

    folder = certificates.make(replace=replace)
    advice = "Copy that folder to the same place on each machine. Whoever has it can run code on all of them."
    show(as_json, {"folder": folder}, f"Made {folder}.\n{advice}")


@command.command("scheduler")
@click.option("--host", default="0.0.0.0", show_default=True, help="Where it listens.")
@click.option("--port", type=click.IntRange(0, 65535), default=8786, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON as soon as it listens.")
def scheduler_command(host: str, port: int, as_json: bool) -> None:
    """Run Dask's scheduler with those certificates, until a signal comes."""
    from ops.workers.joining import schedule

    def listening(address: str) -> None:
        show_line(as_json, {"address": address}, f"The scheduler is at {address}.")

    schedule(host, port, listening)
