"""A job's record before it works: queued, skipped, or begun, afresh or where an interrupted one left off."""

import secrets
from collections.abc import Mapping

import msgspec

from pm import clock, commit_message, prompts
from pm.agenda import Agenda
from pm.job import Check, Job, Reason, Trait
from pm.logbook import Logbook
from pm.tasks import Task

_CARRIED_OVER = (
    *("attempts", "rebased", "before", "copy", "start", "commit", "branch", "files", "remarks"),
    *("first_tree", "worker", "moves"),
)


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
        wording=task.wording,
        hosts=task.order.network,
        role=task.order.role,
        budget_dial=_budget_dial(task),
        given=task.input.names,
        issue=task.order.issue,
        handover=task.order.handover if task.kind == "order" else "",
        outcome="queued",
    )


def _budget_dial(task: Task) -> str:
    if task.loop:
        return "job_budget_usd" if task.loop.budget_per_iteration_usd is None else "budget_per_iteration_usd"
    return "job_budget_usd" if task.order.budget is None else ""


def queue(logbook: Logbook, agenda: Agenda) -> None:
    """Record what is to run, and the skips that are news."""
    for each in agenda.skipped:
        if Trait.NO_NEWS not in each.reason.traits:
            skip(logbook, blank(each.task, agenda.date), each.reason, each.detail)
    for task in agenda.tasks:
        _forget_unstarted(logbook, task.id, agenda.date)
        logbook.save(blank(task, agenda.date))


def skip(logbook: Logbook, job: Job, reason: Reason, detail: str) -> None:
    """Record that a job did not start, unless that is routine or would hide what it did on the same date."""
    earlier = logbook.latest(Job, date=job.date, key=job.key)
    had_its_turn = earlier and earlier.has(Trait.HAD_ITS_TURN) and Trait.PASSED_OVER in reason.traits
    if job.kind == "loop" and (Trait.AT_REST in reason.traits or had_its_turn):
        return
    _forget_unstarted(logbook, job.key, job.date)
    if not logbook.latest(Job, date=job.date, key=job.key):
        skipped = msgspec.structs.replace(job, id=0)
        skipped.skip(reason, detail)
        logbook.save(skipped)


def as_begun(agenda: Agenda, task: Task, date: str, checks: tuple[Check, ...]) -> Job:
    job, earlier, unfinished = blank(task, date), agenda.earlier.get(task.id), agenda.unfinished(task)
    if earlier and earlier.given != job.given and not task.revises:  # that work was on something else
        earlier = None
    # The work of a renumbered item keeps the key that it ran with.
    needed = ((key, agenda.earlier.get(key)) for key in job.needs)
    job.needs = tuple(each.key if each and each.landing == "pending" else key for key, each in needed)
    uid = unfinished.uid if unfinished else secrets.token_hex(6)
    if (first := task.revises) and first.revision:
        uid, earlier, job.revises = first.revision.uid, first, first.uid
        job.note = f"{first.note}\n\n{first.revision.note}".strip()
        job.review_notes, job.review = first.revision.said, first.revision.review
        job.first_draft = first.reworded or (commit_message.draft(first) if first.commit else "")
        job.first_reworded = first.reworded or first.first_reworded
        job.directives = (*first.directives, *commit_message.directives(first.reworded))
        job.inherited = first.place if first.accepted else None
    elif earlier and (task.kind != "loop" or earlier.retry or unfinished):
        job.note = earlier.note
    own = () if task.loop else commit_message.directives(task.title, task.wish)
    job.directives = tuple(dict.fromkeys((*own, *job.directives)))
    job.begin(uid, clock.timestamp())
    job.checks, job.asked = checks, prompts.render("order", task=task)
    if earlier and earlier.gone and not unfinished:
        job.remarks.append(f"It started again from the base: {earlier.gone[:12]} is gone from {job.repo}.")
    for name in _CARRIED_OVER if unfinished else ():
        setattr(job, name, getattr(unfinished, name))
    return job


def begin(logbook: Logbook, job: Job, latest: Mapping[str, Job]) -> None:
    """Make `job` the latest word on its order. The later of two live records wins, should we die between."""
    logbook.save(job)
    _forget_unstarted(logbook, job.key, job.date)
    if job.revises:
        return
    earlier = latest.get(job.key, job)
    # After a renumbering, another task's job may have this key.
    spared = {job.id, *(other.id for key, other in latest.items() if key != job.key)}
    for other in logbook.find(Job, live=True, key=(job.key, earlier.key)):
        if other.id not in spared and (other.key == job.key or other.id == earlier.id):
            other.release_key()
            other.copy = ""
            logbook.save(other)


def _forget_unstarted(logbook: Logbook, key: str, date: str) -> None:
    for job in logbook.find(Job, key=key, date=date, outcome=("queued", "skipped")):
        logbook.delete(job)
