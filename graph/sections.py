"""Which parts of a markdown plan are its tasks: boxes, sections whose boxes are steps, or the whole file."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from graph.checklist import BoxState, Checklist, Entry, entry_of
from graph.clauses import KINDS, RANGE_SIGN, Edge, spelling
from graph.headings import CRITERIA, WORD, Heading, Rank, read_heading
from graph.ids import ID, family, key
from graph.markdown import BOX, BULLET, Line, front_matter
from graph.outline import LABEL, section_box
from graph.passages import passages
from graph.problems import LineProblem
from graph.unseen import UNSEEN

_CRITERIA_LABEL = re.compile(rf"(?P<margin>\s*)(?P<bullet>{BULLET}\s+)?[*_]*(?P<words>\w[^:*_]*)[:*_\s]+")
_STEP = re.compile(r"[^\]]*\]\W*step \d", re.IGNORECASE)
_NAMED = re.compile(rf"(?P<word>{WORD})s?\s*(?P<id>{ID}|[A-Z])")
_SCALAR = re.compile(r"^(id|title|status): +(?:[>|]-?\n)?(.+(?:\n +.+)*)", re.MULTILINE)


@dataclass(eq=False)
class _Section:
    line: Line
    heading: Heading
    above: list["_Section"]  # outermost first
    end: int  # the line after its last
    is_title: bool = False
    holds_tasks: bool = False

    @property
    def under_work(self) -> bool:
        return any(outer.heading.lists_work and not outer.is_title for outer in self.above)


def regroup(checklist: Checklist, text: str) -> Checklist:
    """`checklist` with an entry for each task. Any other box is one of a task's `steps`, or in `criteria`."""
    boxes, sections = checklist.entries, _sections(checklist.document.lines)
    criteria = set(_criteria(checklist, sections))
    verifying = {box.line for each in sections if each.heading.is_verification for box in _in(each, boxes)}
    if any(each.heading.rank >= Rank.STEP and not each.is_title for each in sections):
        asides = (each for each in sections if each.heading.is_aside and not each.is_title)
        verifying |= {box.line for each in asides for box in _in(each, boxes) if not _stands_alone(box)}
    work = {box.line for box in boxes} - criteria
    stated = _stated_as_one_task(text)
    chosen = [] if stated and (criteria or not boxes) else _chosen(sections, boxes, work, verifying)
    title = next((section for section in sections if section.is_title), None)
    is_plan = title and (
        title.heading.rank is Rank.TASK
        or re.search(r"(?i)\bplan\b", title.line.text)
        or (not boxes and any(each.heading.is_verification for each in sections))
    )
    is_one_task = (criteria and (stated or not work)) or (stated and not boxes)
    if not chosen and (is_one_task or (is_plan and work <= verifying)):
        return replace(checklist, entries=[_whole_file(checklist, stated, title)])
    if not chosen and not criteria:
        return checklist
    families = {family(section.heading.id) for section in chosen if section.heading.id}
    tasks = [_task(section, checklist, families) for section in chosen]
    taken = {step.line for task in tasks for step in task.steps}
    no_jobs = criteria | verifying if chosen else criteria
    kept: dict[int, Entry] = {}
    loose: list[Entry] = []
    for index, box in enumerate(boxes):
        owner = box.parent
        while owner is not None and owner not in kept:
            owner = boxes[owner].parent
        if box.line in taken:
            continue
        if box.line not in no_jobs:
            kept[index] = replace(box, parent=owner, steps=[])
        else:
            (loose if owner is None else kept[owner].steps).append(box)
    entries = sorted([*tasks, *kept.values()], key=lambda entry: entry.line)
    position = {entry.line: index for index, entry in enumerate(entries)}
    for entry in kept.values():
        entry.parent = None if entry.parent is None else position[boxes[entry.parent].line]
        entry.state = _state(entry.state, entry.steps, boxes)
    words = {(section.heading.word, key(section.heading.id or "")) for section in chosen}
    warnings = list(checklist.warnings)
    for task in tasks:
        task.edges = list(_naming_tasks(task.edges, words, families, warnings))
    return replace(checklist, entries=entries, criteria=loose, warnings=warnings)


