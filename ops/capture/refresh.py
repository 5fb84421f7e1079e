"""The heavy part of a tick: it runs when something changed, and at least once an hour."""

import contextlib
from datetime import datetime

from ops import desk
from ops.capture.outlook import LANES, SHELF_LIFE, Outlook, Queue
from ops.capture.queues import queue_of
from ops.machine import host
from ops.notify import notify
from ops.recovery import locked
from ops.recovery.lock import Busy
from ops.spending import sources
from pm import clock
from pm.alerts import clear_alert, raise_alert
from pm.book.charter import read_charter
from pm.book.schema import Charter, Hours, Lane, Problem
from pm.workspace import Workspace

_BAD_CHARTER = "poller-charter"


def fresh_outlook(workspace: Workspace, now: datetime) -> Outlook:
    charter, problems = read_charter(workspace)
    elsewhere = host.refusal(charter)
    errors = [problem for problem in problems if problem.severity == "error"]
    if not elsewhere:  # there, ALERT.md and the reports are the host's, synced
        _alert_on([] if charter.paused else errors, workspace, charter)
        desk.keep_current(workspace)
    if elsewhere or errors:
        queues = dict.fromkeys(LANES, Queue(False, None, elsewhere or "the charter has an error"))
    else:
        with contextlib.suppress(Busy), locked(workspace, patience=0) as current:  # this reconciles
            sources.snapshot(current.logbook, charter)
        queues = {lane: queue_of(workspace, lane, now) for lane in LANES}
        near = any(_is_near(lane, queue, charter.hours, now) for lane, queue in queues.items())
        if near and sources.ask(workspace, charter):
            queues = {lane: queue_of(workspace, lane, now) for lane in LANES}
    return Outlook(
        queues=queues,
        hours=charter.hours,
        catch_up=charter.catch_up,
        keep_awake=charter.keep_awake,
        min_battery_percent=charter.min_battery_percent,
    )


def _is_near(lane: Lane, queue: Queue, hours: Hours | None, now: datetime) -> bool:
    """Whether the lane could start before the next survey."""
    start = queue.not_before or now
    if lane == "night" and hours:
        start = max(start, clock.hours_start(hours, start))
    return queue.has_work and start <= now + SHELF_LIFE


def _alert_on(errors: list[Problem], workspace: Workspace, charter: Charter) -> None:
    """No night will start to say this, and at dusk it can still be mended."""
    if not errors:
        clear_alert(workspace, _BAD_CHARTER)
        return
    title = "No night can start until the charter is mended"
    lines = "\n".join(f"{error.file}:{error.line}: {error.message}" for error in errors)
    if raise_alert(workspace, _BAD_CHARTER, f"{title}.\n\n{lines}"):
        # Not the messages, which may quote a mistyped URL and its secret.
        notify(workspace, charter, title, f"See line {errors[0].line} of {workspace.charter}.")
