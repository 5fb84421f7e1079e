"""The desk's rules on jobs. Work that is merged, dropped, retried or out of the book needs nobody."""

from collections import Counter
from collections.abc import Iterator

from health.desk.concerns import Concern, Remedy, night
from health.desk.facts import Case, Facts
from health.desk.questions import answer
from health.judge.rules import NOT_JUDGED
from pm.agenda.tasks import shown
from pm.job import Job
from pm.text import one_line, plural

MERGE = "merge"  # the subject of whatever `night merge` settles
_SEVERAL_NIGHTS = 3
_ONE_BY_ONE = Remedy("Read each diff yourself", "night morning")
_NEED_AN_EDIT = ("book", "repo", "red-check", "agent")
_A_MATTER_OF_OPINION = ("review", "frozen", "no-report")  # refusals of work that may well be right


def on_jobs(facts: Facts) -> Iterator[Concern]:
    for case in facts.cases:
        yield from _outcome(facts, case)
        yield from _assessed(facts, case)
        yield from _broken(facts, case.job)


def _outcome(facts: Facts, case: Case) -> Iterator[Concern]:
    job = case.job
    if job.outcome in ("failed", "blocked"):
        when = "" if job.date == facts.night.date else f" on {job.date}"
        fate = "Blocked" if job.outcome == "blocked" else f"Failed ({job.reason})"
        remedy = _remedy(facts, case)
        last_line = (
            job.decided.tail.strip().rpartition("\n")[2] if job.decided and job.reason == "check" else ""
        )
        message = f"{fate}{when}: {job.detail}" if job.detail else f"{fate}{when}."
        yield Concern(f"job-{job.outcome}", "warn" if remedy else "info", message, last_line, job.key, remedy)
    elif job.outcome == "unchecked":
        yield Concern(
            "unchecked", "info", job.detail or "No check was named, so nothing proves it.", job=job.key
        )
    elif job.outcome == "skipped" and job.reason in _NEED_AN_EDIT and case.stands:
        yield _skipped(facts, job)


def _skipped(facts: Facts, job: Job) -> Concern:
    order = next((task.order for task in facts.tasks if task.id == job.key), None)
    where = f"{shown(facts.workspace, order.file)}:{order.line}" if order else "the order"
    remedy = {
        "red-check": Remedy("Once it passes", "night run"),
        "repo": Remedy("Mend it, then confirm with", "night tonight"),
    }.get(job.reason or "", Remedy(f"Edit {where}, then confirm with", "night tonight"))
    shared = f"{job.reason} {job.repo}" if job.reason in ("repo", "red-check") else ""
    return Concern(f"skipped-{job.reason}", "warn", f"Skipped: {job.detail}", "", job.key, remedy, shared)


def _assessed(facts: Facts, case: Case) -> Iterator[Concern]:
    findings = case.assessment.findings if case.assessment else []
    # When the judge is out, it is out for every job, and that is one thing.
    only_unjudged = {f.rule for f in findings if f.severity != "info"} == {NOT_JUDGED.name}
    for finding in findings:
        grave = finding.severity == "critical"
        remedy = None if finding.severity == "info" else _remedy(facts, case, grave=grave)
        severity = finding.severity if remedy else "info"
        subject = ""
        if remedy and only_unjudged and case.job.landing:
            remedy, subject = _ONE_BY_ONE, finding.rule
        yield Concern(
            finding.rule, severity, finding.message, finding.evidence, case.job.key, remedy, subject
        )


def _remedy(facts: Facts, case: Case, *, grave: bool = False) -> Remedy | None:
    """What settles a job that has something against it; None if it is settled already."""
    job = case.job
    if case.vouched_for:
        return None
    if job.landing == "pending":
        if grave:
            return Remedy("Take it off the branch", night("drop", facts.name(job)))
        return Remedy("Read its diff; if it is fine", night("merge", facts.name(job)))
    if job.accepted and not job.landing and case.stands:  # it delivered a note
        return Remedy("Tick its box if its note is good, or else", night("retry", job.key))
    if not case.waits:
        return None
    if case.decision:
        return answer(case.decision)
    if job.outcome == "blocked":
        return Remedy("Once it can go on", night("retry", job.key))
    if job.commit and job.reason in _A_MATTER_OF_OPINION and not grave:
        return Remedy("Read its diff; to take it all the same", night("accept", job.key))
    if job.commit and job.reason == "conflict":
        return Remedy("Finish it by hand", night("open", job.key))
    return Remedy("Edit its order, or try again", night("retry", job.key))


def _broken(facts: Facts, job: Job) -> Iterator[Concern]:
    """The blame is on the later job, since dropping that one mends the branch."""
    if not job.broken_by or job.landing == "dropped":
        return
    culprit = next((case.job for case in facts.cases if case.job.key == job.broken_by), None)
    checks = " and ".join(check.command for check in job.checks)
    if culprit and culprit.landing == "pending":
        remedy = Remedy("Take it off the branch", night("drop", facts.name(culprit)))
        yield Concern(
            "broke-check", "critical", f"It broke the check of {job.key}.", checks, culprit.key, remedy
        )
    elif job.landing == "pending" and not (culprit and culprit.landing == "dropped"):
        remedy = Remedy("Mend it by hand", night("open", facts.name(job)))
        message = f"Its check fails on the branch, since {job.broken_by}."
        yield Concern("broke-check", "critical", message, checks, job.key, remedy)


def on_merging(facts: Facts, doubted: set[str]) -> Iterator[Concern]:
    """The merge is the morning's reward, and no warning until work piles up. It leaves out the `doubted`."""
    pending, held = facts.pending, set(doubted)
    for job in sorted(pending, key=lambda job: job.id):
        held |= {job.key} if held.intersection(job.needs) else set()
    ready = [job for job in pending if job.key not in held]
    keys = list(dict.fromkeys(job.key for job in ready))
    # A plain merge would also tick the box of a note that is in doubt.
    notes = {case.job.key for case in facts.cases if case.job.accepted and not case.job.landing}
    remedy = Remedy("Merge", night("merge", *(keys if ready != pending or notes & doubted else ())))
    if ready:
        branches = ", ".join(dict.fromkeys(job.branch or job.repo for job in ready))
        message = f"{plural(len(ready), 'job')} on {branches}: {one_line(', '.join(keys))}."
        yield Concern("ready-to-merge", "info", message, remedy=remedy, subject=MERGE)
    else:
        remedy = _ONE_BY_ONE
    if len(dates := {job.date for job in pending}) >= _SEVERAL_NIGHTS:
        message = f"The work of {len(dates)} nights is unmerged, the oldest from {min(dates)}."
        yield Concern("unmerged-nights", "warn", message, remedy=remedy, subject=MERGE)
    turned_away = {c.job.repo for c in facts.cases if c.job.reason == "unmerged" and c.stands}
    for repo, count in Counter(job.repo for job in pending).items():
        if repo in turned_away and count >= facts.book.charter.max_unmerged_jobs:
            message = f"{repo} gets no new work while it has {plural(count, 'unmerged job')}."
            yield Concern("skipped-unmerged", "warn", message, remedy=remedy, subject=MERGE)
