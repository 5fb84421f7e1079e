"""The sentences that the markdown and the page share. They are plain text: whoever shows one escapes it."""

import re
from collections import Counter
from datetime import date as Date
from statistics import mean

from health.assessment import Assessment
from health.desk.facts import NIGHTS, Case, Facts
from health.desk.jobs import MERGE
from health.desk.verdict import Need, Verdict
from pm.job import Checked, Job
from pm.text import dollars, duration, one_line, plural

_WEEK = 7


def subtitle(facts: Facts) -> str:
    night = facts.night
    if not night.runs:
        return "No night has run yet."
    day, age = Date.fromisoformat(night.date), facts.age(night.date)
    when = f"Night of {day:%a} {day.day} {day:%b %Y}" + (f", {age} nights ago" if age > 1 else "")
    counts = ", ".join(f"{n} {outcome}" for outcome, n in Counter(j.outcome for j in night.jobs).items())
    running = ", still running" if night.status == "running" else ""
    return f"{when}{running}: {counts or 'no job'}."


def title(facts: Facts, need: Need) -> str:
    """Whom a need is about; empty where its reason says so itself."""
    if need.concerns[0].about == MERGE:
        return "Ready to merge" if need.is_plain_merge else "Unmerged work is piling up"
    titles = {case.job.key: case.job.title for case in reversed(facts.cases)}
    if len(need.jobs) == 1:
        return f"{need.jobs[0]} {one_line(titles.get(need.jobs[0], ''), 100)}".strip()
    return one_line(", ".join(need.jobs))


def state(case: Case) -> str:
    job = case.job
    landing = "unmerged" if job.landing == "pending" else job.landing
    retried = "will be retried" if job.retry else ""
    return ", ".join(filter(None, [job.state, landing or retried]))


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
        f"about {cost}" if bases & {"estimated", "unknown"} == {"estimated"} else cost,
    ]
    return " · ".join(filter(None, parts))


def check(job: Job, assessment: Assessment | None) -> str:
    if not job.checks:
        return "unchecked: no check was named"
    proof = "; its new tests fail on the old code" if job.old_code and not job.old_code.passed else ""
    evidence = f" ({assessment.evidence})" if assessment and assessment.evidence else ""
    return f"{_colour(job.before)} before, {_colour(job.decided)} after{proof}{evidence}"


def check_output(facts: Facts, job: Job) -> str:
    """The end of what a failed check printed. Its copy is gone, so paths in it are made the repository's."""
    tail = job.decided.tail if job.decided and not job.decided.passed else ""
    in_a_copy = rf"(?:/[^/\s\"']+)+/{facts.workspace.id}/[^/\s]+/copy/"
    return re.sub(in_a_copy, "", tail.strip()[-4000:])[-1500:]


def _colour(checked: Checked | None) -> str:
    return "not run" if checked is None else "green" if checked.passed else "red"


def judge(assessment: Assessment | None) -> str:
    judgement = assessment and assessment.judgement
    if not judgement:
        return "not judged (the judge is off)" if assessment else "not judged"
    if judgement.extent == "not judged":
        return f"not judged. {judgement.why}".strip()
    named = {"bug": "bug", "risk": "risk", "gamed": "gamed check"}
    defects = Counter(named[point.verdict] for point in judgement.defects)
    kinds = (("claim", judgement.claims), ("order part", judgement.parts), ("change", judgement.unasked))
    tally = Counter((noun, point.verdict) for noun, points in kinds for point in points)
    counts = ", ".join(
        [
            *(plural(n, noun) for noun, n in defects.items()),
            *(f"{plural(n, noun)} {verdict}" for (noun, verdict), n in tally.items()),
        ]
    )
    partly = f"; partly judged. {judgement.why}" if judgement.extent == "partly" else ""
    return (counts or "nothing to say") + partly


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
    for tally in facts.tallies:
        if tally.severity != "info":
            total[tally.rule] += tally.findings
            recent[tally.rule] += tally.findings if tally.date >= facts.days[-_WEEK].date else 0
    return [(rule, count, recent[rule]) for rule, count in total.most_common(5)]


def findings_trend(facts: Facts) -> str:
    rules = [f"{rule} {count} ({recent} this week)" for rule, count, recent in frequent_findings(facts)]
    return f"Warnings in {NIGHTS} nights: {', '.join(rules)}" if rules else ""
