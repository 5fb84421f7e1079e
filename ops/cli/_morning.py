"""What the morning's commands print, alone or inside `night morning`."""

import click

from ops.cli._output import say
from ops.morning.merge import Merged
from ops.morning.offers import Waiting
from pm.choosing import keys
from pm.decisions import Decision
from pm.job import Job
from pm.text import night_command, one_line, plural

_FILES_SHOWN = 5

no_check_option = click.option(
    "--no-check", is_flag=True, help="Do not check a combination that was never checked together."
)


def print_merged(result: Merged) -> None:
    for repo in result.repos:
        what = ", ".join(repo.jobs) or "your own commits"
        if repo.pull_request is None:
            say(f"{repo.repo}: merged {what} into {repo.base}, at {repo.commit[:12]}.")
        else:
            say(f"{repo.repo}: offered {what} in {repo.pull_request}")
            say("Once that is merged, `night merge` ticks the boxes.")
    if not result.repos:
        say("Nothing waits to be merged.")
    if result.ticked:
        say(f"Ticked {', '.join(result.ticked)}.")


def print_dropped(jobs: list[Job]) -> None:
    say(f"Dropped {', '.join(keys(jobs))}.")
    # A key alone means its latest job, so an earlier one, such as a loop's, is named with its date.
    kept = [
        j.key if j.live else f"{j.key}@{j.date}" for j in jobs if j.commit or (j.accepted and not j.files)
    ]
    if kept:
        say(f"To undo that: {night_command('accept', *dict.fromkeys(kept))}")


def print_accepted(jobs: list[Job]) -> None:
    for job in jobs:
        where = f" onto {job.branch}" if job.landing == "pending" else ""
        say(f"Accepted {job.key}{where}. `night merge` {'brings it in' if where else 'ticks its box'}.")


def print_job(each: Waiting) -> None:
    job = each.job
    say(f"{each.name}  {one_line(job.title, 90)}")
    files = ", ".join(job.files[:_FILES_SHOWN]) + ", …" * (len(job.files) > _FILES_SHOWN)
    lines = [
        f"{job.state} in {job.repo} on {job.date}. {job.detail}",
        each.news,
        f"Did: {job.closing.did}" if job.closing else "",
        f"Need from you: {job.closing.need}" if job.closing and job.closing.asks else "",
        f"{plural(len(job.files), 'file')}: {files}" if job.files else "",
        f"{job.broken_by} broke its check." if job.broken_by else "",
        *(f"{finding.severity}: {finding.message}" for finding in each.findings),
    ]
    for line in filter(None, lines):
        say(f"  {one_line(line, 400)}")


def print_decision(decision: Decision) -> None:
    say(f"{decision.id}  {decision.job}".rstrip())
    for line in f"{decision.question}\n{decision.patch}".strip().splitlines():
        say(f"  {line}")