def _sections(lines: list[Line]) -> list[_Section]:
    sections: list[_Section] = []
    open_: list[_Section] = []
    for line in (line for line in lines if line.kind == "heading"):
        while open_ and open_[-1].line.level >= line.level:
            open_.pop().end = line.number
        sections.append(_Section(line, read_heading(line.text), list(open_), len(lines) + 1))
        open_.append(sections[-1])
    if sections and sections[0].line.level == 1:
        first = sections[0]
        first.is_title = first.end > len(lines) or first.heading.rank is Rank.PLAIN
    return sections


def _in(section: _Section, boxes: list[Entry]) -> list[Entry]:
    start, end = (bisect_left(boxes, n, key=lambda box: box.line) for n in (section.line.number, section.end))
    return boxes[start:end]


def _criteria(checklist: Checklist, sections: list[_Section]) -> Iterator[int]:
    """The lines of the boxes under a heading or a label such as `Success criteria`."""
    for section in sections:
        if section.heading.is_criteria and not section.is_title:
            yield from (box.line for box in _in(section, checklist.entries))
    least: int | None = None  # the indent that a box needs to be under the label
    for line in checklist.document.lines:
        indent = len(line.text) - len(line.text.lstrip())
        if line.kind in ("heading", "rule"):
            least = None
        elif line.kind != "text" or not line.text.strip():
            continue
        elif (label := _CRITERIA_LABEL.fullmatch(line.text)) and CRITERIA.match(label["words"]):
            least = indent + bool(label["bullet"])
        elif least is not None and BOX.match(line.text) and indent >= least:
            yield line.number
        elif least is not None and indent <= least:
            least = None


def _chosen(
    sections: list[_Section], boxes: list[Entry], work: set[int], verifying: set[int]
) -> list[_Section]:
    """The sections that are tasks. `work` has the lines of the boxes that are no criteria."""
    able = []
    telling = set() if work <= verifying else work  # boxes that only verify say nothing of what a task is
    for section in reversed(sections):
        if not _may_be_a_task(section, [box for box in _in(section, boxes) if box.line in telling]):
            continue
        able.append(section)
        for outer in section.above:
            rank = section.heading.rank
            outer.holds_tasks |= rank is Rank.TASK or rank > max(outer.heading.rank, Rank.PLAIN)
    outermost: dict[_Section, None] = {}
    for section in reversed(able):
        if not section.holds_tasks and not any(outer in outermost for outer in section.above):
            outermost[section] = None
    chosen = list(outermost)
    worked = {section for section in chosen if any(box.line in work for box in _in(section, boxes))}
    inside = {box.line for section in chosen for box in _in(section, boxes)}
    if not worked and work - inside - verifying:
        return []  # the boxes are the tasks, and the headings only talk about them
    surest_first: list[Callable[[_Section], bool]] = [
        lambda section: section.heading.rank >= Rank.PHASE,
        lambda section: section.under_work and section.heading.rank is Rank.NUMBERED,
        lambda section: section.under_work,
    ]
    for surer in surest_first:
        if any(map(surer, chosen)):
            return [section for section in chosen if surer(section) or section in worked]
    return chosen


def _may_be_a_task(section: _Section, work: list[Entry]) -> bool:
    heading, parent = section.heading, section.above[-1] if section.above else None
    listed = bool(parent and parent.heading.lists_work and not parent.is_title)
    is_context = heading.is_context and not (listed and heading.id and heading.is_verification)
    if section.is_title or is_context or heading.lists_work or heading.lists_files:
        return False
    if not work:
        explains = any(outer.heading.is_context and not outer.is_title for outer in section.above)
        return not explains and (heading.rank > Rank.PLAIN or listed)
    if heading.rank > Rank.PLAIN and all(_STEP.match(box.body) for box in work if box.parent is None):
        return True
    if any(_stands_alone(box) for box in work):
        return False
    numbered = heading.rank is Rank.NUMBERED and listed and not any(box.id for box in work)
    return numbered or heading.rank >= Rank.STEP


