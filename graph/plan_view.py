"""What `graph plan` says about a plan, as JSON's data and as text."""

from collections import Counter
from typing import Any

from graph import analysis
from graph.checklist import Entry
from graph.estimates import written
from graph.plan import Item, Plan


def summary(plan: Plan) -> dict[str, Any]:
    """`items` has every checkbox and every task. The rest is about leaves, since a group is no work."""
    counted = [item.entry for item in plan.items if item.entry.kind == "box" or not item.entry.steps]
    counted += [*plan.criteria, *(step for item in plan.items for step in item.entry.steps)]
    counts, tasks = Counter(entry.state for entry in counted), Counter(item.state for item in plan.leaves)
    waves, path = analysis.waves(plan.leaves), analysis.critical_path(plan.leaves)
    working = {name for wave in waves for name in wave}
    estimated = any(item.estimate_minutes is not None and item.id in working for item in plan.leaves)
    slack = analysis.slack(plan.leaves) if estimated else {}
    blocked = analysis.blocked(plan.leaves, {item.id: item.hold for item in plan.leaves})
    return {
        "counts": {state: counts[state] for state in ("open", "done", "dropped")},
        "tasks": {state: tasks[state] for state in ("open", "done", "dropped")},
        "ready": analysis.ready(plan.leaves),
        "waves": waves,
        "critical_path": path,
        "critical_path_minutes": analysis.remaining_path(plan.leaves)[path[0]] if estimated else None,
        "blocked": [{"id": name, "why": why} for name, why in blocked.items()],
        "states_edges": plan.states_edges,
        "tag": plan.tag or None,
        "items": [
            *(each for item in plan.items for each in _with_steps(item, slack.get(item.id))),
            *_boxes("criteria", plan.criteria, "criterion"),
        ],
        "warnings": [{"line": warning.line, "message": warning.message} for warning in plan.warnings],
    }


def text(data: dict[str, Any]) -> str:
    items = {item["id"]: item for item in data["items"]}
    on_hold = sum(bool(item["hold"]) for item in data["items"])
    lines = [_counted(data["counts"], on_hold) + (f", in the tag {data['tag']}" if data["tag"] else "")]
    if any(item["kind"] in ("step", "criterion") for item in data["items"]):
        lines.append(f"as tasks, without steps and criteria: {_counted(data['tasks'])}")
    lines.append(f"ready now: {', '.join(data['ready']) or 'nothing'}")
    for number, wave in enumerate(data["waves"], 1):
        lines += ["", f"wave {number}: {', '.join(wave)}"]
        width = min(max(map(len, wave)), 12)
        lines += [f"  {name:{width}}  {_described(items[name])}".rstrip() for name in wave]
    if data["critical_path"]:
        total = data["critical_path_minutes"]
        length = "" if total is None else f" ({written(total)})"
        lines += ["", f"critical path: {' → '.join(data['critical_path'])}{length}"]
    if data["blocked"]:
        lines += ["", "blocked:", *(f"  {each['id']} {each['why']}" for each in data["blocked"])]
    if len(data["ready"]) > 1 and not data["states_edges"]:
        lines += [
            "",
            "This plan does not use needs, after or a deps block, so a night also keeps to file order.",
        ]
    return "\n".join(lines)


def _counted(counts: dict[str, int], on_hold: int = 0) -> str:
    others = {"dropped": counts["dropped"] - on_hold, "on hold": on_hold}
    said = "".join(f", {count} {state}" for state, count in others.items() if count)
    return f"{counts['done']} done, {counts['open']} open{said}"


def _with_steps(item: Item, slack: float | None) -> list[dict[str, Any]]:
    steps = _boxes(item.id, item.entry.steps, "step")
    return [_item(item, slack) | {"steps": [step["id"] for step in steps]}, *steps]


def _boxes(owner: str, boxes: list[Entry], kind: str) -> list[dict[str, Any]]:
    return [
        _item(Item(f"{owner}/{number}", box.title, box.state, box.line, box), None) | {"kind": kind}
        for number, box in enumerate(boxes, 1)
    ]


def _item(item: Item, slack: float | None) -> dict[str, Any]:
    return {
        "id": item.id,
        "title": item.title,
        "state": item.state,
        "hold": item.hold or None,
        "line": item.line,
        "needs": item.needs,
        "after": item.after,
        "requires_terminal": item.requires_terminal,
        "children": item.children,
        "kind": item.entry.kind,
        "steps": [],
        "tags": item.entry.tags,
        "estimate_minutes": item.estimate_minutes,
        "slack_minutes": slack,
    }


def _described(item: dict[str, Any]) -> str:
    title: str = item["title"] if len(item["title"]) <= 80 else item["title"][:79] + "…"
    if item["slack_minutes"] is None:
        return title
    estimate = "no estimate" if item["estimate_minutes"] is None else written(item["estimate_minutes"])
    return f"{title}  ({estimate}, slack {written(item['slack_minutes'])})"
