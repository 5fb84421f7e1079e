"""All that the desk looks at, read once. No query grows with the logbook's age."""

from dataclasses import dataclass, replace
from datetime import date as Date
from datetime import datetime, timedelta

from health.assessment import Assessment, Tally, assessment_of, tallies
from pm import clock, money
from pm.agenda.tasks import Task, tasks_of
from pm.alerts import alerts
from pm.book.schema import Book
from pm.decisions.page import Decision, read_page
from pm.job import Job
from pm.logbook import Logbook
from pm.quota import share_of_week
from pm.records import Charge
from pm.status import NightRecord, latest_date, read_night
from pm.workspace import Workspace

NIGHTS = 30


@dataclass(frozen=True)
class Case:
    """A job of the latest night, or an earlier one that is still unmerged or still waits for the person."""

    job: Job
    assessment: Assessment | None
    charges: list[Charge]
    stands: bool  # its order is still open and unedited, and the person has not said what is to become of it
    decision: Decision | None  # the open question that blocks it

    @property
    def waits(self) -> bool:
        """It was refused, and nothing will happen until the person acts."""
        job = self.job
        return self.stands and job.live and job.outcome in ("failed", "blocked") and not job.landing

    @property
    def vouched_for(self) -> bool:
        """The person took it with `night accept`, which alone gives accepted work a reason."""
        return self.job.accepted and bool(self.job.reason)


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
    finished: set[str]  # the keys of accepted work whose box is not ticked yet
    caps: list[money.Cap]
    share_of_week: float | None  # the night's spend, in points of the plan's week
    days: list[Day]  # the last `NIGHTS`, oldest first
    tallies: list[Tally]
    decisions: list[Decision]  # the open ones
    alerts: dict[str, str]
    stopped: bool
    overspent: str | None
    slept_through: str | None  # the date of the latest night that was

    @property
    def latest(self) -> list[Case]:
        return [case for case in self.cases if case.job.date == self.night.date]

    @property
    def earlier(self) -> list[Case]:
        return [case for case in self.cases if case.job.date != self.night.date]

    @property
    def pending(self) -> list[Job]:
        return [case.job for case in self.cases if case.job.landing == "pending"]

    @property
    def has_orders_left(self) -> bool:
        """Whether the book has, or may have, anything that a later run would take up."""
        had_their_turn = self.finished | {c.job.key for c in self.cases if c.waits}
        orders = {task.id for task in self.tasks if task.state == "open" and task.kind != "loop"}
        return _is_unknown(self.book) or bool(orders - had_their_turn or _live_loops(self.book))

    def name(self, job: Job) -> str:
        """What a command calls it. A loop's id alone would mean all its unmerged iterations."""
        shared = any(case.job.key == job.key and case.job.date != job.date for case in self.cases)
        return f"{job.key}@{job.date}" if shared else job.key

    def age(self, date: str) -> int:
        """Nights since the night of `date`: 0 until noon on the next day."""
        return (clock.night_date(self.now) - Date.fromisoformat(date)).days


def gather(
    workspace: Workspace, book: Book, logbook: Logbook, *, running: bool, slept_through: str | None
) -> Facts:
    now, night = clock.now(), read_night(logbook, latest_date(logbook), running=running)
    tasks = [] if book.unreadable else tasks_of(workspace, book)[0]
    decisions = read_page(workspace).decisions
    today = clock.night_date(now)
    # In the afternoon the coming night's date has begun, but the last one is still the news.
    days = _days(logbook, max(Date.fromisoformat(night.date), now.date() - timedelta(days=1)))
    return Facts(
        workspace=workspace,
        now=now,
        book=book,
        tasks=tasks,
        night=night,
        cases=_cases(logbook, book, tasks, night, decisions),
        finished={
            job.key
            for job in logbook.select(Job, "live = 1 AND +outcome IN ('done', 'unchecked')")
            if job.landing != "dropped"
        },
        caps=[
            money.caps(logbook, book.charter, night.date)[0],
            *money.caps(logbook, book.charter, max(night.date, today.isoformat()))[1:],
        ],
        share_of_week=share_of_week(logbook, book.charter, night.cost_usd()),
        days=days,
        tallies=tallies(logbook, days[0].date),
        decisions=[decision for decision in decisions if decision.status == "open"],
        alerts=alerts(workspace),
        stopped=workspace.stop_file.exists(),
        overspent=None if book.unreadable else money.overspending(logbook, book.charter),
        slept_through=slept_through,
    )


def count_needed(logbook: Logbook, facts: Facts, things: int) -> Facts:
    """Store how many things the night left for the person. A later run of the date never lowers it."""
    name = f"needed:{facts.night.date}"
    logbook.remember(name, max(things, logbook.recall(name, int) or 0))
    return replace(facts, days=_days(logbook, Date.fromisoformat(facts.days[-1].date)))


def _is_unknown(book: Book) -> bool:
    """A book that cannot be read is not an empty one."""
    return book.unreadable or (not book.orders and any(p.severity == "error" for p in book.problems))


def _live_loops(book: Book) -> set[str]:
    return {loop.order.key for loop in book.loops if loop.status in ("trial", "active")}


def _cases(
    logbook: Logbook, book: Book, tasks: list[Task], night: NightRecord, decisions: list[Decision]
) -> list[Case]:
    open_orders = {task.id: task.fingerprint for task in tasks if task.state == "open"}
    live_loops, unknown = _live_loops(book), _is_unknown(book)

    def case(job: Job) -> Case:
        is_open = unknown or open_orders.get(job.key) == job.fingerprint
        if job.kind == "loop":  # its next iteration needs nobody's leave, so a failure is news for one night
            is_open = job.key in live_loops and (job.date == night.date or job.outcome == "blocked")
        asked = [d for d in decisions if job.outcome == "blocked" and d.job == job.key]
        question = next((decision for decision in asked if decision.status == "open"), None)
        answered = not question and any(d.date >= job.date and d.status != "settled" for d in asked)
        stands = is_open and not job.retry and not answered  # a parked question counts as answered
        charges = logbook.select(Charge, "job = ?", job.uid) if job.uid else []
        return Case(job, assessment_of(logbook, job), charges, stands, question)

    tonight = {job.id for job in night.jobs}
    unmerged = logbook.select(Job, "landing = 'pending'")
    refused = logbook.select(Job, "live = 1 AND +outcome IN ('failed', 'blocked')")  # + picks live's index
    earlier = [case(job) for job in unmerged + refused if job.id not in tonight]
    earlier = [each for each in earlier if each.waits or each.job.landing == "pending"]
    waiting = {each.job.key for each in earlier if each.waits}  # tonight only says that it skipped these
    latest = [case(job) for job in night.jobs if job.outcome != "skipped" or job.key not in waiting]
    place = {task.id: index for index, task in enumerate(tasks)}
    return sorted(latest, key=lambda each: place.get(each.job.key, len(place))) + earlier


def _days(logbook: Logbook, last: Date) -> list[Day]:
    dates = [(last - timedelta(days=back)).isoformat() for back in reversed(range(NIGHTS))]
    spent = dict(logbook.query("SELECT date, total(usd) FROM charges WHERE date >= ? GROUP BY 1", dates[0]))
    return [Day(date, spent.get(date, 0), logbook.recall(f"needed:{date}", int)) for date in dates]