def _stands_alone(box: Entry) -> bool:
    """It has an id of a series, or says when it runs, so its author means it as a task."""
    ordered = any(edge.word in ("needs", "after") for edge in box.edges) or "P" in box.tags
    return not _STEP.match(box.body) and (ordered or family(box.id or "") not in ("", "ac", "ac-"))


def _task(section: _Section, checklist: Checklist, families: set[str]) -> Entry:
    steps, start = _in(section, checklist.entries), section.line.number
    lines = checklist.document.lines[start : section.end - 1]
    lead = next(
        (n for n, line in enumerate(lines) if line.kind == "heading" or BOX.match(line.text)), len(lines)
    )
    later = [line for line in lines[lead:] if line.kind == "text" and _states_an_edge(line.text)]
    box = section_box(section.line, tuple(outer.line.text for outer in section.above), lines[:lead] + later)
    return replace(
        entry_of(box, section.heading.id, section.heading.title, passages(box.rows)[1:], families),
        kind="heading",
        state=_state(section.heading.state, steps, checklist.entries),
        steps=steps,
        body=_text(checklist, start, section.end),
    )


def _states_an_edge(text: str) -> bool:
    label = LABEL.match(text)
    return bool(label and spelling(label["label"]) in KINDS)


def _naming_tasks(
    edges: list[Edge], words: set[tuple[str, str]], families: set[str], warnings: list[LineProblem]
) -> Iterator[Edge]:
    """A section is prose, where `After:` starts an example and `Depends on:` may name a library."""
    for edge in edges:
        named = _NAMED.match(edge.reference)
        first = RANGE_SIGN.split(edge.reference)[0]
        if named and (named["word"].lower(), key(named["id"])) in words:
            yield replace(edge, reference=named["id"])
        elif any(re.fullmatch(ID, each) and family(each) in families for each in (edge.reference, first)):
            yield edge
        elif edge.kind != "after":
            warnings.append(LineProblem(edge.line, f"{edge.reference!r} names no item, so it makes no edge."))


def _state(own: BoxState, steps: list[Entry], boxes: list[Entry]) -> BoxState:
    """A task is finished when its outermost steps are, or its innermost."""
    if own != "open" or not steps:
        return own
    parents = {step.line: boxes[step.parent].line for step in steps if step.parent is not None}
    lines, groups = {step.line for step in steps}, set(parents.values())
    outermost = {step.state for step in steps if parents.get(step.line) not in lines}
    for states in (outermost, {step.state for step in steps if step.line not in groups}):
        if "open" not in states:
            return "done" if "done" in states else "dropped"
    return "open"


def _stated_as_one_task(text: str) -> dict[str, tuple[str, int]]:
    """The id, title and status of front matter that has all three, as Backlog.md's does, with their lines."""
    matter = front_matter(text.removeprefix("\ufeff")) or ""
    found = {
        match[1]: (" ".join(match[2].split()).strip("'\""), matter.count("\n", 0, match.start()) + 1)
        for match in _SCALAR.finditer(matter)
    }
    return found if len(found) == 3 else {}


def _whole_file(checklist: Checklist, stated: dict[str, tuple[str, int]], title: _Section | None) -> Entry:
    state: BoxState
    if stated:
        name, words, (status, line) = stated["id"][0], stated["title"][0], stated["status"]
        state = "done" if status.lower() in ("done", "completed", "closed") else "open"
        heading = Heading(name, "", words, Rank.TASK, state)
    elif title:
        heading, line = title.heading, title.line.number
    else:
        heading, line = Heading(None, "", "Meet the criteria", Rank.PLAIN, "open"), checklist.entries[0].line
    return Entry(
        kind="file",
        state=_state(heading.state, checklist.entries, checklist.entries),
        id=heading.id,
        title=heading.title,
        line=line,
        steps=checklist.entries,
        body=_text(checklist, 1, len(checklist.document.lines) + 1),
    )


def _text(checklist: Checklist, start: int, end: int) -> str:
    text = "\n".join(checklist.document.stored[start - 1 : end - 1]).replace(UNSEEN, "")
    return text.strip().removesuffix("\n---").rstrip()
