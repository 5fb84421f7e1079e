"""Reads pm/DECISIONS.md: a heading with a number is a decision. What is wrong with it is only a warning."""

import re
import textwrap
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from graph.markdown import BULLET, Line
from pm.book.outline import labelled
from pm.book.schema import Problem
from pm.book.source import Source
from pm.workspace import Workspace

Status = Literal["open", "answered", "parked", "settled"]

NUMBER = re.compile(r"[*_`\[]*D[-\u2010-\u2015 ]?([0-9]{1,9})(?![^\W_])[*_`\]\s:.·—–-]*(.*)", re.IGNORECASE)
_BULLET = re.compile(rf"\s*(?:(?:{BULLET}|–)\s+)?")
_FENCED = re.compile(r"(`{3,}|~{3,}) *(\w*) *\n(.*)\n *\1", re.DOTALL)
_FIELDS = {name: name for name in ("date", "job", "context", "question", "patch", "status", "answer")}
_FIELDS["blocks"] = "job"  # as Loops wrote it
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("", "open", "pending"), "open"),
    **dict.fromkeys(("settled", "answered", "applied", "done", "closed", "resolved"), "settled"),
    "parked": "parked",
}


class Decision(Struct, frozen=True, kw_only=True):
    id: str  # as in `D-3`
    date: str
    job: str  # the key of the job or loop that it is about; empty if none
    question: str
    context: str = ""  # what its job said before the question
    status: Status = "open"
    answer: str = ""
    patch: str = ""  # a unified diff of the book
    line: int = 0

    @property
    def number(self) -> int:
        return int(self.id[2:])


@dataclass
class Span:
    """Some lines of the file, first and last included."""

    first: int
    last: int
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return f"{self.lines[0]}\n{textwrap.dedent(chr(10).join(self.lines[1:]))}".strip()


@dataclass(frozen=True)
class Section:
    decision: Decision
    span: Span
    fields: dict[str, Span]


@dataclass(frozen=True)
class Page:
    entries: list[Section]
    problems: list[Problem]
    whole: bool  # nothing hides a part of the file, so it is safe to write to

    @property
    def decisions(self) -> list[Decision]:
        return [entry.decision for entry in self.entries]


def read_page(workspace: Workspace) -> Page:
    return parse(Source.read(workspace.decisions, workspace.root))


def open_decisions(workspace: Workspace) -> list[Decision]:
    """Those that are neither answered nor set aside. A badly edited file never raises."""
    return [decision for decision in read_page(workspace).decisions if decision.status == "open"]


def parse(source: Source) -> Page:
    written = source.text.split("\n")
    # Without rules, which would make a heading of the answer above them.
    lines = source.scan(["" if re.fullmatch(r"-{3,}\s*", line) else line for line in source.lines])
    whole = not source.problems
    entries: dict[str, Section] = {}
    for section in _sections(lines):
        entry = _entry(section, written, source)
        if (first := entries.setdefault(entry.decision.id, entry)) is not entry:
            twice = f"{entry.decision.id} is also on line {first.span.first}, so this one is not read."
            source.warn(entry.span.first, f"{twice} Give it a number of its own.")
    return Page(list(entries.values()), [replace(p, severity="warning") for p in source.problems], whole)


def _sections(lines: list[Line]) -> list[list[Line]]:
    sections: list[list[Line]] = []
    inside = False
    for line in lines:
        if line.kind == "heading" and NUMBER.fullmatch(line.text):
            sections.append([])
            inside = True
        elif line.kind == "heading" and inside and line.level <= sections[-1][0].level:
            inside = False
        if inside:
            sections[-1].append(line)
    return sections


def _entry(section: list[Line], written: list[str], source: Source) -> Section:
    heading, fields = section[0], _fields(section[1:], written)
    [(number, title)] = NUMBER.findall(heading.text)[:1]
    said = dict.fromkeys(_FIELDS, "") | {name: span.text for name, span in fields.items()}
    word = re.split(r"[^a-z]", said["status"].lower().lstrip("*_`"))[0]
    if word not in _STATUSES:
        source.warn(fields["status"].first, "A decision's status is open, parked or settled. Write one.")
    answer = _unfenced(said["answer"], "text")
    decision = Decision(
        id=f"D-{int(number)}",
        date=said["date"].partition("\n")[0],
        job=unescaped(said["job"].partition("\n")[0].strip("`* ")),
        question=unescaped(" ".join((said["question"] or title).split())),
        status="answered" if answer else _STATUSES.get(word, "open"),
        context=_unfenced(said["context"], "text"),
        answer=answer,
        patch=_unfenced(said["patch"], "diff"),
        line=heading.number,
    )
    last = max(line.number for line in section if written[line.number - 1].strip())
    return Section(decision, Span(heading.number, last), fields)


def _fields(lines: list[Line], written: list[str]) -> dict[str, Span]:
    """A field runs to the next one, so an answer may be wrapped, a list, or several paragraphs."""
    fields: dict[str, Span] = {}
    current = None
    for line in lines:
        bare = _BULLET.sub("", line.text, count=1).rstrip()
        setting = labelled(bare, line.number)
        name = _FIELDS.get(setting.label.lower()) if line.kind in ("text", "heading") else None
        if name == "context" and "answer" in fields:  # it is a line of the answer
            name = None
        if name and (name not in fields or not fields[name].text):
            first = fields[name].first if name in fields and fields[name] is current else line.number
            current = fields[name] = Span(first, line.number, [setting.text])
        elif current and line.kind != "hidden":
            another_field = line.kind == "text" and setting.label and bare != line.text.strip()
            if another_field and current is not fields.get("answer"):
                current = None
                continue
            current.lines.append((written[line.number - 1] if line.kind == "fence" else line.text).rstrip())
            current.last = line.number if line.text.strip() else current.last
    return fields


def unescaped(text: str) -> str:
    """What `markdown_line` was given."""
    return re.sub(r"\\([\\`*\[\]<|#>+&_-])", r"\1", text)


def _unfenced(text: str, language: str) -> str:
    fenced = _FENCED.fullmatch(text)
    return fenced[3] if fenced and fenced[2] in (language, "") else text
