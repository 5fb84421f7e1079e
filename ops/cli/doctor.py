"""`night doctor`."""

import os
import sys

import click

from ops.cli._output import json_option, print_json
from ops.doctor import examine
from pm.text import one_line

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skipped": "yellow"}


@click.command("doctor")
@click.option("--no-login", is_flag=True, help="Skip the one tiny paid turn that proves the login.")
@click.option("--no-trial", is_flag=True, help="Skip trying each repository's setup and check.")
@json_option
def command(no_login: bool, no_trial: bool, as_json: bool) -> None:
    """Check all that a night needs, and say how to mend what is wrong.

    It exits 1 if anything fails.
    """
    lines = []
    for line in examine(login=not no_login, trial=not no_trial):
        lines.append(line)
        if not as_json:
            status = f"{line.status:7}"
            if not os.environ.get("NO_COLOR"):
                status = click.style(status, fg=_COLOURS[line.status])
            click.echo(f"{status} {one_line(line.check):12} {one_line(line.message, 2000)}")
    failed = any(line.status == "fail" for line in lines)
    if as_json:
        print_json({"ok": not failed, "checks": lines})
    sys.exit(1 if failed else 0)
