"""The desk's rules on jobs. Work that is merged, dropped, retried or out of the book needs nobody."""

from collections import Counter
from collections.abc import Iterator

from health import summary
from health.desk.concerns import Concern, Remedy
from health.desk.facts import Case, Facts
from health.judge.rules import NOT_JUDGED
from pm import choosing
from pm.decisions.page import Decision
from pm.job import OFF_THE_BRANCH, Job, Reason, Trait
from pm.text import night_command, one_line, plural
from pm.waiting import Wait, what_happened

MERGE = "merge"  # the subject of whatever `night merge` settles
_SEVERAL_NIGHTS = 3
_DOCTOR = Remedy("Mend that, then confirm with", "night doctor")
_ONE_BY_ONE = Remedy("Read each diff yourself", "night morning")
OLD_DECISION = "old-decision"
_OLD_NIGHTS = 3


def on_jobs(facts: Facts) -> Iterator[Concern]:
    for case in facts.cases:
        if case.job.gone and not case.job.landing and case.wait != Wait.NOTHING:
            yield Concern("commit-gone", "info", f"{case.job.key}: {what_happened(case.job)}")
        yield from _outcome(facts, case)
        if case.job.revision_failure and case.wait in (Wait.MERGE, Wait.TICK):
            remedy = Remedy("Take it as it was, or revise it again", "night morning")
            yield Concern("revision-failed", "warn", case.job.revision_failure, "", case.job.key, remedy)
        yield from _assessed(facts, case)
        yield from _broken(facts, case.job)


def _outcome(facts: Facts, case: Case) -> Iterator[Concern]:
    job = case.job
    if case.trouble and case.wait in (Wait.MERGE, Wait.CHOICE, Wait.RETRY):
        yield Concern("repo-trouble", "warn", case.trouble, "", job.key, _DOCTOR, f"repo {job.repo}")
    elif case.wait == Wait.CHOICE:
        yield Concern(f"job-{job.landing}", "warn", what_happened(job), "", job.key, _remedy(facts, case))
    elif case.wait == Wait.MERGE and (need := facts.waits.lacks(job)):
        yield Concern("job-waits", "info", f"It needs {need.key}, which is {need.landing}.", job=job.key)
    elif case.wait == Wait.MERGE and "merge" not in facts.waits.actions(job):
        yield Concern(
            "job-conflicts", "warn", "It conflicts with the base.", "", job.key, _remedy(facts, case)
        )
    elif job.outcome in ("failed", "blocked"):
        when = "" if job.date == facts.night.date else f" on {job.date}"
        fate = "Blocked" if job.outcome == "blocked" else f"Failed ({job.reason})"
        remedy = _remedy(facts, case)
        last_line = (
            job.decided.tail.strip().rpartition("\n")[2] if job.decided and job.reason == Reason.CHECK else ""
        )
        message = f"{fate}{when}: {job.detail}" if job.detail else f"{fate}{when}."
        if job.is_tried_again and case.wait == Wait.NIGHT:  # a registry may have been down, or setup be wrong
            remedy = Remedy("The next night tries again. To see now whether it would work", "night doctor")
        yield Concern(f"job-{job.outcome}", "warn" if remedy else "info", message, last_line, job.key, remedy)
    elif job.outcome == "unchecked":
        yield Concern(
            "unchecked", "info", job.detail or "No check was named, so nothing proves it.", job=job.key
        )
    elif case.wait == Wait.MENDING and job.reason != Reason.UNMERGED:
        yield _skipped(facts, job)
    elif job.reason == Reason.ISSUE:
        for issue in (each for each in facts.book.issues if each.order.key == job.key and each.refusal):
            remedy = Remedy("Confirm with", "night tonight")
            yield Concern("skipped-issue", "warn", f"Skipped: {issue.refusal}", "", job.key, remedy)


def _skipped(facts: Facts, job: Job) -> Concern:
    order = next((task.order for task in facts.tasks if task.id == job.key), None)
    where = f"{facts.workspace.relative(order.file)}:{order.line}" if order else "the order"
    remedy = {
        Reason.RED_CHECK: Remedy("Once it passes", "night run"),
        Reason.REPO: Remedy("Mend it, then confirm with", "night tonight"),
        Reason.ACCOUNT: Remedy("Edit pm/CHARTER.md, then confirm with", "night tonight"),
    }.get(job.reason or Reason.BOOK)
    shared = f"{job.reason} {job.repo}" if remedy else ""  # one cause for all of the repository's orders
    remedy = remedy or Remedy(f"Edit {where}, then confirm with", "night tonight")
    error = summary.check_error(facts.workspace, job.before)
    return Concern(f"skipped-{job.reason}", "warn", f"Skipped: {job.detail}", error, job.key, remedy, shared)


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
    job, offered = case.job, facts.waits.actions(case.job)

    def remedy(lead: str, verb: str) -> Remedy:
        return Remedy(lead, facts.waits.command(verb, job), verb)

    if case.trouble and offered:
        return _DOCTOR
    if case.wait == Wait.CHOICE:
        verb = next(verb for verb in ("accept", "retry", "drop") if verb in offered)
        if verb == "drop":
            dropped = [each.key for each in facts.waits.brought_with(job) if each.landing == "dropped"]
            or_wait = f"It can be accepted once {dropped[0]} is back or done again. " if dropped else ""
            return remedy(f"{or_wait}To let it go", verb)
        leads = {"accept": "To have it back on the night branch", "retry": "To have it done again"}
        return remedy(f"To let it go, {facts.waits.command('drop', job)}. {leads[verb]}", verb)
    if case.wait == Wait.MERGE and (need := facts.waits.lacks(job)):
        return remedy(f"Settle {need.key} first, or else", "drop")
    if case.wait == Wait.MERGE and "merge" not in offered:
        return remedy(f"Merge the base into {job.branch} by hand, or else", "drop")
    if job.reason == Reason.BY_HAND:
        return None
    if case.wait == Wait.MERGE and grave:
        return remedy("Take it off the branch", "drop")
    if case.wait == Wait.MERGE and (pull := facts.pull_of(job)):
        return remedy(f"Review {pull.url}, and merge it there if it is fine. Or else", "drop")
    if case.wait == Wait.MERGE:
        return remedy("Read its diff; if it is fine", "merge")
    if case.wait == Wait.TICK and job.is_note:
        return remedy("Tick its box if its note is good, or else", "retry")
    if case.wait != Wait.RETRY:
        return None
    if decision := facts.waits.question(job):
        return answer(decision)
    if job.outcome == "blocked":
        return remedy("Once it can go on", "retry")
    if "accept" in offered and job.has(Trait.OPINION) and not grave:
        return remedy("Read its diff; to take it all the same", "accept")
    if job.commit and job.reason == Reason.CONFLICT:
        return remedy("Finish it by hand", "open")
    return remedy("Edit its order, or try again", "retry")


