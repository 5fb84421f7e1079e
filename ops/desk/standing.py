"""Which alerts are still true. A later run clears a night's, but with nothing to do, none would come."""

from datetime import datetime

from health.desk.facts import Facts
from health.desk.machine import halt_of, is_moot
from ops import stamps
from pm.status import EXIT_CODES
from pm.workspace import Workspace

_OF_JOBS = {"night-partial", "night-failed", "night-blocked"}


def settled(facts: Facts) -> set[str]:
    """The night's own alerts whose cause is gone."""
    causes = set()
    if not facts.book.unreadable:
        causes |= {"night-bad-book"} if facts.overspent else {"night-bad-book", "night-overspent"}
    halt, _ = halt_of(facts.night)
    if halt != "running" and (not EXIT_CODES[halt] or is_moot(facts)):
        causes.add(f"night-{halt}")
        if not any(case.waits or (case.job.reason == "repo" and case.stands) for case in facts.latest):
            causes |= _OF_JOBS
    return causes & facts.alerts.keys()


def overtaken(workspace: Workspace, now: datetime, *, concluding: bool) -> set[str]:
    """The watchdog's alarms that a run has since answered. It clears them itself, up to an hour later."""
    owed, concluded = stamps.read_time(workspace, "window"), stamps.read_time(workspace, "concluded")
    over = {
        "watchdog-stalled": stamps.night_is_running(workspace, now)
        or not (workspace.private / "heartbeat").exists(),
        "watchdog-missed": owed and concluded and concluded >= owed,
    }
    return {cause for cause, is_over in over.items() if is_over or concluding}
