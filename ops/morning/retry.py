"""Asking for a job to run again."""

from ops.morning import choosing
from pm.errors import NightError
from pm.job import Job
from pm.logbook import Logbook


def retry(logbook: Logbook, key: str, note: str = "") -> list[Job]:
    """Make the job `key`, or each refused item of the plan `key`, runnable again. Needs the lock."""
    named = [job for job in choosing.named(logbook, key) if job.live]
    if not named:
        raise NightError(f"That job of {key} is not the latest of an open order.", "Write a new order.")
    jobs = [
        job
        for job in named
        if job.landing not in ("pending", "merged") and (not job.accepted or job.landing or len(named) == 1)
    ]
    if not jobs:
        raise NightError(
            f"The work of {key} was accepted.",
            f"To have it done anew, `night drop {key}` first, or write a new order.",
        )
    for job in jobs:
        job.retry, job.note = job.outcome != "interrupted" or job.stuck, note or job.note
        logbook.save(job)
    return jobs
