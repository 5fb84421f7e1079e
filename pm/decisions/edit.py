"""Changes pm/DECISIONS.md in place. Every byte outside the lines that are changed stays."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from filelock import FileLock

from pm.book.draft import Draft
from pm.decisions.page import NUMBER, Decision, Page, Section, parse
from pm.errors import NightError
from pm.files import write_whole
from pm.text import fenced, markdown_line, one_line, printable
from pm.workspace import Workspace

_OPENING = [
    "# Decisions",
    "",
    'Type after `answer:`, or run `night decide D-1 "your answer"`. It reaches that job\'s next prompt.',
]


@dataclass
class Editor:
    draft: Draft

    @classmethod
    def read(cls, workspace: Workspace) -> "Editor":
        """Refuses a file that cannot be read whole."""
        editor = cls(Draft.read(workspace.decisions, workspace.root))
        if not (page := editor.page()).whole:
            raise NightError(str(page.problems[0]))
        return editor

    def page(self) -> Page:
        return parse(self.draft.source())

    def find(self, id: str) -> Section:
        """`id` may be typed as `D-3`, `d003` or `3`."""
        typed = NUMBER.fullmatch(f"D{id}" if id[:1].isdigit() else id)
        wanted = int(typed[1]) if typed and not typed[2] else None
        for entry in self.page().entries:
            if entry.decision.number == wanted:
                return entry
        raise NightError(f"{self.draft.name} has no decision {one_line(id)}.", "`night decide` lists them.")

    def put(self, id: str, name: str, text: str) -> Decision:
        """Set one field of a decision."""
        entry, new = self.find(id), _field(name, text)
        if span := entry.fields.get(name):
            self.draft = self.draft.with_lines(new, span.first - 1, replacing=span.last - span.first + 1)
        else:
            # The answer stays last, since it takes whatever is typed under it.
            above = entry.fields["answer"].first - 1 if "answer" in entry.fields else entry.span.last
            self.draft = self.draft.with_lines(new, above)
        return self.find(id).decision

    def add(self, decision: Decision) -> None:
        lines = [
            *([] if self.draft.source().text.strip() else _OPENING),
            "",
            f"## {decision.id} — {markdown_line(decision.job)}",
            "",
            f"- date: {decision.date}",
            f"- job: {markdown_line(decision.job)}",
            *(_block("context", decision.context, "text") if decision.context else []),
            f"- question: {markdown_line(decision.question)}",
            *(_block("patch", decision.patch, "diff") if decision.patch else []),
            "- answer:",
        ]
        self.draft = self.draft.with_lines(lines, len(self.draft.source().lines))

    def cut(self, entry: Section) -> list[str]:
        """Take a decision out, with the blank line above it. Returns its lines."""
        lines, first = self.draft.source().text.split("\n"), entry.span.first - 1
        start = first - 1 if first and not lines[first - 1] else first
        self.draft = self.draft.with_lines([], start, replacing=entry.span.last - start)
        return lines[first : entry.span.last]


@contextlib.contextmanager
def editing(workspace: Workspace) -> Iterator[Editor]:
    """Saves at the end of the block, if it changed anything."""
    with FileLock(workspace.private / "decisions.lock"):
        editor = Editor.read(workspace)
        before = editor.draft
        yield editor
        if editor.draft != before:
            write_whole(workspace.decisions, editor.draft.text)


def _field(name: str, text: str) -> list[str]:
    text = printable(text).strip()
    return _block(name, text, "text") if "\n" in text else [f"- {name}: {text}"]


def _block(name: str, text: str, language: str) -> list[str]:
    return [f"- {name}:", *(f"  {line}" for line in fenced(text, language).split("\n"))]
