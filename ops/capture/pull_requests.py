"""The poller's look at pull requests, which is what lets a review start a night."""

from datetime import datetime
from functools import partial

from ops import pulls, stamps
from ops.capture.outlook import MAX_AGE
from ops.recovery.current import Current
from pm import clock
from pm.pulls.records import Pulls, read_pulls


def look_at_pulls(current: Current, now: datetime) -> bool:
    """At most hourly, and it runs no check. Needs the lock. True if there is news for the report."""
    last = stamps.read_time(current.workspace, "pulls-asked")
    if not pulls.are_asked_for(current.charter) or (last and last <= now < last + MAX_AGE):
        return False
    if current.blockers(under_way=True):
        return False
    stamps.write_time(current.workspace, "pulls-asked", now)
    before, log = _records(current), partial(current.logbook.log, clock.night_date(now).isoformat())
    pulls.keep_up(current, log, log, "postpone")
    return _records(current) != before


def pulls_await_checks(current: Current) -> bool:
    return any(records.awaits_checks for records in _records(current))


def _records(current: Current) -> list[Pulls]:
    repos = (repo for repo in current.charter.repos if repo.pull_requests != "off")
    return [read_pulls(current.logbook, repo.name) for repo in repos]
