"""What the runner hands a loop that `works_on` something. With nothing to hand, the loop costs nothing."""

from dataclasses import dataclass

from pm import clock
from pm.book.schema import Charter, Loop
from pm.inbox import items
from pm.inbox.items import Item
from pm.inbox.progress import open_items
from pm.job import OFF_THE_BRANCH, Job
from pm.logbook import Logbook
from pm.watching import client_of, last_look, unread

_STILL_NEWS = 60  # days
_MOST_MERGED = 40


@dataclass(frozen=True)
class Input:
    item: Item | None = None
    merged: tuple[Job, ...] = ()
    lacks: str = ""  # why there is nothing to hand

    @property
    def names(self) -> tuple[str, ...]:
        """As its job keeps them."""
        return (self.item.id,) if self.item else tuple(job.uid for job in self.merged)


def next_input(logbook: Logbook, charter: Charter, loop: Loop, date: str) -> Input:
    match loop.works_on:
        case "inbox":
            return _safe_item(logbook, loop, date)
        case "merged":
            return _merged_work(logbook, loop, date)
        case "sources":
            look = last_look(logbook)  # until tonight's, nobody knows
            is_same = look.date == date and not unread(logbook, look, client_of(charter, loop.order.repo))
            return Input(lacks="No source that could be read has changed." if is_same else "")
    return Input()


def input_of(logbook: Logbook, job: Job) -> Input:
    """What a job was handed, for the one that resumes, retries or revises it."""
    item = next((each for each in items.every(logbook) if each.id in job.given), None) if job.given else None
    return Input(item) if item else Input(merged=tuple(filter(None, map(logbook.with_uid, job.given))))


def input_again(logbook: Logbook, job: Job) -> Input | None:
    """What a job was handed, unless that is an item which has since been closed or lost its mark."""
    given = input_of(logbook, job)
    return None if given.item and not (given.item.state == "open" and given.item.safe) else given


def _safe_item(logbook: Logbook, loop: Loop, date: str) -> Input:
    items = open_items(logbook, date)
    safe = [each for each in items if each.item.safe and each.item.cause.repo == loop.order.repo]
    if free := next((each.item for each in safe if not each.waits), None):
        return Input(free)
    waiting = " ".join(f"{each.item.id}: {each.waits}" for each in safe[:3])
    return Input(lacks=waiting or "No item in the inbox is marked safe.")


def _merged_work(logbook: Logbook, loop: Loop, date: str) -> Input:
    key, since = loop.order.key, clock.days_after(date, -_STILL_NEWS)
    jobs = [job for job in logbook.jobs_since(since) if job.repo == loop.order.repo]
    drafts = (job for job in jobs if job.key == key and job.accepted and job.landing not in OFF_THE_BRANCH)
    told = {uid for draft in drafts for uid in draft.given}
    new = [job for job in jobs if job.landing == "merged" and job.key != key and job.uid not in told]
    return Input(merged=tuple(new[:_MOST_MERGED]), lacks="" if new else "Nothing new has been merged.")
