"""What is waiting in each lane, and the dials that a tick needs, kept in a stamp.

Working that out takes the book, the logbook and git. An idle tick reads the stamp instead, which holds
until one of its sources changes, the date turns, a plan's limit resets or an hour has passed.
"""

import os
from datetime import datetime, timedelta

from msgspec import Struct

from ops import stamps
from pm import clock
from pm.book.schema import Hours, Lane
from pm.workspace import Workspace

LANES: tuple[Lane, ...] = ("day", "night")  # the day's orders are the pressing ones
MAX_AGE = timedelta(hours=1)
_STAMP = "outlook.json"


class Queue(Struct, frozen=True):
    runnable: bool
    not_before: datetime | None
    reason: str

    @property
    def has_work(self) -> bool:
        return self.runnable or self.not_before is not None


class Outlook(Struct, frozen=True, kw_only=True):
    queues: dict[Lane, Queue]
    hours: Hours | None
    catch_up: bool
    keep_awake: bool
    min_battery_percent: float


class _Kept(Struct):
    outlook: Outlook
    sources: str
    taken: datetime


def book_saved(workspace: Workspace) -> float:
    """When the person last saved any part of the book."""
    return max(map(stamps.modified, workspace.book_files))


def look(workspace: Workspace, now: datetime) -> Outlook:
    sources = _sources(workspace, now)
    kept = stamps.load(workspace, _STAMP, _Kept)
    if kept and kept.sources == sources and kept.taken <= now < _expiry(kept):
        return kept.outlook
    from ops.capture.refresh import fresh_outlook

    outlook = fresh_outlook(workspace, now)
    stamps.save(workspace, _STAMP, _Kept(outlook, sources, now))
    return outlook


def _expiry(kept: _Kept) -> datetime:
    resets = [queue.not_before for queue in kept.outlook.queues.values() if queue.not_before]
    return min([kept.taken + MAX_AGE, *(reset for reset in resets if reset > kept.taken)])


def _sources(workspace: Workspace, now: datetime) -> str:
    logbook, concluded = workspace.private / "logbook.sqlite", stamps.path(workspace, "concluded")
    files = (*workspace.book_files, workspace.stop_file, logbook, concluded, workspace.issues)
    return f"{os.uname().nodename} {clock.night_date(now)} {[stamps.modified(file) for file in files]}"
