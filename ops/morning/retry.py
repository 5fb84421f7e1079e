"""Asking for a job to run again."""

from collections.abc import Sequence

from ops.job.drop import drop
from ops.job.recheck import Tell
from ops.recovery.current import Current
from pm import choosing
from pm.errors import NightError
from pm.job import Job
from pm.waiting import Waits


def retry(current: Current, names: Sequence[str], note: str = "") -> list[Job]:
    """Make the named jobs runnable again, or refuse and change nothing. Needs the lock."""
    waits = current.waits()
    jobs = [job for name in names for job in _retriable(current, waits, name)]
    with current.logbook.together():
        for job in jobs:
            job.run_again(note)
            current.logbook.save(job)
    return jobs


def _retriable(current: Current, waits: Waits, key: str) -> list[Job]:
    """The job `key`, or each refused item of the plan `key`."""
    named = [job for job in choosing.named(current.logbook, key) if job.live]
    if not named:
        raise NightError(f"That job of {key} is not the latest of an open order.", "Write a new order.")
    jobs = [job for job in named if job.landing not in ("pending", "merged")]
    if len(named) > 1:  # a plan's notes run again only if they are named
        jobs = [job for job in jobs if not job.is_note]
    if not jobs:
        raise NightError(
            f"The work of {key} was accepted.",
            "Write a new order."
            if named[-1].landing == "merged"
            else f"To have it done anew, `night drop {key}` first.",
        )
    if not (jobs := list(filter(waits.can_run_again, jobs))):
        raise _not_open(key)
    return jobs


def start_over(current: Current, job: Job, name: str, note: str, tell: Tell) -> list[str]:
    """Retry even accepted work: it is dropped first, and what needs it runs again too. Returns the keys."""
    waits = current.waits()
    if not waits.can_run_again(job):
        raise _not_open(job.key)
    dropped = drop(current, [name], check=True, tell=tell) if job.accepted else []
    others = [other for other in dropped if other.id != job.id]
    for other in (other for other in others if not waits.can_run_again(other)):
        tell(f"{waits.name(other)} is dropped with it, and does not run again.")
    keys = choosing.keys([job, *filter(waits.can_run_again, others)])
    retry(current, [job.key], note)
    retry(current, keys[1:])
    return keys


def _not_open(key: str) -> NightError:
    return NightError(f"The order of {key} is not open.", "Untick it or put it back, then retry.")
