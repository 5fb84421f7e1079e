"""The one reader of markdown checklists, for plans and for the book's orders, and the editor that ticks.

It reports what is written and resolves nothing: an edge's reference is text until `graph.plan` looks it up.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from typing import Literal

from graph.clauses import KINDS, Clause, Edge, clauses, without
from graph.ids import ID, family, split_ids
from graph.markdown import BOX, LINE_END, Document, mask_code, scan
from graph.outline import Box, outline
from graph.passages import Field, Passage, as_field, passages, sections
from graph.problems import LineProblem
from graph.unseen import UNSEEN

BoxState = Literal["open", "done", "dropped"]
_STATES: dict[str, BoxState] = {" ": "open", "x": "done", "X": "done", "-": "dropped"}
_TAG = re.compile(r"(?<![^\s\])])\[([A-Z][\w-]{0,15})\](?![(:])")
_STRUCK = re.compile(
    rf"(?P<id>[*_]*(?:{ID}[*_.:]*\s+(?:[-–—:]\s+)?)?(?:\([^()]*\)\s+)?[*_]*)"
    r"(?:(?P<tildes>~~|~(?=[^\W\d]))|<(?P<tag>s|del|strike)>)(?P<words>.+?)"
    r"(?(tag)</(?P=tag)>|(?P=tildes)(?<!\s~))(?P<rest>.*)",
    re.DOTALL,
)


@dataclass(slots=True, kw_only=True)
class Entry:
    kind: Literal["box", "heading", "file", "record"] = "box"
    mark: str = " "
    state: BoxState
    hold: str = ""  # the status, such as `review`, of one that counts as dropped only for now
    id: str | None
    title: str  # on one line, without id, tags and clauses
    line: int
    headings: tuple[str, ...] = ()  # outermost first
    parent: int | None = None  # the enclosing checkbox's index in `entries`
    tags: tuple[str, ...] = ()  # without their brackets
    edges: list[Edge] = field(default_factory=list)
    empty_clauses: tuple[str, ...] = ()  # the words of clauses such as `needs: none`
    estimate: str | None = None  # as written
    fields: list[Field] = field(default_factory=list)
    body: str  # the whole source, child checkboxes included, dedented
    steps: list["Entry"] = field(default_factory=list)  # the boxes that are a part of it, and no tasks


@dataclass
class Checklist:
    entries: list[Entry]
    warnings: list[LineProblem]
    document: Document
    criteria: list[Entry] = field(default_factory=list)  # boxes that are no tasks, and a part of none


def read(text: str) -> Checklist:
    """Every checkbox outside comments, code fences and front matter. Raises PlanError only past a limit."""
    document = scan(text)
    boxes = outline(document.lines)
    texts = [passages(box.rows) for box in boxes]
    titles = [unstruck(title.text) for title, *_ in texts]
    names = split_ids([title for title, _ in titles])
    families = {family(name) for name, _ in names if name}
    entries = [
        entry_of(box, name, title, below, families)
        for box, (name, title), (_, *below) in zip(boxes, names, texts, strict=True)
    ]
    for entry, (title, struck) in zip(entries, titles, strict=True):
        if entry.state == "open" and struck:
            entry.state = "dropped"
        elif entry.state == "open" and _STRUCK.match(title):
            message = "only a part of this is struck through, so it is open. Write [-] to drop it."
            document.warnings.append(LineProblem(entry.line, message))
        if entry.mark not in _STATES:
            message = f"[{entry.mark}] is read as open. Write [x] for done or [-] for dropped."
            document.warnings.append(LineProblem(entry.line, message))
    return Checklist(entries, sorted(document.warnings), document)


def unstruck(title: str) -> tuple[str, bool]:
    """A title without its stroke, if it is struck through. A remark may follow, after a dash or a bracket."""
    match = _STRUCK.match(title)
    if not match or re.match(r"[\s*_]*[\w`]", match["rest"]):
        return title, False
    return "".join(match.group("id", "words", "rest")), True


def tick(text: str, *lines: int, mark: str = "x") -> str:
    """`text` with the boxes on `lines` marked and nothing else changed. ValueError if one has none."""
    document, pieces = scan(text), LINE_END.split(text)
    for line in set(lines):
        shown = document.lines[line - 1] if 0 < line <= len(document.lines) else None
        if not shown or shown.kind != "text" or not (match := BOX.match(shown.text)):
            raise ValueError(f"line {line} has no checkbox")
        if match["mark"] == "X":
            continue
        source, stored = pieces[2 * (line - 1)], document.stored[line - 1]
        columns = [column for column, character in enumerate(stored) if character != UNSEEN]
        before = len(stored.replace(UNSEEN, "").rstrip()) - len(shown.text.rstrip())  # an HTML comment
        start, end = (columns[before + position] for position in match.span("mark"))
        pieces[2 * (line - 1)] = source[:start] + mark + source[end:]
    return "".join(pieces)


def entry_of(box: Box, name: str | None, title: str, below: list[Passage], families: Set[str]) -> Entry:
    line = box.rows[0].line
    in_title = list(clauses(title, families))
    found = list(_located(in_title, title, line))
    fields = []
    for section in sections(below):
        if section[0].label:
            fields.append(as_field(section))
        found += _clauses_below(section, families)
    title, tags = _split_tags(without(title, in_title))
    return Entry(
        mark=box.mark,
        state=_STATES.get(box.mark, "open"),
        id=name,
        title=" ".join(title.split()),
        line=line,
        headings=box.headings,
        parent=box.parent,
        tags=tags,
        edges=[
            Edge(KINDS[clause.word], reference, where, clause.word)
            for clause, where in found
            if clause.word in KINDS
            for reference in clause.values
        ],
        empty_clauses=tuple(clause.word for clause, _ in found if not clause.values),
        estimate=next((clause.values[0] for clause, _ in found if clause.word == "est"), None),
        fields=fields,
        body=textwrap.dedent("\n".join(box.source)).rstrip() if box.source else "",
    )


def _clauses_below(section: list[Passage], families: Set[str]) -> list[tuple[Clause, int]]:
    head = section[0]
    if head.label in KINDS:  # its list may wrap, or go on as deeper bullets
        items = as_field(section).value.removeprefix("- ").replace("\n- ", ", ")
        return [(clause, head.first.line) for clause in clauses(f"{head.label}: {items}", families)]
    return [
        located
        for passage in section
        if not passage.first.fenced and head.label != "check"
        for located in _located(
            clauses(passage.text, families, in_field=bool(head.label)), passage.text, passage.first.line
        )
    ]


def _located(found: Iterable[Clause], text: str, line: int) -> Iterator[tuple[Clause, int]]:
    counted = 0
    for clause in found:
        line += text.count("\n", counted, clause.start)
        counted = clause.start
        yield clause, line


def _split_tags(title: str) -> tuple[str, tuple[str, ...]]:
    kept, tags, position = [], [], 0
    for match in _TAG.finditer(mask_code(title)):
        kept.append(title[position : match.start()])
        tags.append(match[1])
        position = match.end()
    return "".join(kept) + title[position:], tuple(tags)
