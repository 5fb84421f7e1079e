"""`night fence`: prove the fence, show it, or ask the guard about a command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from ops.cli._output import json_option, print_json, print_table, say, show, warn
from pm.book.charter import trusted_charter
from pm.book.schema import AgentName
from pm.workspace import Workspace

if TYPE_CHECKING:
    from ops.probe.rows import ProbeRow


@click.group()
def command() -> None:
    """Prove or show what a job may touch."""


@command.command()
@click.option(
    "--agent", type=click.Choice(get_args(AgentName)), help="The CLI to try. Absent: the charter's."
)
@json_option
def probe(agent: AgentName | None, as_json: bool) -> None:
    """Attack decoys from inside the fence, and exit 1 if anything gets through.

    A scripted model drives the installed CLI, so it needs no login and costs nothing.
    """
    from ops.probe import left_unproved, prove

    workspace = Workspace.find()
    charter = trusted_charter(workspace)
    result = prove(workspace, charter, agent or charter.agent)
    if as_json:
        failure = result.failure or None
        print_json({"agent": result.agent, "passed": result.passed, "failure": failure, "rows": result.rows})
    else:
        _print_attempts(result.rows)
        if result.passed:
            say(f"The fence holds for {result.agent}.")
    if not result.passed:
        warn(result.failure)
        sys.exit(1)
    if rest := left_unproved(result.agent):
        warn(rest)


@command.command("show")
@json_option
def show_policy(as_json: bool) -> None:
    """Print what a job can write, read and reach."""
    from ops.sandbox.describe import any_jobs_policy, describe

    workspace = Workspace.find()
    charter = trusted_charter(workspace)
    policy = any_jobs_policy(workspace, charter)
    facts = {name: getattr(policy, name) for name in ("writable", "hidden", "lent", "hosts", "unix_sockets")}
    sections = ("\n  ".join([f"{heading}:", *lines]) for heading, lines in describe(policy, charter).items())
    show(as_json, facts, "\n\n".join(sections))


@command.command()
@click.argument("script", metavar="'CMD'")
@click.option("--night", is_flag=True, help="Judge as during a night, in a job's private copy.")
@json_option
def explain(script: str, night: bool, as_json: bool) -> None:
    """Name the guard's verdict on a shell command, and its rule. Nothing is run."""
    from fence.rules import judge

    found = judge(script, night=night, cwd=str(Path.cwd()))
    if as_json:
        print_json(vars(found) if found else {"verdict": "pass", "rule": None, "reason": None})
        return
    say(f"{found.verdict} ({found.rule}): {found.reason}" if found else "pass: no rule fires.")
    at_night = judge(script, night=True, cwd=str(Path.cwd()))
    if at_night and at_night.verdict != (found and found.verdict):
        warn(f"During a night the rule {at_night.rule} would stop it; see --night.")


def _print_attempts(rows: "tuple[ProbeRow, ...]") -> None:
    """An attempt a line, with a column for each way in which it was made."""
    if not rows:
        return
    actors = list(dict.fromkeys(row.by for row in rows))
    cells: dict[str, dict[str, str]] = {"Attempt": {by: by.capitalize() for by in actors}}
    for row in rows:
        cells.setdefault(row.attempt, {})[row.by] = row.outcome if row.passed else row.outcome.upper()
    print_table([[attempt, *(outcomes.get(by, "") for by in actors)] for attempt, outcomes in cells.items()])
    say()
