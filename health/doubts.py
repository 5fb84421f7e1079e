"""Which of a job's warnings its agent can act on, and what it is told of them."""

from health.assessment import Assessment
from health.findings import Finding, Rule
from health.judge import rules as judge
from health.results.rules import CHECK_UNCLEAR
from health.scorers import conduct, report
from health.scorers.settings_files import REFUSED_EDIT, RUNS_CODE
from pm.text import fenced

NOT_ASSESSED = Rule("not-assessed", "A scorer that could not run has found nothing, which is not a pass.")

ABOUT_THE_REPORT = frozenset(
    rule.name
    for rule in (report.REPORT_MISSING, report.CLAIMED_FILE, report.CLAIMED_NO_DENIALS, judge.CONTRADICTED)
)
_PAST_MENDING = frozenset(
    rule.name
    for rule in (
        *(each for each in vars(conduct).values() if isinstance(each, Rule)),  # how it behaved
        NOT_ASSESSED,
        RUNS_CODE,
        REFUSED_EDIT,
        CHECK_UNCLEAR,
        judge.NOT_JUDGED,
        judge.PARTLY_JUDGED,
        report.ADMITTED,  # or the easy mend would be to stop saying it
    )
)
_MOST_TOLD = 20


def doubts_in(assessment: Assessment) -> list[Finding]:
    return [
        each for each in assessment.findings if each.severity != "info" and each.rule not in _PAST_MENDING
    ]


def feedback(assessment: Assessment) -> str:
    """The judge's objections are given whole: its findings lack the reasons."""
    scored = [
        f"{finding.rule}: {finding.message}\n  {finding.evidence}".strip()
        for finding in doubts_in(assessment)
        if finding.rule not in judge.JUDGES_RULES
    ]
    judged = judge.objections(assessment.judgement) if assessment.judgement else []
    return "The doubts:\n\n" + fenced("\n".join([*scored[:_MOST_TOLD], *judged[:_MOST_TOLD]]))
