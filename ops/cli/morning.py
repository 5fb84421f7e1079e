"""`night morning`."""

import click

from ops.cli import _output
from ops.cli._morning import print_decision, print_job
from ops.cli._output import json_option, print_json, say
from ops.cli._walk import Walk
from ops.morning.offers import Waiting, waiting
from ops.recovery import reading
from ops.recovery.lock import Busy
from pm.book.charter import require_sound
from pm.decisions import Decision, open_decisions
from pm.workspace import Workspace


@click.command("morning")
@json_option
def command(as_json: bool) -> None:
    """Go through the jobs and decisions that wait, with one key for each.

    With no terminal, list them with their commands.
    """
    workspace = Workspace.find()
    current = reading(workspace)
    if current.running:
        raise Busy
    if current.book.unreadable:
        require_sound(current.book.problems)
    jobs, decisions = waiting(current), open_decisions(workspace)
    if as_json:
        asked = [_decision_json(decision) for decision in decisions]
        print_json({"jobs": [_job_json(each) for each in jobs], "decisions": asked})
    elif not jobs and not decisions:
        say("Nothing waits for you.")
    elif _output.attended():
        Walk(workspace).through(jobs)
    else:
        for each in jobs:
            print_job(each)
            say(f"  → {'  |  '.join(each.commands.values())}\n")
        for decision in decisions:
            print_decision(decision)
            say(f"  → {'  |  '.join(_commands(decision))}\n")
        if (accepted := [each for each in jobs if each.job.landing == "pending" or each.job.is_note]) and all(
            "merge" in each.commands for each in accepted
        ):
            say("To take all that was accepted: night merge")


def _commands(decision: Decision) -> list[str]:
    return [f"night decide {decision.id} ANSWER", f"night decide {decision.id} --park"]


def _job_json(each: Waiting) -> dict[str, object]:
    named = ("date", "title", "repo", "outcome", "reason", "detail", "landing", "branch", "commit")
    facts = {name: getattr(each.job, name) for name in named}
    return {"id": each.job.key, **facts, "findings": each.findings, "commands": list(each.commands.values())}


def _decision_json(decision: Decision) -> dict[str, object]:
    facts = {name: getattr(decision, name) for name in ("id", "date", "job", "question")}
    return {**facts, "commands": _commands(decision)}
