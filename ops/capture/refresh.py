"""The heavy part of a tick: it runs when something changed, and at least once an hour."""

import contextlib
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from graph import analysis
from ops import desk, issues, pulls, stamps
from ops.capture.outlook import LANES, MAX_AGE, Outlook, Queue
from ops.forecast.survey import survey
from ops.machine import host
from ops.notify import notify
from ops.recovery.current import Current, locked, reading
from ops.recovery.lock import Busy
from ops.spending import assigning, sources
from pm import clock
from pm.agenda import Agenda
from pm.alerts import clear_alert, raise_alert
from pm.book.charter import read_charter
from pm.book.schema import Charter, Hours, Lane, Problem
from pm.job import ENDED, Job, Reason, Trait
from pm.pulls.records import Pulls, read_pulls
from pm.quota.roster import read_roster
from pm.records import Run
from pm.tasks import Task
from pm.workspace import Workspace

_BAD_CHARTER = "poller-charter"
_WORTH_WAITING = timedelta(hours=12)  # a machine is held awake for a reset, but not for days


def fresh_outlook(workspace: Workspace, now: datetime) -> Outlook:
    charter, problems = read_charter(workspace)
    elsewhere = host.refusal(charter)
    errors = [problem for problem in problems if problem.severity == "error"]
    if not elsewhere:  # there, ALERT.md and the reports are the host's, synced
        _alert_on([] if charter.paused else errors, workspace, charter)
        issues.poll(workspace, charter)
        desk.keep_current(workspace)
    if elsewhere or errors:
        queues = dict.fromkeys(LANES, Queue(False, None, elsewhere or "the charter has an error"))
    else:
        queues = _queues(workspace, charter, now)
    return Outlook(
        queues=queues,
        hours=charter.hours,
        catch_up=charter.catch_up,
        keep_awake=charter.keep_awake,
        min_battery_percent=charter.min_battery_percent,
    )


def _queues(workspace: Workspace, charter: Charter, now: datetime) -> dict[Lane, Queue]:
    reconciled, has_news = None, False
    with contextlib.suppress(Busy), locked(workspace, patience=0) as current:
        sources.snapshot(current.logbook, charter)
        reconciled, has_news = current, _look_at_pulls(current, now)
    if has_news:
        desk.keep_current(workspace, has_news=True)

    def look() -> dict[Lane, Queue]:
        current = reconciled.preview() if reconciled and not has_news else reading(workspace)
        return {lane: queue_of(current, lane, now) for lane in LANES}

    queues = look()
    near = any(_is_near(lane, queue, charter.hours, now) for lane, queue in queues.items())
    return look() if near and sources.ask(workspace, charter) else queues


def _is_near(lane: Lane, queue: Queue, hours: Hours | None, now: datetime) -> bool:
    """Whether the lane could start before the next refresh."""
    start = queue.not_before or now
    if lane == "night" and hours:
        start = max(start, clock.hours_start(hours, start))
    return queue.has_work and start <= now + MAX_AGE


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


def queue_of(current: Current, lane: Lane, now: datetime) -> Queue:
    """What only a person can mend counts as runnable once a date, so that a run raises its alert."""
    date = clock.night_date(now).isoformat()
    if held := current.blockers():
        return Queue(False, None, str(held[0]))
    logbook, agenda = current.logbook, survey(current, date, [lane])
    runs, tonight = logbook.find(Run, date=date), {job.key: job for job in logbook.find(Job, date=date)}
    if (last := logbook.latest(Run)) and last.killed and lane == last.lanes[0] and not last.probe:
        return Queue(True, None, "the last run was killed before its report")
    tried = [run for run in runs if lane in run.lanes]
    if lane == "night" and (not tried or tried[-1].offer_called_off) and _pulls_await_checks(current):
        return Queue(True, None, "a pull request has to be checked")
    broken = (skip.task for skip in agenda.skipped if Trait.NEEDS_MENDING in skip.reason.traits)
    if any(task.order.lane == lane and task.id not in tonight for task in broken):
        return Queue(True, None, "an order cannot run as written")

    def was_tried(task: Task) -> bool:
        job = tonight.get(task.id)
        if task.revises and job and job.outcome in ENDED:  # the revision was asked for since
            return False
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
    held = (assigning.no_account(roster, task, agenda.unfinished(task)) for task in tasks)
    if not (resets := [(none.until, str(none)) for none in held if none and none.until]):
        return Queue(False, None, "nothing to do")
    until, why = min(resets)
    if not reported:
        return Queue(True, None, why)
    reset = datetime.fromtimestamp(until).astimezone()
    return Queue(False, reset if reset - clock.now() < _WORTH_WAITING else None, why)


def _look_at_pulls(current: Current, now: datetime) -> bool:
    """So that a review can start a night. At most hourly, and it runs no check. True if there is news."""
    last = stamps.read_time(current.workspace, "pulls-asked")
    if not pulls.are_asked_for(current.charter) or (last and last <= now < last + MAX_AGE):
        return False
    if current.blockers(under_way=True):
        return False
    stamps.write_time(current.workspace, "pulls-asked", now)
    before, log = _pulls_of(current), partial(current.logbook.log, clock.night_date(now).isoformat())
    pulls.keep_up(current, log, log, "postpone")
    return _pulls_of(current) != before


def _pulls_await_checks(current: Current) -> bool:
    return any(records.awaits_checks for records in _pulls_of(current))


def _pulls_of(current: Current) -> list[Pulls]:
    repos = (repo for repo in current.charter.repos if repo.pull_requests != "off")
    return [read_pulls(current.logbook, repo.name) for repo in repos]
