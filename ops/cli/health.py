import os
import sys
import webbrowser

import click

from health import summary
from health.desk.markdown import Style, report
from health.desk.verdict import EXIT_CODES, Verdict
from ops import desk
from ops.cli._output import json_option, print_json, warn
from ops.machine import host
from pm.book.charter import read_charter
from pm.errors import NightError
from pm.text import one_line
from pm.workspace import Workspace

_COLOURS = {"ok": "green", "warn": "yellow", "critical": "red"}


@click.command("health")
@click.option("--open", "in_browser", is_flag=True, help="Also open REPORT.html in the browser.")
@json_option
def command(in_browser: bool, as_json: bool) -> None:
    """Say what needs you, and rewrite REPORT.md and REPORT.html.

    Exits 0 when all is well, 1 on warnings and 3 when something is critical.
    """
    workspace = Workspace.find()
    # Or an empty logbook would say that all is well.
    if elsewhere := host.refusal(read_charter(workspace)[0]):
        raise NightError(
            f"The nights' records are not here: {elsewhere}.",
            f"Run `night health` there, or read {workspace.root / desk.MARKDOWN} once it is synced.",
        )
    verdict = desk.refresh(workspace)
    if as_json:
        print_json(_json(verdict))
    else:
        colour = False if os.environ.get("NO_COLOR") else None
        click.echo(report(verdict, _terminal(verdict)), nl=False, color=colour)
    if in_browser and not webbrowser.open((page := workspace.root / desk.PAGE).as_uri()):
        warn(f"No browser was found. Open {page} yourself, or name one in $BROWSER.")
    sys.exit(EXIT_CODES[verdict.level])


def _terminal(verdict: Verdict) -> Style:
    colour = _COLOURS[verdict.level]
    return Style(
        text=one_line,
        code=lambda text: click.style(one_line(text, 2000), fg="cyan"),
        quote=lambda text: click.style(f"“{one_line(text, 2000)}”", dim=True),
        strong=lambda text: click.style(text, bold=True),
        heading=lambda level, text: click.style(text, colour if level == 1 else None, bold=True),
    )


def _json(verdict: Verdict) -> dict[str, object]:
    named, night = ("rule", "severity", "job", "message", "evidence"), verdict.facts.night
    return {
        "verdict": verdict.level,
        "date": night.date if night.runs else None,
        "status": night.status if night.runs else None,
        "findings": [{name: getattr(concern, name) for name in named} for concern in verdict.concerns],
        "jobs": [
            {"id": case.job.key, "date": case.job.date, **summary.as_json(case.job, case.assessment)}
            for case in verdict.facts.cases
            if case.job.attempts
        ],
        "needs_you": [
            {
                "severity": need.severity,
                "jobs": need.jobs,
                "rules": list(dict.fromkeys(concern.rule for concern in need.concerns)),
                "command": need.remedy.command,
            }
            for need in verdict.needs
        ],
    }
