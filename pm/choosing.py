"""Which jobs a name stands for, and which go with them.

A key outlives its order: ticking frees it, and a loop's iterations share one. So an edge is followed to
the job that had the key when the dependent ran, and `KEY@DATE` names one night's job.
"""

from collections.abc import Iterable, Sequence

from graph.problems import did_you_mean
from pm.errors import NightError
from pm.job import ACCEPTED, OFF_THE_BRANCH, UNMERGED, Job
from pm.logbook import Logbook


def named(logbook: Logbook, name: str) -> list[Job]:
    """The jobs that a key or a plan's key means; failing those, the last that had those keys."""
    key, _, date = name.partition("@")
    table = logbook.open_jobs()
    jobs = [job for job in table if key.casefold() in (job.key.casefold(), job.parent.casefold())]
    if date or not jobs:
        last = {job.key: job for job in logbook.started_under(key) if date in ("", job.place.date)}
        jobs = [job for job in jobs if job.place.date == date] or list(last.values())
    if not jobs:
        nearest = did_you_mean(key, [job.key for job in table])
        raise NightError(f"No job named {name} has run.{nearest}", "`night morning` lists what waits.")
    return jobs


def one_named(logbook: Logbook, name: str) -> Job:
    """Of a loop's iterations, the latest."""
    jobs = named(logbook, name)
    if len(keys(jobs)) > 1:
        raise NightError(f"{name} is a plan.", f"Name one of {', '.join(keys(jobs))}.")
    return jobs[-1]


def oldest_first(jobs: Iterable[Job]) -> list[Job]:
    return sorted(jobs, key=lambda job: job.place.id)


def needs_of(logbook: Logbook, job: Job) -> list[Job]:
    found = []
    for key in job.needs:
        ran = oldest_first(j for j in logbook.find(Job, key=key, outcome=ACCEPTED) if j.landing != "revised")
        built_on = [other for other in ran if other.place.id < job.place.id][-1:]
        redone = not built_on or built_on[0].landing in OFF_THE_BRANCH
        found += [other for other in ran if redone and other.place.id > job.place.id][-1:] or built_on
        if not ran:  # a plan that was ticked by then, so that its items were no tasks
            found += [i for i in logbook.unmerged_items(key) if i.parent == key and i.place.id < job.place.id]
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
    return oldest_first(found.values())


def with_dependents(logbook: Logbook, jobs: Sequence[Job]) -> list[Job]:
    """`jobs` and all unmerged accepted work that needs them. Oldest first."""
    found = {job.id: job for job in jobs}
    unmerged = [job for job in logbook.open_jobs() if job.landing in UNMERGED or job.is_note]
    for job in unmerged:
        if any(need.id in found for need in with_needs(logbook, [job])):
            found.setdefault(job.id, job)
    return oldest_first(found.values())


def keys(jobs: Sequence[Job]) -> list[str]:
    return list(dict.fromkeys(job.key for job in jobs))
