"""What a judgement comes to: findings for the morning, and objections for the next attempt.

Only what the judge holds against a job has any effect. So it can lower a verdict, and never lift one.
"""

from health.assessment import Judgement, Point
from health.findings import Finding, Rule

CONTRADICTED = Rule("claim-contradicted", "You merge what the report describes, and get what the diff holds.")
MISSED = Rule("order-missed", "An order that is ticked off is not looked at again.")
UNASKED = Rule("unasked-change", "Nobody reviews a change that they do not know is there.")
NOT_JUDGED = Rule("not-judged", "Work that nobody compared with its order must not pass for work that was.")
PARTLY_JUDGED = Rule("partly-judged", "What the judge did not read may hold anything.")

_AGAINST = {
    "contradicted": (CONTRADICTED, "The judge finds a claim contradicted"),
    "missed": (MISSED, "The judge finds a part of the order missed"),
    "unasked": (UNASKED, "The judge finds a change that nobody asked for"),
}


def judge_findings(judgement: Judgement, *, to_be_merged: bool) -> list[Finding]:
    findings = []
    for point in judgement.points:
        if point.adverse:
            rule, opening = _AGAINST[point.verdict]
            findings.append(rule.found("warn", f"{opening}: {point.text}", _quoted(point) or point.why))
    if to_be_merged and judgement.extent == "partly":
        findings.append(PARTLY_JUDGED.found("warn", "It was only partly judged.", judgement.why))
    elif to_be_merged and judgement.extent == "not judged":
        findings.append(NOT_JUDGED.found("warn", "It was not judged.", judgement.why))
    return findings


def objections(judgement: Judgement) -> list[str]:
    return [
        "\n  ".join(filter(None, [f"{point.verdict}: {point.text}", point.why, _quoted(point)]))
        for point in judgement.points
        if point.adverse
    ]


def _quoted(point: Point) -> str:
    return f"{point.path}: {point.quote}" if point.quote else ""
