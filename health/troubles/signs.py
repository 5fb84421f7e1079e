"""What the scan's rules look at, and what they answer with."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from health.assessment import Assessment
from health.findings import Finding
from pm import clock
from pm.book.schema import Book
from pm.inbox.items import Item
from pm.job import Job
from pm.logbook import Logbook

_DAYS = 30


@dataclass(frozen=True)
class Sign:
    item: Item  # as it would be, but for its evidence
    date: str
    evidence: str
    occasions: tuple[str, ...]  # signs that share one count once
    least: int  # signs that make it an item
    lasts: bool = False  # it holds however old it is, until its rule no longer gives it


def in_job(item: Item, job: Job, evidence: str, least: int, *shared: str) -> Sign:
    """A job and its revisions count once. So do jobs that have one of `shared` in common, such as a night."""
    return Sign(item, job.date, f"{job.key}: {evidence}", (str(job.place.id), *filter(None, shared)), least)


def count(signs: Iterable[Sign]) -> int:
    """Of those that share no occasion."""
    counted, seen = 0, set[str]()
    for sign in signs:
        if seen.isdisjoint(sign.occasions):
            counted += 1
            seen.update(sign.occasions)
    return counted


@dataclass(frozen=True)
class Recent:
    """The records of the last thirty days."""

    book: Book
    since: str
    date: str
    jobs: list[Job]  # oldest first, and one record of each piece of work
    findings: dict[str, list[Finding]]  # by the job's uid
    spent: dict[str, float]  # the same
    models: tuple[str, ...]  # the one that jobs get, then those above it
    doctor: dict[str, tuple[str, str]]  # the date and the message of each check that last failed
    day_log: str

    def nights_since(self, date: str, repo: str) -> int:
        """Only a night on which an agent worked there shows that a trouble is gone."""
        return len(
            {job.date for job in self.jobs if job.date > date and job.attempts and repo in ("", job.repo)}
        )


Rule = Callable[[Recent], Iterator[Sign]]


def read_recent(logbook: Logbook, book: Book, date: str, models: tuple[str, ...], day_log: str) -> Recent:
    since = clock.days_after(date, 1 - _DAYS)
    repos = {repo.name for repo in book.charter.repos}
    jobs = {job.uid or job.id: job for job in logbook.jobs_since(since) if job.repo in repos}
    return Recent(
        book=book,
        since=since,
        date=date,
        jobs=sorted(jobs.values(), key=lambda job: job.id),
        findings={each.job: each.findings for each in logbook.assessed_since(Assessment, since)},
        spent=logbook.spent_by_job(since),
        models=models,
        doctor=doctors_errors(logbook),
        day_log=day_log,
    )


def doctors_errors(logbook: Logbook) -> dict[str, tuple[str, str]]:
    return logbook.recall("doctor", dict[str, tuple[str, str]]) or {}
