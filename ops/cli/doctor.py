import os
import sys
from pathlib import Path

import click

from ops import inbox
from ops.cli._output import json_option, print_json, warn
from ops.doctor import examine
from ops.doctor.bug_report import bug_report
from pm.errors import NightError
from pm.files import write_whole
from pm.text import one_line

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skipped": "yellow"}


@click.command("doctor")
@click.option("--no-login", is_flag=True, help="Skip the one tiny paid turn that proves the login.")
@click.option("--no-trial", is_flag=True, help="Skip trying each repository's setup and check.")
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a new file for a bug report, with no secret and no prompt in it.",
)
@json_option
def command(no_login: bool, no_trial: bool, report: Path | None, as_json: bool) -> None:
    """Check all that a night needs, and say how to mend what is wrong.

    It exits 1 if anything fails.
    """
    if report and (report.exists() or not report.absolute().parent.is_dir()):
        raise NightError(f"{report} exists already, or its folder does not.", "Name a new file.")
    lines = []
    for line in examine(login=not no_login, trial=not no_trial):
        lines.append(line)
        if not as_json:
            status = f"{line.status:7}"
            if not os.environ.get("NO_COLOR"):
                status = click.style(status, fg=_COLOURS[line.status])
            click.echo(f"{status} {one_line(line.check):12} {one_line(line.message, 2000)}")
    inbox.hear_doctor(lines)
    failed = any(line.status == "fail" for line in lines)
    if report:
        write_whole(report, bug_report(lines))
        warn(f"Wrote {report}. Read it before you send it.")
    if as_json:
        print_json({"ok": not failed, "checks": lines})
    sys.exit(1 if failed else 0)
