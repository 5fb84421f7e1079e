"""A job's record before it works: queued, skipped, or begun, afresh or where an interrupted one left off."""

import secrets

import msgspec

from pm import clock, prompts
from pm.agenda import Agenda
from pm.agenda.briefing import FRUITLESS
from pm.agenda.tasks import Task
from pm.job import Check, Job
from pm.logbook import Logbook
from pm.loops.due import ROUTINE


def blank(task: Task, date: str) -> Job:
    return Job(
        date=date,
        key=task.id,
        parent=task.order.key,
        kind=task.kind,
        title=task.title,
        repo=task.order.repo,
        needs=task.needs,
        after=task.after + task.requires_terminal,
        definition=task.definition,
        fingerprint=task.fingerprint,
        hosts=task.order.network,
        outcome="queued",
    )


def queue(logbook: Logbook, task: Task, date: str) -> None:
    _forget_unstarted(logbook, task.id, date)
    logbook.save(blank(task, date))


def skip(logbook: Logbook, job: Job, reason: str, detail: str) -> None:
    """Record that a job did not start, unless that is routine or would hide what it did on the same date."""
    earlier = logbook.newest(Job, "date = ? AND key = ?", job.date, job.key)
    had_its_turn = earlier and earlier.reason in FRUITLESS and reason in ("slots", "planner")
    if job.kind == "loop" and (reason in ROUTINE or had_its_turn):
        return
    _forget_unstarted(logbook, job.key, job.date)
    if not logbook.newest(Job, "date = ? AND key = ?", job.date, job.key):
        logbook.save(
            msgspec.structs.replace(job, id=0, outcome="skipped", reason=reason, detail=detail, live=False)
        )


def as_begun(agenda: Agenda, task: Task, date: str, checks: tuple[Check, ...]) -> Job:
    job = blank(task, date)
    job.outcome, job.live, job.uid, job.checks = "running", True, secrets.token_hex(6), checks
    job.started, job.asked = clock.now().isoformat(timespec="seconds"), prompts.render("order", task=task)
    earlier = agenda.earlier.get(task.id)
    if earlier and (task.kind != "loop" or earlier.retry or agenda.unfinished(task)):
        job.note = earlier.note
    if unfinished := agenda.unfinished(task):
        for name in (
            "uid",
            "attempts",
            "rebased",
            "before",
            "copy",
            "start",
            "commit",
            "branch",
            "files",
            "remarks",
        ):
            setattr(job, name, getattr(unfinished, name))
    return job


def begin(logbook: Logbook, job: Job) -> None:
    """Make `job` the latest word on its order. The later of two live records wins, should we die between."""
    logbook.save(job)
    _forget_unstarted(logbook, job.key, job.date)
    logbook.query(
        "UPDATE jobs SET body = json_remove(body, '$.live', '$.copy') WHERE live = 1 AND key = ? AND id < ?",
        job.key,
        job.id,
    )


def _forget_unstarted(logbook: Logbook, key: str, date: str) -> None:
    logbook.query(
        "DELETE FROM jobs WHERE date = ? AND key = ? AND outcome IN ('queued', 'skipped')", date, key
    )
