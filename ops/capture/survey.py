"""The heavy part of a tick: it runs when something changed, and at least once an hour."""

from datetime import datetime

from ops.capture import host
from ops.capture.outlook import LANES, Outlook, Queue
from ops.night.waiting import waiting
from ops.notify import notify
from pm.alerts import clear_alert, raise_alert
from pm.book.charter import read_charter
from pm.book.schema import Charter, Lane, Problem
from pm.workspace import Workspace

_BAD_CHARTER = "poller-charter"


def survey(workspace: Workspace, now: datetime) -> Outlook:
    charter, problems = read_charter(workspace)
    elsewhere = host.refusal(charter)
    errors = [problem for problem in problems if problem.severity == "error"]
    _alert_on([] if elsewhere or charter.paused else errors, workspace, charter)
    if elsewhere or errors:
        queues = dict.fromkeys(LANES, Queue(False, None, elsewhere or "the charter has an error"))
    else:
        # Whatever else should be sampled about hourly, on the machine that runs the book, goes here.
        queues = {lane: _queue(workspace, lane, now) for lane in LANES}
    return Outlook(
        queues=queues,
        hours=charter.hours,
        catch_up=charter.catch_up,
        keep_awake=charter.keep_awake,
        min_battery_percent=charter.min_battery_percent,
    )


def _queue(workspace: Workspace, lane: Lane, now: datetime) -> Queue:
    found = waiting(workspace, lane, now)
    return Queue(found.runnable, found.not_before, found.reason)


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
