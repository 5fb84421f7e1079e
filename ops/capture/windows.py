"""When the poller may start a lane. Pure functions of the outlook, the poller's memory and a moment."""

from datetime import date, datetime, timedelta

from msgspec import Struct

from ops.capture.outlook import Outlook
from pm import clock
from pm.book.schema import Hours, Lane

TICK = timedelta(minutes=10)
SETTLING_SECONDS = 120
_LONGEST_BACKOFF = timedelta(hours=2)


class Backoff(Struct, frozen=True):
    status: str
    times: int
    until: datetime
    book_saved: float  # an edit may be the cure, so it ends the wait


class Memory(Struct):
    backoffs: dict[Lane, Backoff] = {}
    missed_a_night: bool = False  # however many: missed nights never pile up


def why_wait(lane: Lane, outlook: Outlook, memory: Memory, book_saved: float, now: datetime) -> str | None:
    """Why `lane` does not start now, power aside."""
    queue, backoff, hours = outlook.queues[lane], memory.backoffs.get(lane), outlook.hours
    if queue.not_before and now < queue.not_before:
        return f"the plan's limit resets {queue.not_before.astimezone():%a %H:%M}"
    if not queue.runnable:
        return queue.reason
    catching_up = outlook.catch_up and memory.missed_a_night
    if lane == "night" and hours and not clock.inside(hours, now) and not catching_up:
        return f"its hours begin at {hours.start:%H:%M}"
    if backoff and backoff.book_saved == book_saved and now < backoff.until:
        return f"the last run ended {backoff.status}; the next try is after {backoff.until:%H:%M}"
    return None


def is_settling(book_saved: float, now: datetime) -> bool:
    """Half an order must not run because its author paused to think."""
    return abs(now.timestamp() - book_saved) < SETTLING_SECONDS


def backoff_after(status: str, earlier: Backoff | None, book_saved: float, now: datetime) -> Backoff:
    """Work that a run leaves waiting, for whatever reason, is tried after one tick, two, four…."""
    times = earlier.times + 1 if earlier and now - earlier.until < 3 * _LONGEST_BACKOFF else 1
    wait = min(TICK * 2 ** min(times - 1, 10), _LONGEST_BACKOFF)
    return Backoff(status, times, now + wait - TICK / 2, book_saved)  # half early, to meet a tick


def slept_through(
    hours: Hours, last_tick: datetime, concluded: datetime | None, book_saved: float, now: datetime
) -> date | None:
    """The latest night whose hours ran out, with no run in them, in the silence since `last_tick`."""
    end = clock.hours_end(hours, last_tick)
    while (following := clock.hours_end(hours, end)) <= now:
        end = following
    start = clock.hours_start(hours, end - timedelta(seconds=1))
    asleep = last_tick + 2 * TICK < end <= now
    if asleep and book_saved < end.timestamp() and not (concluded and concluded >= start):
        return clock.night_date(start)
    return None
