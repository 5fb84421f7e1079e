"""What the jobs that took an item have made of it. It is worked out from them, so it follows git."""

from dataclasses import dataclass
from datetime import date as Date
from datetime import timedelta

from pm.inbox.items import Item, every
from pm.job import OFF_THE_BRANCH, UNFINISHED, Job, Reason
from pm.logbook import Logbook
from pm.text import one_line

WAIT_AFTER_FAILURE = timedelta(days=7)


@dataclass(frozen=True)
class Progress:
    item: Item  # closed, if its work is merged
    waits: str = ""  # why no loop takes it now


def progress_of(logbook: Logbook, item: Item, date: str) -> Progress:
    job = logbook.last_given(item.id, since=item.opened) if item.state == "open" else None
    if not job:
        return Progress(item)
    if job.landing == "merged":
        return Progress(item.closed_on(date, f"The work of {job.key} on it is merged."))
    if job.landing == "pending":
        return Progress(item, f"The work of {job.key} on it waits on {job.branch}.")
    if job.outcome in UNFINISHED:
        return Progress(item, f"{job.key} has begun on it." if job.live else "")
    until = (Date.fromisoformat(job.date) + WAIT_AFTER_FAILURE).isoformat()
    if until <= date or job.retry:
        return Progress(item)
    return Progress(item, f"It waits until {until}. On {job.date}, {job.key} {_failure(job)}")


def open_items(logbook: Logbook, date: str) -> list[Progress]:
    found = (progress_of(logbook, item, date) for item in every(logbook))
    return [each for each in found if each.item.state == "open"]


def _failure(job: Job) -> str:
    if job.landing in OFF_THE_BRANCH:
        return f"did work on it that is {job.landing}."
    if job.accepted and job.reason == Reason.NO_CHANGE:
        return f"changed nothing: {one_line(job.closing.did if job.closing else '', 300)}"
    return f"{'was blocked' if job.outcome == 'blocked' else job.state}: {one_line(job.detail, 300)}"
