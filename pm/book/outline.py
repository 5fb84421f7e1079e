"""A markdown body as settings: `- key: value` bullets and lines, nested and wrapped by their indentation."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from pm.book.source import MAX_DEPTH, Setting, Source

_MARKDOWN = MarkdownIt().disable(["inline", "html_block", "code", "lheading", "reference"])
_BULLET = re.compile(r"(?:[-*+•–]|\d{1,9}[.)])\s+")
_LABELLED = re.compile(
    r"(?P<mark>\*\*|__|\*|`|)(?P<label>[^\W_][\w .-]{0,60}?(?: ?\([^()]{0,200}\))?)"
    r"(?:(?P=mark) ?:|:(?P=mark))(?!//)\s*(?P<text>.*)"
)
_CODE_OR_COMMENT = re.compile(r"`[^`]*`|<!--")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    line: int


@dataclass(frozen=True)
class Outline:
    lines: list[str]  # without comments
    headings: list[Heading]
    settings: list[Setting]  # prose too, as settings with no label


def read(lines: list[str], source: Source) -> Outline:
    lines = _without_comments(lines, source)
    fenced, headings = _blocks(lines)
    titles = {heading.line for heading in headings}
    top: list[Setting] = []
    open_: list[tuple[int, Setting]] = []
    for number, line in enumerate(lines, 1):
        if number in titles:
            open_.clear()
        elif line.strip() and number not in fenced:
            _place(line, number, open_, top)
    return Outline(lines, headings, top)


def labelled(text: str, line: int) -> Setting:
    match = _LABELLED.fullmatch(text)
    return (
        Setting(match["label"], match["text"], line, last=line)
        if match
        else Setting("", text, line, last=line)
    )


def _place(line: str, number: int, open_: list[tuple[int, Setting]], top: list[Setting]) -> None:
    spaced = line.expandtabs(4)
    indent = len(spaced) - len(spaced.lstrip())
    text = line.strip()
    bullet = _BULLET.match(text)
    setting = labelled(text[bullet.end() :] if bullet else text, number)
    while open_ and (open_[-1][0] >= indent or len(open_) > MAX_DEPTH):
        if bullet and open_[-1][0] == indent and _heads_a_list(open_[-1][1], setting):
            break
        open_.pop()
    parent = open_[-1][1] if open_ else None
    if parent and not bullet and _wraps(parent, setting):
        parent.text = f"{parent.text}\n{text}".lstrip()
        parent.last = number
        return
    (parent.children if parent else top).append(setting)
    open_.append((indent, setting))


def _heads_a_list(above: Setting, item: Setting) -> bool:
    """`network:` with its hosts as bullets that are not indented."""
    return (
        bool(above.label)
        and not above.text
        and not item.label
        and above.line + len(above.children) + 1 == item.line
    )


def _wraps(parent: Setting, line: Setting) -> bool:
    if not line.label:
        return True
    return bool(parent.label and parent.text) and parent.label not in ("id", "name") and "_" not in line.label


def _blocks(lines: list[str]) -> tuple[set[int], list[Heading]]:
    """The numbers of the lines in code fences, and the headings."""
    fenced: set[int] = set()
    headings = []
    tokens = _MARKDOWN.parse("\n".join(lines))
    for index, token in enumerate(tokens):
        if token.map and token.type == "fence":
            fenced.update(range(token.map[0] + 1, token.map[1] + 1))
        elif token.map and token.type == "heading_open" and token.level == 0:
            headings.append(Heading(int(token.tag[1]), tokens[index + 1].content, token.map[0] + 1))
    return fenced, headings


def _without_comments(lines: list[str], source: Source) -> list[str]:
    """What is never closed is an error, because it would hide every limit below it."""
    kept = []
    comment = fence = 0
    marker = ""
    for number, line in enumerate(lines, 1):
        ticks = re.match(r"\s*(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})", line)
        if fence or (ticks and not comment):
            if not fence and ticks:
                fence, marker = number, ticks[1]
            elif ticks and ticks[1].startswith(marker):
                fence = 0
            kept.append(line)
            continue
        shown, at = "", 0
        while at < len(line):
            if comment:
                end = line.find("-->", at)
                at, comment = (len(line), comment) if end < 0 else (end + 3, 0)
            elif found := _CODE_OR_COMMENT.search(line, at):
                comment = number if found[0] == "<!--" else 0
                shown += line[at : found.start() if comment else found.end()]
                at = found.end()
            else:
                shown, at = shown + line[at:], len(line)
        kept.append(shown.rstrip())
    if comment:
        source.error(comment, "This comment never ends, so it hides the rest. Close it with `-->`.")
    if fence:
        source.error(fence, f"This code fence never ends, so it hides the rest. Close it with {marker}.")
    return kept
