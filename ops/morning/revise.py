"""Asking for a revision by a job's name. What may be revised, and what follows, is in `pm/revisions.py`."""

from ops.morning.by_hand import left_out
from ops.recovery.current import Current
from pm import choosing, revisions
from pm.commit_message import editable
from pm.errors import CannotDo
from pm.job import Job, Reason
from pm.text import night_command

_ANSWERED = "Revise the work as my answer says, under “What the person has decided”."


def revise(current: Current, name: str, note: str = "", *, said: str = "") -> Job:
    """With no note, the revision is for an answer that the job has not heard, or is the last one again.

    `said` is the person's own words, where the note has more than those.
    """
    said = said or note
    job, waits = choosing.one_named(current.logbook, name), current.waits()
    revisions.require_possible(waits, job)
    if job.landing:
        branch = current.branches(job.repo)
        if work := branch.unmerged():
            [own] = work.commits_of([job])
            message = editable(work.commits[own])
            if job.reason != Reason.BY_HAND and message != editable(branch.messages.of(job)):
                job.reworded = message  # the person has amended it
        if side := left_out(current, job):
            fix = f"Accept them first: {night_command('accept', name)}"
            raise CannotDo(f"Your commits on {side} were never accepted, so a revision would lack them.", fix)
    if not note.strip():
        answered = waits.has_news(job) and not job.revision_failure
        note = _ANSWERED if answered else job.revision.note if job.revision else ""
    return revisions.ask(current.logbook, waits, job, note, [said])


def call_off(current: Current, name: str) -> list[Job]:
    jobs = [job for job in choosing.named(current.logbook, name) if job.awaits_revision]
    if not jobs:
        raise CannotDo(f"No revision of {name} waits.", "`night tonight` lists what would run.")
    for job in jobs:
        job.end_revision()
        current.logbook.save(job)
    return jobs
