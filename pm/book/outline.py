"""A markdown body as settings: `- key: value` bullets and lines, nested and wrapped by their indentation."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from graph.markdown import Line, mask_code
from pm.book.source import MAX_DEPTH, Setting, Source

_BULLET = re.compile(r"(?:[-*+•–]|\d{1,9}[.)])\s+")
_LABELLED = re.compile(
    r"(?P<mark>\*\*|__|\*|`|)(?P<label>[^\W_][\w\\ .-]{0,60}?(?: ?\([^()]{0,200}\))?)"
    r"(?:(?P=mark) ?[:：]|[:：](?P=mark))(?!//)\s*(?P<text>.*)"
)
_EMPHASISED = re.compile(r"(\*\*|__|\*|_|`)(.+)\1")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)


@dataclass(frozen=True)
class Outline:
    lines: list[str]  # without comments
    fenced: set[int]
    headings: list[Line]
    settings: list[Setting]  # prose too, as settings with no label

    def text_lines(self, first: int, end: int) -> list[tuple[int, str]]:
        """The numbered lines of that range that are not code."""
        return [
            (n, line) for n, line in enumerate(self.lines[first - 1 : end - 1], first) if n not in self.fenced
        ]

    def headings_above(self, line: int) -> list[str]:
        """Those that the line stands under, outermost first."""
        path: list[Line] = []
        for heading in self.headings:
            if heading.number < line:
                path = [*(outer for outer in path if outer.level < heading.level), heading]
        return [heading.text for heading in path]


def read(lines: list[str], source: Source) -> Outline:
    # `---` makes a heading of the line above. Under a setting, though, it ends a misplaced front matter.
    pairs = zip(["", *lines], lines, strict=False)
    scanned = source.scan(["" if line.strip() == "---" and ":" in above else line for above, line in pairs])
    shown = _without_comments(scanned)
    top: list[Setting] = []
    open_: list[tuple[int, Setting]] = []
    for line, text in zip(scanned, shown, strict=True):
        if line.kind == "heading":
            open_.clear()
        elif line.kind == "fence" and open_ and open_[-1][1].label and _awaits(open_[-1][1], line):
            setting = open_[-1][1]
            setting.text, setting.last = f"{setting.text}\n{text.strip()}".lstrip(), line.number
        elif line.kind == "text" and text:
            _place(text, line.number, open_, top)
    fenced = {line.number for line in scanned if line.kind == "fence"}
    return Outline(shown, fenced, [line for line in scanned if line.kind == "heading"], top)


def flattened(settings: list[Setting]) -> Iterator[Setting]:
    for setting in settings:
        yield setting
        yield from flattened(setting.children)


def without(lines: list[str], settings: list[Setting], first: int = 1) -> str:
    """The text that is left when `settings`, and whatever is under them, are taken out."""
    taken = {number for setting in flattened(settings) for number in range(setting.line, setting.last + 1)}
    kept = "\n".join(line for number, line in enumerate(lines, first) if number not in taken)
    return re.sub(r"\n{3,}", "\n\n", textwrap.dedent(kept)).strip()


def labelled(text: str, line: int) -> Setting:
    emphasised = _EMPHASISED.fullmatch(text)
    match = _LABELLED.fullmatch(text) or (emphasised and _LABELLED.fullmatch(emphasised[2]))
    label, text = (match["label"].replace("\\", ""), match["text"]) if match else ("", text)
    return Setting(label, text, line, last=line)


def _place(line: str, number: int, open_: list[tuple[int, Setting]], top: list[Setting]) -> None:
    spaced = line.expandtabs(4)
    depth = 2 * (len(spaced) - len(spaced.lstrip()))
    text = line.strip()
    bullet = _BULLET.match(text)
    setting = labelled(text[bullet.end() :] if bullet else text, number)
    while open_ and (open_[-1][0] >= depth + bool(bullet) or len(open_) > MAX_DEPTH):
        open_.pop()
    parent = open_[-1][1] if open_ else None
    if parent and not bullet and _wraps(parent, setting):
        parent.text = f"{parent.text}\n{text}".lstrip()
        parent.last = number
        return
    (parent.children if parent else top).append(setting)
    # A label alone on its line heads the bullets under it even if they are not indented.
    open_.append((depth + bool(bullet or setting.text), setting))


def _awaits(setting: Setting, fence: Line) -> bool:
    """A code fence right under a bare label is its value."""
    return setting.last + 1 == fence.number and (not setting.text or setting.text.startswith(("```", "~~~")))


def _wraps(parent: Setting, line: Setting) -> bool:
    if not line.label:
        return True
    return bool(parent.label and parent.text) and parent.label not in ("id", "name") and "_" not in line.label


def _without_comments(lines: list[Line]) -> list[str]:
    """Comments that start inside a line of text may run over several; every line keeps its number."""
    shown = []
    for kind, run in groupby(lines, lambda line: line.kind):
        written = (f"{'#' * line.level} {line.text}" if line.level else line.text for line in run)
        text = "\n".join("" if kind == "hidden" else line for line in written)
        if kind == "text" and "<!--" in text:
            masked = "\n".join(map(mask_code, text.split("\n")))
            for comment in reversed(list(_COMMENT.finditer(masked))):
                text = text[: comment.start()] + "\n" * comment[0].count("\n") + text[comment.end() :]
        shown += [line.rstrip() for line in text.split("\n")]
    return shown
