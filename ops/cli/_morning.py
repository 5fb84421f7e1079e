"""What the morning's commands print, alone or inside `night morning`."""

import os
import textwrap
from collections.abc import Iterator

import click

from health import summary
from ops.cli._output import say
from ops.morning import acting
from ops.morning.offers import Waiting
from ops.morning.reword import message_of, reword, rewordable
from ops.recovery.current import reading
from pm.closing import says_blocked
from pm.decisions.page import Decision
from pm.errors import CannotDo
from pm.job import Job
from pm.text import one_line, plural
from pm.workspace import Workspace

_FILES_SHOWN = 5


def edit_message(workspace: Workspace, name: str, message: str | None = None) -> Job:
    """With no `message`, in git's editor, and without the lock for as long as that is open."""
    if message is None:
        current = reading(workspace)
        job = rewordable(current, name)
        repository = current.branches(job.repo).repository
        editor = os.environ.get("GIT_EDITOR") or repository.config("core.editor") or None
        try:
            message = click.edit(f"{message_of(current, job)}\n", editor, require_save=False)
        except click.ClickException as error:
            raise CannotDo(f"{error.message}.", "The message is as it was.") from None
        if (message or "").strip() == message_of(current, job):
            return job
    with acting(workspace) as current:
        return reword(current, name, message or "")


def quoted(text: str) -> list[str]:
    """An agent's lines, set off from ours."""
    return [f"│ {line}" for line in text.split("\n")] if text else []


def print_job(each: Waiting) -> None:
    job, asks, subject = each.job, each.question, each.message.partition("\n")[0]
    say(f"{each.name}  {one_line(job.title, 90)}")
    files = ", ".join(job.files[:_FILES_SHOWN]) + (", …" if len(job.files) > _FILES_SHOWN else "")
    lines = [
        f"{job.state} in {job.repo} on {job.date}. {job.detail}",
        each.news,
        f"In {each.pull_request}" if each.pull_request else "",
        f"Did: {job.closing.did}" if job.closing else "",
        f"Revised: {job.closing.revised}" if job.closing and job.closing.revised else "",
        f"Need from you: {job.closing.need}" if job.closing and job.closing.asks and not asks else "",
        f"Commit: {subject}" if subject else "",
        f"{plural(len(job.files), 'file')}: {files}" if job.files else "",
        f"{job.broken_by} broke its check." if job.broken_by else "",
        job.revision_failure,
        *job.remarks,
    ]
    for line in filter(None, lines):
        say(f"  {one_line(line, 2000)}")
    said = (line.strip() for line in job.text.split("\n") if not says_blocked(line))
    if (also := summary.also_said(job)) and not (asks and all(line in asks.context for line in said)):
        say(f"  {'It also said' if job.files else 'Its findings'}:")
        say(textwrap.indent(also, "  │ ", lambda line: True))
    for depth, line in _evidence(each) if job.attempts else ():
        say(f"{'  ' * depth}{one_line(line, 600)}")
    if asks:
        say(f"  It asks, as {asks.id}:")
        _print_question(asks)


def _evidence(each: Waiting) -> Iterator[tuple[int, str]]:
    """Lines, each with how deep it is indented."""
    job, assessment = each.job, each.assessment
    yield 1, summary.check(job, assessment)
    yield 1, f"Judge: {summary.judge(assessment)}"
    for point in assessment.judgement.points if assessment and assessment.judgement else ():
        if point.adverse:
            yield 2, f"{point.verdict}: {point.text.rstrip('.')}. {point.why}"
    for finding in each.findings:
        yield 1, f"{finding.severity}: {finding.message}"
        if finding.evidence:
            yield 2, finding.evidence


def print_decision(decision: Decision) -> None:
    say(f"{decision.id}  {decision.job}".rstrip())
    _print_question(decision)


def _print_question(decision: Decision) -> None:
    for line in (*quoted(decision.context), decision.question, *decision.patch.splitlines()):
        say(f"  {line}")
