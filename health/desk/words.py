"""The sentences that the markdown and the page share. They are plain text: whoever shows one escapes it."""

from collections import Counter
from datetime import date as Date
from statistics import mean

from health.desk.facts import NIGHTS, Case, Facts
from health.desk.jobs import MERGE
from health.desk.verdict import Need, Verdict
from pm.text import dollars, duration, first_few, one_line, plural

_WEEK = 7


def subtitle(facts: Facts) -> str:
    night = facts.night
    if not night.runs:
        return "No night has run yet."
    day, age = Date.fromisoformat(night.date), facts.age(night.date)
    when = f"Night of {day:%a} {day.day} {day:%b %Y}" + (f", {age} nights ago" if age > 1 else "")
    running = ", still running" if night.status == "running" else ""
    return f"{when}{running}: {night.counts()}."


def title(facts: Facts, need: Need) -> str:
    """Whom a need is about; empty where its reason says so itself."""
    if need.concerns[0].about == MERGE:
        return "Ready to merge" if need.is_plain_merge else "Unmerged work is piling up"
    titles = {case.job.key: case.job.title for case in reversed(facts.cases)}
    if len(need.jobs) == 1:
        return f"{need.jobs[0]} {one_line(titles.get(need.jobs[0], ''), 100)}".strip()
    return first_few(need.jobs)


def state(case: Case) -> str:
    job = case.job
    landing = "unmerged" if job.landing == "pending" else job.landing
    retried = "will be retried" if job.retry else ""
    revision = "will be revised" if job.awaits_revision else "a revision" if job.revises else ""
    return ", ".join(filter(None, [job.state, landing or retried, revision]))


def effort(case: Case) -> str:
    job, bases = case.job, {charge.basis for charge in case.charges}
    cost = dollars(sum(charge.cost_usd or 0 for charge in case.charges))
    if "unknown" in bases or any(charge.cost_usd is None for charge in case.charges):
        cost = "cost unknown"
    parts = [
        plural(len(job.files), "file"),
        duration(job.agent_seconds),
        plural(job.attempts_spent, "attempt") if job.attempts_spent > 1 else "",
        plural(len(job.denials), "denial") if job.denials else "",
        f"on {job.worker}" if job.worker else "",
        f"about {cost}" if bases & {"estimated", "unknown"} == {"estimated"} else cost,
    ]
    return " · ".join(filter(None, parts))


def spend(facts: Facts) -> str:
    night, share = facts.night, facts.share_of_week
    if night.billed or not night.charges:
        return night.spend()
    if share is None:
        return f"{night.spend()}; how much of your weekly limit this used is not known yet"
    return f"about {share:.1f}% of the plan's week, or {night.spend()}"


def needed_trend(verdict: Verdict) -> str:
    counts = [day.needed for day in verdict.facts.days if day.needed is not None]
    if len(counts) < 2:
        return ""
    recent, before = counts[-_WEEK:], counts[-2 * _WEEK : -_WEEK]
    trend = f"{mean(recent):.1f} a night over the last {len(recent)}"
    if before:
        change = round(mean(recent), 1) - round(mean(before), 1)
        trend += f", {'up from' if change > 0 else 'down from' if change else 'as with'} {mean(before):.1f}"
    return trend


def frequent_findings(facts: Facts) -> list[tuple[str, int, int]]:
    """The rules that warned most, each with its count in all the nights read and in the last week of them."""
    total: Counter[str] = Counter()
    recent: Counter[str] = Counter()
    for date, rule, severity, count in facts.tallies:
        if severity != "info":
            total[rule] += count
            recent[rule] += count if date >= facts.days[-_WEEK].date else 0
    return [(rule, count, recent[rule]) for rule, count in total.most_common(5)]


def findings_trend(facts: Facts) -> str:
    rules = [f"{rule} {count} ({recent} this week)" for rule, count, recent in frequent_findings(facts)]
    return f"Warnings in {NIGHTS} nights: {', '.join(rules)}" if rules else ""
