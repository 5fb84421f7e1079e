"""What the jobs that took an item have made of it. It is worked out from them, so it follows git."""

from dataclasses import dataclass

from msgspec.structs import replace

from pm import clock
from pm.inbox.items import Item, every
from pm.job import OFF_THE_BRANCH, UNFINISHED, Job, Reason
from pm.logbook import Logbook
from pm.text import one_line

_DAYS_AFTER_FAILURE = 7  # until a loop takes the item again


@dataclass(frozen=True)
class Progress:
    item: Item  # closed, if its work is merged
    waits: str = ""  # why no loop takes it now
    is_taken: bool = False  # a loop's work on it is under way, or waits to be merged


def progress_of(logbook: Logbook, item: Item, date: str) -> Progress:
    job = logbook.last_given(item.id, since=item.opened) if item.state == "open" or item.by_merge else None
    if not job or (item.by_merge and job.landing == "merged"):
        return Progress(item)
    item = item.reopened()
    if job.landing == "merged":
        closed = item.closed_on(date, f"The work of {job.key} on it is merged.")
        return Progress(replace(closed, by_merge=True))
    if job.landing == "pending":
        return Progress(item, f"The work of {job.key} on it waits on {job.branch}.", is_taken=True)
    if job.outcome in UNFINISHED:
        goes_on = job.live and (item.safe or job.outcome == "running")
        return Progress(item, f"{job.key} has begun on it.", is_taken=True) if goes_on else Progress(item)
    until = clock.days_after(job.date, _DAYS_AFTER_FAILURE)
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
