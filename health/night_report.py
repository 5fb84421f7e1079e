"""`pm/nights/<date>.md`: what the logbook holds on one night. What agents wrote in it stays text."""

from collections.abc import Iterator, Mapping

from health import summary
from health.assessment import Assessment
from health.skips import Skips, by_detail, sum_up
from pm.job import Job
from pm.status import NightRecord
from pm.text import code, dollars, duration, fenced, first_few, markdown_line, plural

_MOST_LISTED = 20


def night_report(night: NightRecord, assessments: Mapping[str, Assessment | None]) -> str:
    listed, summed_up = sum_up(night.jobs)
    parts = [
        f"# Night of {night.date}: {night.status}",
        markdown_line(night.summary()),
        "\n".join(f"- {markdown_line(remark)}" for remark in night.remarks()),
        *("\n".join(_job(night, job, assessments.get(job.key))) for job in listed),
        *("\n".join(_skips(skips)) for skips in summed_up),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _skips(skips: Skips) -> Iterator[str]:
    yield f"## {skips.title}\n"
    for jobs in by_detail(skips.jobs):
        keys = ", ".join(markdown_line(job.key) for job in jobs)
        yield f"- {keys}: {markdown_line(jobs[0].detail)}"


def _job(night: NightRecord, job: Job, assessment: Assessment | None) -> Iterator[str]:
    yield f"## {markdown_line(f'{job.key} {job.title}')}\n"
    reason = f" ({job.reason})" if job.reason else ""
    yield f"- Outcome: **{job.outcome}**{reason}. {markdown_line(job.detail)}".rstrip()
    if job.outcome == "skipped":
        return
    if job.commit and job.branch:
        where = f"{code(job.branch)} in {markdown_line(job.repo)}, {job.commit[:12]}"
        yield f"- {'On' if job.landing else 'Kept on'}: {where}"
    yield from (f"- {markdown_line(line)}" for line in (job.closing.lines() if job.closing else ()))
    yield f"- Files changed: {_listed(job.files)}"
    if job.checks:
        commands = " and ".join(code(check.command) for check in job.checks)
        yield f"- Check: {commands} {summary.went(job.before)} before and {summary.went(job.decided)} after"
    else:
        yield "- Check: none was named"
    if job.broken_by:
        yield f"- On the final tip its check fails, since {markdown_line(job.broken_by)}"
    if job.attempts:
        yield from _assessed(job, assessment)
    yield f"- Time: {duration(job.agent_seconds)} in {plural(job.attempts_spent, 'attempt')}"
    yield f"- Cost: {dollars(night.cost_usd(job.key))}"
    yield f"- Denials: {_listed(job.denials)}"
    yield from (f"- {markdown_line(remark)}" for remark in job.remarks)
    if also := summary.also_said(job):
        yield f"\nIt also said:\n\n{fenced(also)}"
    if job.decided and not job.decided.passed and job.decided.tail.strip():
        yield f"\nIts check printed:\n\n{fenced(job.decided.tail[-1500:])}"


def _assessed(job: Job, assessment: Assessment | None) -> Iterator[str]:
    if assessment and assessment.evidence:
        yield f"- Evidence: {markdown_line(summary.check(job, assessment))}"
    yield f"- Judge: {markdown_line(summary.judge(assessment))}"
    for finding in assessment.findings if assessment else ():
        evidence = f" {code(finding.evidence)}" if finding.evidence else ""
        yield f"- Finding ({finding.severity}, {finding.rule}): {markdown_line(finding.message)}{evidence}"


def _listed(names: list[str]) -> str:
    return first_few(list(map(code, names)), _MOST_LISTED) or "none"