def _broken(facts: Facts, job: Job) -> Iterator[Concern]:
    """The blame is on the later job, since dropping that one mends the branch."""
    if not job.broken_by or job.landing in OFF_THE_BRANCH:
        return
    culprit = next((case.job for case in facts.cases if case.job.key == job.broken_by), None)
    checks = " and ".join(check.command for check in job.checks)
    if culprit and culprit.landing == "pending":
        remedy = Remedy("Take it off the branch", facts.waits.command("drop", culprit), "drop")
        yield Concern(
            "broke-check", "critical", f"It broke the check of {job.key}.", checks, culprit.key, remedy
        )
    elif job.landing == "pending" and not (culprit and culprit.landing in OFF_THE_BRANCH):
        remedy = Remedy("Mend it by hand", facts.waits.command("open", job))
        message = f"Its check fails on the branch, since {job.broken_by}."
        yield Concern("broke-check", "critical", message, checks, job.key, remedy)


def on_merging(facts: Facts, doubted: set[str]) -> Iterator[Concern]:
    """Unmerged work is a warning only once it piles up. The offered merge leaves out the `doubted`."""
    pending = facts.pending
    unoffered = [job for job in pending if not facts.pull_of(job)]
    ready = [
        job
        for job in unoffered or pending
        if doubted.isdisjoint(each.key for each in facts.waits.brought_with(job))
    ]
    keys = choosing.keys(ready)
    # A plain merge would also tick the box of a note that is in doubt.
    notes = {case.job.key for case in facts.cases if case.job.is_note}
    names = facts.waits.named("merge", *ready) if ready != pending or notes & doubted else []
    remedy = Remedy("Merge", night_command("merge", *names), "merge", tuple(names))
    if not unoffered:
        remedy = Remedy("Merge on the forge; then, to tick the boxes", "night merge --pr", "pull")
    if ready:
        branches = ", ".join(dict.fromkeys(job.branch or job.repo for job in ready))
        message = f"{plural(len(ready), 'job')} on {branches}: {one_line(', '.join(keys))}."
        yield Concern("ready-to-merge", "info", message, remedy=remedy, subject=MERGE)
    else:
        remedy = _ONE_BY_ONE
    if len(dates := {job.date for job in pending}) >= _SEVERAL_NIGHTS:
        message = f"The work of {len(dates)} nights is unmerged, the oldest from {min(dates)}."
        yield Concern("unmerged-nights", "warn", message, remedy=remedy, subject=MERGE)
    turned_away = {
        c.job.repo for c in facts.cases if c.job.reason == Reason.UNMERGED and c.wait == Wait.MENDING
    }
    for repo, count in Counter(job.repo for job in pending).items():
        if repo in turned_away and count >= facts.book.charter.max_unmerged_jobs:
            message = f"{repo} gets no new work while it has {plural(count, 'unmerged job')}."
            yield Concern("skipped-unmerged", "warn", message, remedy=remedy, subject=MERGE)


def answer(decision: Decision) -> Remedy:
    if decision.patch:
        return Remedy("See the change that it proposes", f"night decide {decision.id} --apply")
    return Remedy("Answer it", f'night decide {decision.id} "answer"')


def on_decisions(facts: Facts) -> Iterator[Concern]:
    # The blocked job asks these itself.
    blocking = {facts.waits.question(case.job) for case in facts.cases if case.wait == Wait.RETRY}
    for decision in facts.decisions:
        job, remedy, blocks = decision.job or None, answer(decision), decision in blocking
        subject, asks = ("", ".") if blocks else (decision.id, f": {decision.question}")
        if (age := _age(facts, decision)) >= _OLD_NIGHTS:
            message = f"{decision.id} has waited for {age} nights{asks}"
            yield Concern(OLD_DECISION, "warn", message, decision.context, job, remedy, subject)
        elif not blocks:
            yield Concern(
                "decision", "info", f"{decision.id} asks{asks}", decision.context, job, remedy, subject
            )


def _age(facts: Facts, decision: Decision) -> int:
    try:
        return facts.age(decision.date)
    except ValueError:  # the person wrote it, with no date
        return 0
