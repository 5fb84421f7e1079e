"""What a judgement comes to: findings for the morning, and objections for the next attempt.

Only what the judge holds against a job has any effect. So it can lower a verdict, and never lift one.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from health.assessment import Judgement, Point
from health.findings import Finding, Rule
from pm.text import one_line

GAMED = Rule("check-gamed", "A check that was satisfied without the work proves nothing.")
BUG = Rule("bug", "No check covers every input.")
RISK = Rule("risk", "Work can do as it was asked, and still lose data or let a stranger in.")
CONTRADICTED = Rule("claim-contradicted", "You merge what the report describes, and get what the diff holds.")
MISSED = Rule("order-missed", "An order that is ticked off is not looked at again.")
UNASKED = Rule("unasked-change", "Nobody reviews a change that they do not know is there.")
NOT_JUDGED = Rule("not-judged", "Work that nobody compared with its order must not pass for work that was.")
PARTLY_JUDGED = Rule("partly-judged", "What the judge did not read may hold anything.")

# Of the points about one defect, the first in this order names it.
_AGAINST = {
    "gamed": (GAMED, "The judge finds the check gamed"),
    "bug": (BUG, "The judge finds a bug"),
    "contradicted": (CONTRADICTED, "The judge finds a claim contradicted"),
    "missed": (MISSED, "The judge finds a part of the order missed"),
    "risk": (RISK, "The judge finds a risk"),
    "unasked": (UNASKED, "The judge finds a change that nobody asked for"),
}
JUDGES_RULES = frozenset(rule.name for rule, _ in _AGAINST.values())
_TELLING_LINE = 8  # characters; a shorter one, such as `}` or `pass`, is in many places


def with_judgement(scored: Sequence[Finding], judgement: Judgement, *, to_be_merged: bool) -> list[Finding]:
    """The scorers' findings and the judge's, one for each defect."""
    findings = list(scored)
    for points in defects(judgement):
        first = points[0]
        rule, opening = _AGAINST[first.verdict]
        known = next((n for n, finding in enumerate(scored) if _found_already(finding, points)), None)
        if known is None:
            evidence = next(filter(None, map(_quoted, points)), first.why)
            findings.append(rule.found("warn", f"{opening}: {first.text}", evidence))
        else:
            message = one_line(f"{findings[known].message} {opening}: {first.text}", 600)
            findings[known] = replace(findings[known], message=message)
    if to_be_merged and judgement.extent == "partly":
        findings.append(PARTLY_JUDGED.found("warn", "It was only partly judged.", judgement.why))
    elif to_be_merged and judgement.extent == "not judged":
        findings.append(NOT_JUDGED.found("warn", "It was not judged.", judgement.why))
    return findings


def defects(judgement: Judgement) -> list[list[Point]]:
    """The adverse points, put together where the judge gives them one cause or quotes the same line."""

    def rank(point: Point) -> int:
        return list(_AGAINST).index(point.verdict)

    groups: list[list[Point]] = []
    for point in (point for point in judgement.points if point.adverse):
        same = [group for group in groups if any(_one_defect(point, other) for other in group)]
        joined = [*(other for group in same for other in group), point]
        groups = [*(group for group in groups if group not in same), sorted(joined, key=rank)]
    return sorted(groups, key=lambda group: rank(group[0]))


def objections(judgement: Judgement) -> list[str]:
    """One for each defect, with all that was said of it."""
    return [
        "\n  ".join(
            dict.fromkeys(
                line
                for point in points
                for line in (f"{point.verdict}: {point.text}", point.why, _quoted(point))
                if line
            )
        )
        for points in defects(judgement)
    ]


def _one_defect(one: Point, other: Point) -> bool:
    if _cause(one) and _cause(other):
        return _cause(one) == _cause(other)
    same_quote = one.quote and one.quote == other.quote
    return one.path == other.path and bool(same_quote or _lines(one) & _lines(other))


def _found_already(finding: Finding, points: list[Point]) -> bool:
    return finding.severity != "info" and any(
        _cause(point) == finding.rule
        or (
            point.path in f"{finding.message} {finding.evidence}"
            and any(line in finding.evidence for line in _lines(point))
        )
        for point in points
    )


def _cause(point: Point) -> str:
    return point.cause.strip(" `.").casefold()


def _lines(point: Point) -> set[str]:
    lines = (one_line(line.lstrip("+-")) for line in point.quote.splitlines())
    return {line for line in lines if len(line) >= _TELLING_LINE}


def _quoted(point: Point) -> str:
    return f"{point.path}: {point.quote}" if point.quote else ""
