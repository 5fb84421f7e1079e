"""All that the desk looks at, read once. No query grows with the logbook's age."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date as Date
from datetime import datetime

from health.assessment import Assessment, assessment_of
from health.skips import Skips, sum_up
from pm import clock, money
from pm.alerts import alerts
from pm.blockers import Blocker
from pm.book.schema import Book
from pm.decisions.page import Decision, open_decisions
from pm.inbox.items import Item
from pm.inbox.progress import open_items
from pm.job import Job
from pm.logbook import Logbook
from pm.pulls.records import Pull, Pulls, read_pulls
from pm.quota.calibration import share_of_week
from pm.quota.candidates import accounts_of
from pm.quota.holds import Hold
from pm.records import Charge
from pm.severity import Severity
from pm.status import NightRecord
from pm.tasks import Task
from pm.waiting import Wait, Waits
from pm.workspace import Workspace

NIGHTS = 30


@dataclass(frozen=True)
class Case:
    """A job of the latest night, or an earlier one that is still unmerged or still waits for the person."""

    job: Job
    assessment: Assessment | None
    charges: list[Charge]
    wait: Wait
    trouble: str  # with a repository, which keeps every command from its work


@dataclass(frozen=True)
class Day:
    date: str
    usd: float
    needed: int | None  # how many things needed the person after it; None if no night ran


@dataclass(frozen=True)
class Facts:
    workspace: Workspace
    now: datetime
    book: Book
    tasks: list[Task]
    night: NightRecord
    cases: list[Case]
    waits: Waits
    caps: list[money.Cap]
    share_of_week: float | None  # the night's spend, in points of the plan's week
    days: list[Day]  # the last `NIGHTS`, oldest first
    tallies: list[tuple[str, str, Severity, int]]  # each date, rule and severity, with how often it was found
    decisions: list[Decision]  # the open ones
    inbox: list[Item]  # the open ones, worst first
    alerts: dict[str, str]
    blockers: list[Blocker]
    logins: list[Hold]  # the accounts that are benched for want of one
    slept_through: str | None  # the date of the latest night that was
    pulls: dict[str, Pulls]  # by repository

    @property
    def latest(self) -> list[Case]:
        return [case for case in self.cases if case.job.date == self.night.date]

    @property
    def listed(self) -> list[Case]:
        """The latest night's, less those in `summed_up`."""
        ids = {job.id for job in sum_up([case.job for case in self.latest])[0]}
        return [case for case in self.latest if case.job.id in ids]

    @property
    def summed_up(self) -> list[Skips]:
        return sum_up([case.job for case in self.latest])[1]

    @property
    def earlier(self) -> list[Case]:
        return [case for case in self.cases if case.job.date != self.night.date]

    @property
    def pending(self) -> list[Job]:
        return [
            case.job for case in self.cases if case.job.landing == "pending" and case.wait != Wait.REVISION
        ]

    @property
    def has_orders_left(self) -> bool:
        """Whether the book has, or may have, anything that a later run would take up."""
        left = any(task.is_live and not self.waits.why_not(task) for task in self.tasks)
        return left or bool(self.waits.to_revise) or self.book.unknown

    def pull_of(self, job: Job) -> Pull | None:
        """The open pull request that has it."""
        pull = self.pulls[job.repo].of(job) if job.repo in self.pulls and job.landing == "pending" else None
        return pull if pull and pull.url else None

    def blocker(self, rule: str) -> Blocker | None:
        return next((each for each in self.blockers if each.rule == rule), None)

    def age(self, date: str) -> int:
        """Nights since the night of `date`: 0 until noon on the next day."""
        return (clock.night_date(self.now) - Date.fromisoformat(date)).days


def gather(
    workspace: Workspace,
    book: Book,
    logbook: Logbook,
    tasks: list[Task],
    night: NightRecord,
    *,
    waits: Waits,
    blockers: list[Blocker],
    trouble: Callable[[Job], str],
    slept_through: str | None,
) -> Facts:
    now = clock.now()
    today = clock.night_date(now).isoformat()
    # In the afternoon the coming night's date has begun, but the last one is still the news.
    days = _days(logbook, max(night.date, clock.days_after(now.date().isoformat(), -1)))
    return Facts(
        workspace=workspace,
        now=now,
        book=book,
        tasks=tasks,
        night=night,
        cases=_cases(logbook, waits, tasks, night, trouble),
        waits=waits,
        caps=[
            money.caps(logbook, book.charter, night.date)[0],
            *money.caps(logbook, book.charter, max(night.date, today))[1:],
        ],
        share_of_week=share_of_week(logbook, book.charter, night.cost_usd()),
        days=days,
        tallies=logbook.finding_counts(days[0].date),
        decisions=open_decisions(workspace),
        inbox=[each.item for each in open_items(logbook, today)],
        alerts=alerts(workspace),
        blockers=blockers,
        logins=[
            hold
            for hold in logbook.find(Hold, account=tuple(each.id for each in accounts_of(book.charter)))
            if hold.login
        ],
        slept_through=slept_through,
        pulls={repo.name: read_pulls(logbook, repo.name) for repo in book.charter.repos},
    )


def count_needed(logbook: Logbook, facts: Facts, things: int) -> Facts:
    """Store how many things the night left for the person. A later run of the date never lowers it."""
    name = f"needed:{facts.night.date}"
    logbook.remember(name, max(things, logbook.recall(name, int) or 0))
    return replace(facts, days=_days(logbook, facts.days[-1].date))


def case_of(logbook: Logbook, waits: Waits, job: Job, trouble: Callable[[Job], str]) -> Case:
    charges = logbook.find(Charge, job=job.uid) if job.uid else []
    return Case(job, assessment_of(logbook, job), charges, waits.of(job), trouble(job))


def _cases(
    logbook: Logbook, waits: Waits, tasks: list[Task], night: NightRecord, trouble: Callable[[Job], str]
) -> list[Case]:
    tonight, asks = {job.id for job in night.jobs}, (Wait.MERGE, Wait.CHOICE, Wait.RETRY)
    waiting = (job for job in waits.open_jobs if job.id not in tonight and waits.of(job) in asks)
    earlier = [case_of(logbook, waits, job, trouble) for job in waiting]
    # Tonight only says that it skipped these.
    refused = {case.job.key for case in earlier if case.wait == Wait.RETRY}
    latest = [job for job in night.jobs if job.outcome != "skipped" or job.key not in refused]
    place = {task.id: index for index, task in enumerate(tasks)}
    latest.sort(key=lambda job: place.get(job.key, len(place)))
    return [case_of(logbook, waits, job, trouble) for job in latest] + earlier


def _days(logbook: Logbook, last: str) -> list[Day]:
    dates = [clock.days_after(last, -back) for back in reversed(range(NIGHTS))]
    spent = logbook.spent_by_date(dates[0])
    return [Day(date, spent.get(date, 0), logbook.recall(f"needed:{date}", int)) for date in dates]
