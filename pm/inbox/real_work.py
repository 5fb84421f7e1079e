"""How each model has done on real jobs, in each role."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from pm import clock
from pm.job import ENDED, Job, Reason
from pm.logbook import Logbook
from pm.text import dollars

DAYS = 14
_NOT_THE_MODELS_FAULT = (Reason.SETUP, Reason.AGENT)
_HEADINGS = ("Model", "Role", "Jobs", "Failed or revised", "Merged", "Cost per merged job")


class Row(Struct, frozen=True):
    model: str  # of the first attempt; empty if the CLI chose
    role: str
    results: int
    bad: int  # failed, or revised
    merged: int
    cost_usd: float
    cost_per_merged_usd: float | None


def real_work(logbook: Logbook, date: str) -> list[Row]:
    """Over the last `DAYS`. A revision's cost and its merge count for the job that it revises."""
    since = first_day(date)
    jobs, spent = logbook.jobs_since(since), logbook.spent_by_job(since)
    first_of = {job.uid: job.revises for job in jobs if job.revises}

    def first(uid: str) -> str:
        return first(first_of[uid]) if uid in first_of else uid

    merged = {first(job.uid) for job in jobs if job.landing == "merged"}
    rows = []
    for (model, role), own in sorted(results(jobs).items()):
        uids = {job.uid for job in own}
        cost, count = sum(usd for uid, usd in spent.items() if first(uid) in uids), len(uids & merged)
        each = round(cost / count, 6) if count else None
        rows.append(Row(model, role, len(own), sum(map(went_badly, own)), count, round(cost, 6), each))
    return rows


def first_day(date: str) -> str:
    return clock.days_after(date, 1 - DAYS)


def results(jobs: Sequence[Job]) -> Mapping[tuple[str, str], list[Job]]:
    """The jobs that say something of a model, by model and role."""
    found: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        if job.outcome in ENDED and job.attempts and not (job.revises or job.reason in _NOT_THE_MODELS_FAULT):
            found.setdefault((job.attempts[0].model, job.role), []).append(job)
    return found


def went_badly(job: Job) -> bool:
    return job.outcome == "failed" or job.landing == "revised" or bool(job.revision and job.awaits_revision)


def table(rows: Sequence[Row]) -> list[Sequence[str]]:
    def cells(row: Row) -> Sequence[str]:
        each = "none merged" if row.cost_per_merged_usd is None else dollars(row.cost_per_merged_usd)
        share = f"{row.bad / row.results:.0%}"
        return (row.model or "default", row.role or "none", str(row.results), share, str(row.merged), each)

    return [_HEADINGS, *map(cells, rows)]
