"""Mermaid flowcharts. Node names are generated and labels escaped, so no title can become syntax."""

import re
from itertools import pairwise

from graph import analysis
from graph.decision_files import RELATIONS
from graph.decisions import Decisions
from graph.plan import Plan

_ARROWS = {"needs": "-->", "requires_terminal": "-->|done or dropped|", "after": "-.->|after|"}
_STYLES = {
    "critical": "stroke:#d9480f,stroke-width:3px",
    "done": "fill:#d3f9d8,color:#1b4332",
    "dropped": "fill:#e9ecef,color:#495057,stroke-dasharray:4",
    "blocked": "fill:#ffe3e3,color:#7a1212",
    "current": "fill:#d3f9d8,color:#1b4332",
    "former": "fill:#e9ecef,color:#495057,stroke-dasharray:4",
}


def plan_chart(plan: Plan) -> str:
    """Arrows run from a prerequisite to what waits on it. The critical path is drawn thick."""
    names = {item.id: f"n{index}" for index, item in enumerate(plan.leaves)}
    path = analysis.critical_path(plan.leaves)
    steps = set(pairwise(path))
    lines = ["flowchart TD"]
    lines += [_node(names[item.id], f"{item.entry.id or ''} {item.title}") for item in plan.leaves]
    for item in plan.leaves:
        for kind, arrow in _ARROWS.items():
            for other in getattr(item, kind):
                drawn = re.sub(r"-\.?->", "==>", arrow) if (other, item.id) in steps else arrow
                lines.append(f"{names[other]} {drawn} {names[item.id]}")
    classes = {
        "done": [item.id for item in plan.leaves if item.state == "done"],
        "dropped": [item.id for item in plan.leaves if item.state == "dropped"],
        "blocked": list(analysis.blocked(plan.leaves)),
        "critical": path,
    }
    for style, members in classes.items():
        lines += _styled(style, [names[member] for member in members])
    return "\n  ".join(lines)


def decision_chart(decisions: Decisions) -> str:
    """Arrows run from the newer record to the one that it names."""
    names = {record.id: f"n{index}" for index, record in enumerate(decisions.records)}
    lines = ["flowchart BT"]
    lines += [_node(names[record.id], f"{record.id} {record.title}") for record in decisions.records]
    for record in decisions.records:
        for relation in RELATIONS:
            arrow = "-->" if relation == "supersedes" else "-.->"
            for other in decisions.older(record, relation):
                lines.append(f"{names[record.id]} {arrow}|{relation}| {names[other.id]}")
    current = {record.id for record in decisions.current()}
    lines += _styled("current", [node for name, node in names.items() if name in current])
    lines += _styled("former", [node for name, node in names.items() if name not in current])
    return "\n  ".join(lines)


def _node(name: str, label: str) -> str:
    label = " ".join(label.split()) or "(untitled)"
    label = label if len(label) <= 80 else label[:79] + "…"
    escaped = re.sub(r"[^\w .,/'?!+=…-]", lambda match: f"#{ord(match[0])};", label)
    return f'{name}["{escaped}"]'


def _styled(style: str, nodes: list[str]) -> list[str]:
    return [f"classDef {style} {_STYLES[style]}", f"class {','.join(nodes)} {style}"] if nodes else []
