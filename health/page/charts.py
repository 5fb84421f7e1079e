"""The geometry of the timeline and of the nights' spend, in percent, so that both fit any screen."""

from dataclasses import dataclass
from datetime import date as Date
from datetime import datetime

from health.desk.facts import Day, Facts
from pm.job import Job


@dataclass(frozen=True)
class JobBar:
    job: Job
    x: float
    width: float
    seconds: float


@dataclass(frozen=True)
class Timeline:
    spans: list[JobBar]
    ticks: list[str]  # the times at its start, middle and end


def timeline(facts: Facts) -> Timeline | None:
    jobs = sorted((job for job in facts.night.jobs if job.started and job.attempts), key=_began)
    if not jobs:
        return None
    start = _began(jobs[0])
    whole = max(1, *(_began(job) + _lasted(facts, job) - start for job in jobs))
    spans = []
    for job in jobs:
        seconds = _lasted(facts, job)
        width = max(1, 100 * seconds / whole)
        x = min(100 * (_began(job) - start) / whole, 100 - width)
        spans.append(JobBar(job, round(x, 2), round(width, 2), seconds))
    form = "%H:%M" if whole >= 600 else "%H:%M:%S"
    return Timeline(spans, [f"{datetime.fromtimestamp(start + whole * part):{form}}" for part in (0, 0.5, 1)])


def _began(job: Job) -> float:
    return datetime.fromisoformat(job.started or "").timestamp()


def _lasted(facts: Facts, job: Job) -> float:
    end = job.ended or (facts.now.isoformat() if job.outcome == "running" else None)
    if end and (seconds := datetime.fromisoformat(end).timestamp() - _began(job)) > 0:
        return seconds
    return job.agent_seconds  # it was killed, or the clock was set back


@dataclass(frozen=True)
class Bar:
    day: Day
    x: float
    height: float


@dataclass(frozen=True)
class SpendChart:
    bars: list[Bar]
    bar_width: float
    cap_height: float
    ticks: list[str]
    most_needed: int


def spend(facts: Facts) -> SpendChart:
    days, cap = facts.days, facts.caps[0].limit_usd
    top, slot = max(cap, *(day.usd for day in days), 0.01), 100 / len(days)
    dates = [Date.fromisoformat(day.date) for day in (days[0], days[len(days) // 2], days[-1])]
    return SpendChart(
        bars=[
            Bar(day, round(slot * (n + 0.15), 2), round(max(100 * day.usd / top, 1.5 if day.usd else 0), 2))
            for n, day in enumerate(days)
        ],
        bar_width=round(slot * 0.7, 2),
        cap_height=round(100 * cap / top, 2),
        ticks=[f"{date.day} {date:%b}" for date in dates],
        most_needed=max(day.needed or 1 for day in days),
    )
