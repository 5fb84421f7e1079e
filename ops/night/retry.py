"""Asking for a job to run again."""

from difflib import get_close_matches

from pm.errors import NightError
from pm.logbook import Logbook
from pm.logbook.records import Job


def retry(logbook: Logbook, key: str, note: str = "") -> list[Job]:
    """Make the job `key`, or each refused item of the plan `key`, runnable again. Needs the lock."""
    live = logbook.select(Job, "live = 1")
    named = [job for job in live if key.casefold() in (job.key.casefold(), job.parent.casefold())]
    if not named:
        nearest = "".join(
            f"Did you mean {match}? " for match in get_close_matches(key, [j.key for j in live], 1)
        )
        raise NightError(f"No open order named {key} has run yet.", f"{nearest}`night tonight` lists them.")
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
        job.retry, job.note = job.outcome != "interrupted", note or job.note
        logbook.save(job)
    return jobs
