"""The poller's question: could something start now that has not been tried?"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from graph import analysis
from ops.branches.night_branch import Branches
from ops.forecast.survey import NO_ROOM, survey
from ops.machine import host
from ops.night.gate import out_of_money
from ops.recovery import lock
from ops.spending import seats
from pm import clock, money
from pm.agenda import Agenda
from pm.book.reader import read_book
from pm.book.schema import Charter, Lane
from pm.job import Job
from pm.logbook import Logbook
from pm.quota.roster import read_roster
from pm.records import Run
from pm.status import NEEDS_A_PERSON
from pm.workspace import Workspace

_TRIED = ("red-check", "precheck", "error", "budget")  # another run on the same date would end the same way
_WORTH_WAITING = timedelta(hours=12)  # a machine is held awake for a reset, but not for days


@dataclass(frozen=True)
class Waiting:
    runnable: bool
    not_before: datetime | None = None
    reason: str = ""


def waiting(workspace: Workspace, lane: Lane, now: datetime) -> Waiting:
    """What only a person can mend counts as runnable once a date, so that a run raises its alert."""
    book, logbook, date = read_book(workspace), Logbook(workspace), clock.night_date(now).isoformat()
    runs = logbook.select(Run, "date = ?", date)
    if workspace.stop_file.exists() or book.charter.paused:
        return Waiting(False, reason="paused")
    if book.unreadable:
        return Waiting(not runs or runs[-1].halt != "bad-book", reason="the charter has an error")
    if why := host.refusal(book.charter) or money.overspending(logbook, book.charter):
        return Waiting(False, reason=why)
    branches = Branches(logbook, book.charter)
    lock.if_free(workspace, branches.reconcile)
    agenda = survey(workspace, book, logbook, branches, date, [lane])
    tonight = {job.key: job for job in logbook.select(Job, "date = ?", date)}
    if any(
        skip.reason in NEEDS_A_PERSON and skip.task.order.lane == lane and skip.task.id not in tonight
        for skip in agenda.skipped
    ):
        return Waiting(True, reason="an order cannot run as written")
    ready = analysis.ready(agenda.tasks)
    untried = [
        task
        for task in agenda.tasks
        if task.id in ready
        and not (
            (job := tonight.get(task.id))
            and job.reason in _TRIED
            and job.fingerprint == task.fingerprint
            and not job.retry
        )
    ]
    if not untried:
        return _for_a_reset(logbook, book.charter, date, agenda, reported=bool(runs))
    if why := out_of_money(logbook, book.charter, date, replace(agenda, tasks=untried)):
        return Waiting(not any(run.halt == "budget-stop" for run in runs), reason=why)
    return Waiting(True, reason=f"{untried[0].id} is ready")


def _for_a_reset(logbook: Logbook, charter: Charter, date: str, agenda: Agenda, *, reported: bool) -> Waiting:
    """A date's first run goes ahead even so: it stops at the gate, and leaves a report that says why."""
    roster = read_roster(logbook, charter, date).unbenched()
    tasks = [skip.task for skip in agenda.skipped if skip.reason == NO_ROOM]
    held = (seats.unseated(roster, task, agenda.unfinished(task)) for task in tasks)
    if not (resets := [(none.until, str(none)) for none in held if none and none.until]):
        return Waiting(False, reason="nothing to do")
    until, why = min(resets)
    if not reported:
        return Waiting(True, reason=why)
    reset = datetime.fromtimestamp(until).astimezone()
    return Waiting(False, reset if reset - clock.now() < _WORTH_WAITING else None, why)
