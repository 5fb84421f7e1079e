"""What the decision commands say, as JSON's data and as text."""

from typing import Any

from graph.decision_files import BACKWARDS, RELATIONS, DecisionRecord
from graph.decisions import Decisions


def described(decisions: Decisions, record: DecisionRecord) -> dict[str, Any]:
    standing = decisions.standing(record)
    return {
        "id": record.id,
        "title": record.title,
        "date": record.date.isoformat(),
        "topics": record.topics,
        "file": str(record.path),
        "current": standing == "current",
        "standing": standing,
        **{relation: _ids(decisions.older(record, relation)) for relation in RELATIONS},
        **{passive: _ids(decisions.newer(record, relation)) for passive, relation in BACKWARDS.items()},
    }


def history(decisions: Decisions, record: DecisionRecord) -> dict[str, Any]:
    later = decisions.lineage(record, forwards=True)
    return {
        **described(decisions, record),
        "replaced_by": _ids(later),
        "replaces": _ids(decisions.lineage(record, forwards=False)),
        "in_force": _ids([other for other in [record, *later] if decisions.standing(other) == "current"]),
    }


def current_text(decisions: Decisions, records: list[DecisionRecord]) -> str:
    lines = []
    for record in records:
        amendments = [
            other for other in decisions.newer(record, "amends") if decisions.standing(other) == "current"
        ]
        lines.append(_line(record) + (f"  (amended by {', '.join(_ids(amendments))})" if amendments else ""))
    return "\n".join(lines) or "no current decision"


def history_text(decisions: Decisions, record: DecisionRecord) -> str:
    standing = decisions.standing(record)
    verdict = "current" if standing == "current" else f"not current: {standing}"
    if successors := decisions.newer(record, "supersedes"):
        verdict += f" by {', '.join(_ids(successors))}"
    related = {
        "replaced by": decisions.lineage(record, forwards=True),
        "amended by": decisions.newer(record, "amends"),
        "implemented by": decisions.newer(record, "implements"),
        "replaces": decisions.lineage(record, forwards=False),
        "amends": decisions.older(record, "amends"),
        "implements": decisions.older(record, "implements"),
    }
    lines = [_line(record), f"{record.id} is {verdict}"]
    for label, others in related.items():
        if others:
            lines += [
                "",
                f"{label}:",
                *(f"  {_line(other)}  ({decisions.standing(other)})" for other in others),
            ]
    return "\n".join(lines)


def _line(record: DecisionRecord) -> str:
    topics = f"  [{', '.join(record.topics)}]" if record.topics else ""
    return " ".join(record.id.split()) + f"  {record.date}  {' '.join(record.title.split())}{topics}"


def _ids(records: list[DecisionRecord]) -> list[str]:
    return [record.id for record in records]
