"""A plan: a checklist or a task file whose edges all name items, with no duplicate id and no cycle."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from graph import analysis, estimates
from graph.checklist import BoxState, Entry, read
from graph.clauses import Edge, EdgeKind
from graph.json_records import is_json
from graph.markdown import Line
from graph.problems import MAX_EDGES, LineProblem, PlanError, past_limit
from graph.references import Names, read_deps
from graph.scopes import scoped
from graph.sections import regroup
from graph.task_files import read_task_file

__all__ = ["Item", "Plan", "PlanError", "jobs", "parse"]

_KINDS: tuple[EdgeKind, ...] = ("needs", "after", "requires_terminal")
_OWN_WORDS = ("needs", "after")


@dataclass(slots=True)
class Item:
    id: str
    title: str
    state: BoxState
    line: int
    entry: Entry = field(repr=False)
    needs: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    requires_terminal: list[str] = field(default_factory=list)
    estimate_minutes: float | None = None
    parallel: bool = False
    children: list[str] = field(default_factory=list)
    hold: str = ""


@dataclass
class Plan:
    items: list[Item]  # every task and group, with the edges that it states
    leaves: list[Item]  # those without children, with their groups' edges, all pointing at leaves
    states_edges: bool  # it uses `needs`, `after` or a `deps` block, so file order means nothing
    warnings: list[LineProblem]
    criteria: list[Entry] = field(default_factory=list)  # boxes that are no tasks, and a part of none
    tag: str = ""  # of a task-master file

    @property
    def is_grouped(self) -> bool:
        """Whether it has other tasks than it has when read `by_box`."""
        entries = [item.entry for item in self.items]
        return bool(self.criteria) or any(each.steps or each.kind in ("heading", "file") for each in entries)


def parse(text: str, *, by_box: bool = False, tag: str = "", current_tag: str = "") -> Plan:
    """With `by_box`, every checkbox is an item and nothing else is. Raises PlanError with every problem."""
    file = read_task_file(text, tag, current_tag) if is_json(text) else None
    if tag and not (file and file.tag):
        raise PlanError.at(1, f"this file has no tags, so none named {tag}. Only task-master's has.")
    if file:
        return _filled(Plan([], [], file.states_edges, file.warnings, tag=file.tag), file.entries, [])
    checklist = read(text)
    if not by_box:
        checklist = regroup(checklist, text)
        checklist.entries = scoped(checklist.entries)
    states_none = any(word in _OWN_WORDS for entry in checklist.entries for word in entry.empty_clauses)
    deps_blocks = checklist.document.deps_blocks
    plan = Plan([], [], states_none or bool(deps_blocks), checklist.warnings, checklist.criteria)
    return _filled(plan, checklist.entries, deps_blocks)


def _filled(plan: Plan, entries: list[Entry], deps_blocks: list[list[Line]]) -> Plan:
    names = Names(entries)
    for name, entry in zip(names.ids, entries, strict=True):
        item = Item(
            name, entry.title, entry.state, entry.line, entry, parallel="P" in entry.tags, hold=entry.hold
        )
        if entry.estimate is not None:
            item.estimate_minutes = estimates.minutes(entry.estimate)
            if item.estimate_minutes is None:
                message = f"the estimate {entry.estimate!r} is ignored. Write it like 30m or 1.5h."
                plan.warnings.append(LineProblem(entry.line, message))
        if entry.parent is not None:
            plan.items[entry.parent].children.append(name)
        plan.items.append(item)
    problems = list(names.duplicates)
    _link(plan, names, _stated_edges(entries, deps_blocks, names, problems), problems)
    plan.leaves = _leaves(plan.items, names)
    lines = {item.id: item.line for item in reversed(plan.items)}
    for cycle in analysis.cycles(plan.leaves):
        shown = " → ".join([*cycle, cycle[0]])
        problems.append(
            LineProblem(lines[cycle[0]], f"cycle: {shown} (each waits on the next). Remove an edge.")
        )
    if problems:
        raise PlanError(problems)
    plan.warnings = sorted(set(plan.warnings))
    return plan


def jobs(plan: Plan) -> list[Item]:
    """What a night works: the leaves, in file order and in every state.

    Unless the plan states its edges, each open leaf also needs the open one before it, and neighbouring
    [P] items under one heading go together. A stated edge that points down the file wins over the file's
    order. Nothing is put behind an item that is dropped or blocked. Raises PlanError past the edge limit.
    """
    if plan.states_edges:
        return list(plan.leaves)
    blocked = analysis.blocked(plan.leaves)
    runs = groupby(
        analysis.in_order(plan.leaves), lambda item: item.entry.headings if item.parallel else item.id
    )
    stages = [[item for item in run if item.state == "open" and item.id not in blocked] for _, run in runs]
    ordered, count = {}, 0
    for earlier, stage in pairwise(filter(None, stages)):
        count = _counted(count + len(earlier) * len(stage), stage[0].line)
        for item in stage:
            stated = set(analysis.prerequisites(item))
            implied = [other.id for other in earlier if other.id not in stated]
            ordered[item.id] = replace(item, needs=item.needs + implied)
    return [ordered.get(item.id, item) for item in plan.leaves]


def _stated_edges(
    entries: list[Entry], deps_blocks: list[list[Line]], names: Names, problems: list[LineProblem]
) -> Iterator[tuple[int, Edge]]:
    for index, entry in enumerate(entries):
        for edge in entry.edges:
            yield index, edge
    for block in deps_blocks:
        for source, edge in read_deps(block, problems):
            if sources := names.find(source):
                yield from ((index, edge) for index in sources)
            else:
                problems += [
                    names.unknown(n, edge.line) for n in (source, edge.reference) if not names.find(n)
                ]


def _link(plan: Plan, names: Names, edges: Iterator[tuple[int, Edge]], problems: list[LineProblem]) -> None:
    """Give each item the ids that its edges name. A sentence in place of a list is only a warning."""
    prose_line, count = 0, 0
    for index, edge in edges:
        targets = names.find(edge.reference, index)
        count = _counted(count + (len(targets) if targets else 1), edge.line)
        if targets:
            getattr(plan.items[index], edge.kind).extend(names.ids[target] for target in targets)
            plan.states_edges |= edge.word in _OWN_WORDS
        elif targets is not None:
            problems.append(
                LineProblem(edge.line, f"the range {edge.reference} runs backwards. Swap its ends.")
            )
        elif _is_prose(edge.reference) or (edge.line == prose_line and edge.reference.isalpha()):
            prose_line = edge.line
            plan.warnings.append(
                LineProblem(edge.line, f"{edge.reference!r} names no item, so it makes no edge.")
            )
        else:
            problems.append(names.unknown(edge.reference, edge.line))
    for item in plan.items:
        for kind in _KINDS:
            setattr(item, kind, list(dict.fromkeys(getattr(item, kind))))


def _is_prose(reference: str) -> bool:
    words = reference.split()
    is_range = len(words) > 1 and all(any(map(str.isdigit, word)) for word in (words[0], words[-1]))
    return len(words) > 1 and not is_range


def _leaves(items: list[Item], names: Names) -> list[Item]:
    if not any(item.children for item in items):
        return list(items)
    lineages = [[item, *(items[i] for i in names.ancestors(index))] for index, item in enumerate(items)]
    lineages = [lineage for lineage in lineages if not lineage[0].children]
    under: dict[str, list[str]] = {item.id: [] for item in items}
    for lineage in lineages:
        for member in lineage:
            under[member.id].append(lineage[0].id)
    inside = {(item.id, items[i].id) for index, item in enumerate(items) for i in names.ancestors(index)}
    leaves, count = [], 0
    for lineage in lineages:
        leaf = replace(lineage[0], parallel=any(member.parallel for member in lineage))
        if leaf.state == "open" and (dropped := [member for member in lineage if member.state == "dropped"]):
            leaf.state, leaf.hold = "dropped", dropped[-1].hold
        for kind in _KINDS:
            # An edge between a group and its own member says no more than the nesting does.
            targets = [
                target
                for member in lineage
                for target in getattr(member, kind)
                if (member.id, target) not in inside and (target, member.id) not in inside
            ]
            count = _counted(count + sum(len(under[target]) for target in targets), leaf.line)
            setattr(leaf, kind, list(dict.fromkeys(name for target in targets for name in under[target])))
        leaves.append(leaf)
    return leaves


def _counted(edges: int, line: int) -> int:
    if edges > MAX_EDGES:
        raise past_limit(line, MAX_EDGES, "edges", "Name only direct prerequisites, or split the plan.")
    return edges
