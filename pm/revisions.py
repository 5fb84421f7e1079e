"""Asking for a revision, and writing down what came of it.

The wish is kept on the job that is to be revised, which stays the word on its order until a revision is
accepted. So whatever becomes of the revision, the first work stands until then.
"""

import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pm.errors import CannotDo, NightError
from pm.job import ENDED, Job
from pm.logbook import Logbook
from pm.text import night_command, one_line

if TYPE_CHECKING:  # it loads the readers of orders and plans, which following git does not need
    from pm.waiting import Waits

LONGEST_NOTE = 100_000  # characters


def ask(logbook: Logbook, waits: "Waits", job: Job, note: str, said: Sequence[str], review: str = "") -> Job:
    """Have the next night revise `job`. Needs the lock. Raises CannotDo if it cannot be revised.

    A note is added to those that still wait, and the same note twice counts once. The job that answers them
    will have the uid `job.revision.uid`; `answer_to` finds it. `said` is what a reviewer wrote of the note.
    """
    require_possible(waits, job)
    waiting, note = job.revision.note if job.revision and job.awaits_revision else "", note.strip()
    if not note:
        raise NightError("The note is empty.", "Say what should change, with `-m`.")
    if f"\n\n{note}\n\n" in f"\n\n{waiting}\n\n":
        return job
    notes = f"{waiting}\n\n{note}".strip()
    if len(notes) > LONGEST_NOTE:
        raise NightError(f"The note has more than {LONGEST_NOTE:,} characters.", "Shorten it.")
    uid = secrets.token_hex(6)  # a new one: a run that has begun never heard this
    job.ask_revision(uid, notes, said, review)
    return logbook.save(job)


def withdraw(logbook: Logbook, job: Job, note: str) -> None:
    """Take back one note of a revision that has not begun. Any others still wait."""
    if job.revision and job.awaits_revision:
        if rest := f"\n\n{job.revision.note}\n\n".replace(f"\n\n{note}\n\n", "\n\n", 1).strip():
            job.ask_revision(job.revision.uid, rest)
        else:
            job.end_revision()
        logbook.save(job)


def is_possible(waits: "Waits", job: Job) -> bool:
    task = waits.open_task(job) if job.landing in (None, "pending") and job.outcome in ENDED else None
    return bool(task and not task.watches)


def require_possible(waits: "Waits", job: Job) -> None:
    name, task = waits.name(job), waits.open_task(job)
    if task and task.watches:
        fix = "To have it look for something else, edit its `goal` in pm/LOOPS.md."
        raise CannotDo(f"{name} only reads the watched sources, so it has no work to revise.", fix)
    if job.landing == "merged":
        raise CannotDo(f"{name} is merged already.", "Write a follow-up with `night order`.")
    if job.landing not in (None, "pending"):
        fix = f"Take it back first: {waits.command('accept', job)}"
        raise CannotDo(f"{name} is {job.landing}, so it is not on the night branch.", fix)
    if job.outcome not in ENDED:
        fix = f"To add a note: {night_command('retry', name)} -m NOTE"
        raise CannotDo(f"{name} was interrupted, and goes on in the next night.", fix)
    if not task:
        fix = "A revision is held to its order: untick that, or put it back. Or write a new one."
        raise CannotDo(f"That job of {job.key} is not the latest of an open order.", fix)


def answer_to(logbook: Logbook, job: Job) -> Job | None:
    """The latest record of the revision that was last asked of `job`, once a night has begun it."""
    return logbook.with_uid(job.revision.uid, after=job.id) if job.revision else None


def standing(logbook: Logbook, job: Job) -> Job:
    """The job that has taken its place, or, of a revision that came to nothing, the job that it left."""
    if job.revises and not job.accepted:
        job = logbook.with_uid(job.revises) or job
    while job.landing == "revised" and (later := answer_to(logbook, job)):
        job = later
    return job


def settle(logbook: Logbook, revision: Job) -> None:
    """Tell the job that it revises how it ended. It can be repeated, so a kill in between loses nothing."""
    first = logbook.with_uid(revision.revises) if revision.revises else None
    if not first or revision.outcome not in ENDED or first.landing == "revised":
        return
    if revision.accepted:
        if first.live:
            revision.hold_key()
        logbook.save(revision)
        first.give_way()
    elif revision.is_tried_again:  # setup failed, perhaps for one night only
        start_anew(first)
    else:
        how = "was blocked" if revision.outcome == "blocked" else revision.state
        kept = f" What the revision did is on {revision.branch}." if revision.branch else ""
        why = f"Its revision of {revision.date} {how}, so the first work stands."
        first.end_revision(f"{why} {one_line(revision.detail, 600)}{kept}")
    logbook.save(first)


def start_anew(job: Job) -> None:
    """Leave behind whatever a night has done about its revision."""
    if job.revision:
        job.ask_revision(secrets.token_hex(6), job.revision.note)


def free_copies(logbook: Logbook) -> None:
    """An interrupted revision keeps its copy only while somebody waits for it."""
    if broken_off := [job for job in logbook.find(Job, outcome="interrupted") if job.revises and job.copy]:
        awaited = (answer_to(logbook, job) for job in logbook.open_jobs() if job.awaits_revision)
        wanted = {job.id for job in awaited if job}
        for job in (job for job in broken_off if job.id not in wanted):
            job.copy = ""
            logbook.save(job)
