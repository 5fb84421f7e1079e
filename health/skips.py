"""Skipped jobs, taken together: long lists summed up, and the faults that kept a whole night from working."""

from collections.abc import Sequence
from dataclasses import dataclass

from pm.job import Job, Reason, Trait
from pm.text import first_few

_MOST_ONE_BY_ONE = 3


@dataclass(frozen=True)
class Skips:
    """Several jobs that were skipped for one reason."""

    jobs: list[Job]

    @property
    def title(self) -> str:
        return f"{len(self.jobs)} skipped ({self.jobs[0].reason})"

    @property
    def sentence(self) -> str:
        first = self.jobs[0]
        alike = all(job.detail == first.detail for job in self.jobs)
        detail = first.detail if alike else f"For {first.key}: {first.detail}"
        return f"{first_few([job.key for job in self.jobs])}. {detail}"


def sum_up(jobs: Sequence[Job]) -> tuple[list[Job], list[Skips]]:
    """The jobs to list one by one, and the rest."""
    by_reason: dict[Reason | None, list[Job]] = {}
    for job in jobs:
        if job.outcome == "skipped":
            by_reason.setdefault(job.reason, []).append(job)
    long = {reason: Skips(each) for reason, each in by_reason.items() if len(each) > _MOST_ONE_BY_ONE}
    return [job for job in jobs if job.outcome != "skipped" or job.reason not in long], list(long.values())


def by_detail(jobs: Sequence[Job]) -> list[list[Job]]:
    groups: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        groups.setdefault((job.repo, job.detail), []).append(job)
    return list(groups.values())


def for_a_fault(job: Job) -> bool:
    """Unmerged work that piles up is no fault: nothing is broken."""
    return job.outcome == "skipped" and job.has(Trait.NEEDS_MENDING) and job.reason != Reason.UNMERGED


def faults_of_an_idle_night(jobs: Sequence[Job]) -> list[Job]:
    return list(filter(for_a_fault, jobs)) if all(job.outcome == "skipped" for job in jobs) else []
