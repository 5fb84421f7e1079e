"""The commands that watch a night, or stop it."""

import time
from datetime import datetime

import click

from ops.cli._night import date_option, event_line, print_night
from ops.cli._output import json_option, print_json, show, show_line
from ops.recovery import lock
from ops.recovery.records import Records
from pm.logbook import Logbook
from pm.status import latest_date
from pm.workspace import Workspace


@click.command("status")
@date_option
@json_option
def status_command(date: datetime | None, as_json: bool) -> None:
    """How the latest night went, or is going."""
    workspace = Workspace.find()
    print_night(workspace, Records.reading(workspace).night(f"{date:%F}" if date else None), as_json)


@click.command("log")
@click.argument("job", required=False)
@date_option
@click.option("-f", "--follow", is_flag=True, help="Go on printing until the night ends.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON; with --follow, one object a line.")
def log_command(job: str | None, date: datetime | None, follow: bool, as_json: bool) -> None:
    """What happened in a night, step by step; with JOB, in that job alone."""
    workspace = Workspace.find()
    logbook, seen = Logbook(workspace, preview=not follow), 0
    while True:
        running = follow and lock.is_held(workspace)
        night = f"{date:%F}" if date else latest_date(logbook)
        events = [e for e in logbook.events_after(night, seen) if job in (None, e.key)]
        rows = [{"at": event.at, "job": event.key or None, "text": event.text} for event in events]
        if as_json and not follow:
            return print_json({"date": night, "events": rows})
        for event, row in zip(events, rows, strict=True):
            show_line(as_json, row, event_line(event))
            seen = event.id
        if not running:
            return None
        time.sleep(0.3)


@click.command("stop")
@json_option
def stop_command(as_json: bool) -> None:
    """Wind running jobs down, and start nothing until `night resume`."""
    workspace = Workspace.find()
    workspace.stop_file.touch()
    running = lock.is_held(workspace)
    winding = "Jobs wind down and keep their work. " if running else ""
    show(as_json, {"stopped": True, "running": running}, f"{winding}Nothing starts until `night resume`.")
