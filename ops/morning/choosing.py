"""Which jobs a name stands for, and which go with them.

A key outlives its order: ticking frees it, and a loop's iterations share one. So an edge is followed to
the job that had the key when the dependent ran, and `KEY@DATE` names one night's job.
"""

from collections.abc import Sequence
from difflib import get_close_matches

from pm.errors import NightError
from pm.job import Job
from pm.logbook import Logbook


def on_the_table(logbook: Logbook) -> list[Job]:
    """Pending work, and the latest job of each order that is still open. Oldest first."""
    return logbook.select(Job, "live = 1 OR landing = 'pending'")


def named(logbook: Logbook, name: str) -> list[Job]:
    """The jobs that a key or a plan's key means; failing those, the last that had those keys."""
    key, _, date = name.partition("@")
    table = on_the_table(logbook)
    jobs = [job for job in table if key.casefold() in (job.key.casefold(), job.parent.casefold())]
    if date or not jobs:
        had_it = "? COLLATE NOCASE IN (key, json_extract(body, '$.parent'))"
        past = logbook.select(Job, f"{had_it} AND outcome NOT IN ('skipped', 'queued')", key)
        last = {job.key: job for job in past if date in ("", job.date)}
        jobs = [job for job in jobs if job.date == date] or list(last.values())
    if not jobs:
        nearest = "".join(f"Did you mean {m}? " for m in get_close_matches(key, [j.key for j in table], 1))
        raise NightError(f"No job named {name} has run.", f"{nearest}`night morning` lists what waits.")
    return jobs


def is_note(job: Job) -> bool:
    """Accepted with no diff, so there is nothing of it to merge."""
    return job.accepted and not job.landing


def needs_of(logbook: Logbook, job: Job) -> list[Job]:
    found = []
    for key in job.needs:
        ran = logbook.select(Job, "key = ? AND outcome IN ('done', 'unchecked')", key)
        built_on = [other for other in ran if other.id < job.id][-1:]
        redone = not built_on or built_on[0].landing == "dropped"
        found += [other for other in ran if redone and other.id > job.id][-1:] or built_on
    return found


def with_needs(logbook: Logbook, jobs: Sequence[Job]) -> list[Job]:
    """`jobs` and all that they need, short of what is merged. Oldest first."""
    found = {job.id: job for job in jobs}
    queue = list(jobs)
    for job in queue:
        for need in needs_of(logbook, job):
            if need.id not in found and need.landing != "merged":
                found[need.id] = need
                queue.append(need)
    return [found[number] for number in sorted(found)]


def with_dependents(logbook: Logbook, jobs: Sequence[Job]) -> list[Job]:
    """`jobs` and all unmerged accepted work that needs them. Oldest first."""
    found = {job.id: job for job in jobs}
    unmerged = [job for job in on_the_table(logbook) if job.landing == "pending" or is_note(job)]
    for job in unmerged:
        if any(need in jobs for need in with_needs(logbook, [job])):
            found.setdefault(job.id, job)
    return [found[number] for number in sorted(found)]


def state_of(job: Job) -> str:
    """In a word or two, for a message."""
    return job.landing or (f"{job.outcome} ({job.reason})" if job.reason else job.outcome)


def keys(jobs: Sequence[Job]) -> list[str]:
    return list(dict.fromkeys(job.key for job in jobs))
