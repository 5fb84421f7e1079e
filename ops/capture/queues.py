"""The poller's question: could something start now that has not been tried?"""

from dataclasses import replace
from datetime import datetime, timedelta

from graph import analysis
from ops.capture.outlook import Queue
from ops.forecast.survey import survey
from ops.recovery import Current, reading
from ops.spending import seats
from pm import clock
from pm.agenda import Agenda
from pm.book.schema import Lane
from pm.job import Job, Reason, Trait
from pm.quota.roster import read_roster
from pm.records import Run
from pm.tasks import Task
from pm.workspace import Workspace

_WORTH_WAITING = timedelta(hours=12)  # a machine is held awake for a reset, but not for days


def queue_of(workspace: Workspace, lane: Lane, now: datetime) -> Queue:
    """What only a person can mend counts as runnable once a date, so that a run raises its alert."""
    current, date = reading(workspace), clock.night_date(now).isoformat()
    if held := current.blockers():
        return Queue(False, None, str(held[0]))
    logbook, agenda = current.logbook, survey(current, date, [lane])
    runs, tonight = logbook.find(Run, date=date), {job.key: job for job in logbook.find(Job, date=date)}
    if (last := logbook.latest(Run)) and last.killed and lane in last.lanes and not last.probe:
        return Queue(True, None, "the last run was killed before its report")
    broken = (skip.task for skip in agenda.skipped if Trait.NEEDS_MENDING in skip.reason.traits)
    if any(task.order.lane == lane and task.id not in tonight for task in broken):
        return Queue(True, None, "an order cannot run as written")

    def was_tried(task: Task) -> bool:
        job = tonight.get(task.id)
        return bool(
            job and job.has(Trait.SAME_TONIGHT) and job.fingerprint == task.fingerprint and not job.retry
        )

    ready = analysis.ready(agenda.tasks)
    if not (untried := [task for task in agenda.tasks if task.id in ready and not was_tried(task)]):
        return _for_a_reset(current, agenda, reported=bool(runs))
    if held := current.blockers(replace(agenda, tasks=untried)):
        return Queue(not any(run.halt == held[0].halt for run in runs), None, str(held[0]))
    return Queue(True, None, f"{untried[0].id} is ready")


def _for_a_reset(current: Current, agenda: Agenda, *, reported: bool) -> Queue:
    """A date's first run goes ahead even so: it stops at the gate, and leaves a report that says why."""
    roster = read_roster(current.logbook, current.charter, agenda.date).unbenched()
    tasks = [skip.task for skip in agenda.skipped if skip.reason == Reason.SKIPPED_QUOTA]
    held = (seats.unseated(roster, task, agenda.unfinished(task)) for task in tasks)
    if not (resets := [(none.until, str(none)) for none in held if none and none.until]):
        return Queue(False, None, "nothing to do")
    until, why = min(resets)
    if not reported:
        return Queue(True, None, why)
    reset = datetime.fromtimestamp(until).astimezone()
    return Queue(False, reset if reset - clock.now() < _WORTH_WAITING else None, why)
