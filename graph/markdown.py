"""Markdown as classified lines: what is text, a heading, a code fence, or hidden.

markdown-it decides where fences, comments and headings are. Only its block pass runs, since the inline
pass costs more than all the rest of reading a plan. Nesting is left to the caller, who goes by
indentation: people indent by two spaces under `1.`, which CommonMark does not count as inside.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from graph import unseen
from graph.problems import (
    MAX_CHARACTERS,
    MAX_DEPTH,
    MAX_ITEMS,
    MAX_LINE_LENGTH,
    MAX_LINES,
    LineProblem,
    PlanError,
    past_limit,
)

if TYPE_CHECKING:
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

LINE_END = re.compile(r"(\r\n|\r|\n)")
BULLET = r"(?:[-*+•]|\d{1,9}[.)])"
# `[P]` is a tag and `[1]` a citation, `[x](…)` is a link, and Kiro writes `[ ]*` for an optional task.
BOX = re.compile(
    rf"(?P<margin>[\s>]*+)(?:~~)?{BULLET}\s*+(?:~~)?"
    r"\[(?P<mark> *+[xX-] *+(?!\]\([^\s)]*\))|\s*+|[^\]\dP](?=\](?:\s|$)))\]"
    r"(?:\\?\*(?=\s))?"
)
_YAML_KEY = re.compile(r"[\w\"'][^:]*:(\s|$)")
_MARKDOWN_FENCE = re.compile(r"(`{3,})\s*(?:markdown|md)\s*", re.IGNORECASE)
# Each rule is tried on each line, so one is left out when the text lacks what it would need.
_SIGNS = {
    "fence": "```|~~~",
    "fence_of_markdown": "```",
    "blockquote": ">",
    "html_block": "<!--",
    "hr": r"[-*_][ \t]*(?:\n|$)",
    "lheading": r"[-=][ \t]*(?:\n|$)",
}
_CODE = r"``[^\n]{1,2000}?``|`[^`]+`"
_CODE_SPAN = re.compile(_CODE)
_CODE_OR_COMMENT = re.compile(rf"({_CODE})|[ \t]*<!--(?:(?!<!--).)*?-->", re.DOTALL)


@dataclass(slots=True)
class Line:
    number: int
    text: str
    kind: Literal["text", "hidden", "fence", "heading", "rule"] = "text"
    level: int = 0  # of a heading


@dataclass
class Document:
    lines: list[Line]
    deps_blocks: list[list[Line]]  # the lines inside each fence marked `deps`
    warnings: list[LineProblem]
    stored: list[str]  # each line at its stored length, with what is not shown masked


def scan(text: str) -> Document:
    """Classify each line. Raises PlanError past a limit."""
    stored = [unseen.masked(line) for line in _within_limits(text)]
    skipped = _front_matter_length([line.replace(unseen.UNSEEN, "") for line in stored])
    stored[:skipped] = [""] * skipped
    document = _classified(stored)
    if "%%" not in text:
        return document
    prose = [
        "`" * len(whole) if line.kind in ("fence", "hidden") else mask_code(whole)
        for line, whole in zip(document.lines, stored, strict=True)
    ]
    uncommented, warnings = unseen.without_percent_comments(stored, prose)
    document = _classified(uncommented)
    for line, before, after in zip(document.lines, stored, uncommented, strict=True):
        if before != after and not line.text.strip(" \t-*+"):
            line.kind = "hidden"
    document.warnings += warnings
    return document


def _classified(stored: list[str]) -> Document:
    source = [line.replace(unseen.UNSEEN, "") for line in stored]
    lines = [Line(number, line) for number, line in enumerate(source, 1)]
    document = Document(lines, [], [], stored)
    # Pasted text, and a Mac's keyboard after `#`, give no-break spaces, with which markdown sees no heading.
    text = "\n".join(source).replace("\xa0", " ")
    tokens = _block_parser(tuple(rule for rule, sign in _SIGNS.items() if not re.search(sign, text)))(text)
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = token.map
        if token.level > 2 * MAX_DEPTH + 1:  # a list, its item and the last paragraph are a level each
            raise past_limit(start + 1, MAX_DEPTH, "levels of nesting", "Flatten the list.")
        if token.type == "fence":
            _mark_fence(document, token, lines[start:end])
        elif token.type == "html_block":
            _hide_comment(document, start)
        elif token.level == 0 and lines[start].kind == "text":
            if token.type == "hr":
                lines[start].kind = "rule"
            elif token.type == "heading_open" and any(BOX.match(line.text) for line in lines[start:end]):
                lines[end - 1].kind = "rule"  # it underlines a list that markdown took for a paragraph
            elif token.type == "heading_open":
                for line in lines[start:end]:
                    line.kind = "hidden"
                title = " ".join(without_comments(tokens[index + 1].content).split())
                lines[start] = Line(start + 1, title, "heading", int(token.tag[1]))
    return document


def front_matter(text: str) -> str | None:
    """The YAML at the top of `text`, on the lines that it has there."""
    lines = _within_limits(text)
    length = _front_matter_length(lines)
    return "\n".join(lines[: length - 1]) if length else None


def without_comments(text: str) -> str:
    return _CODE_OR_COMMENT.sub(lambda match: match[1] or "", text) if "<!--" in text else text


def mask_code(text: str) -> str:
    """`text` at the same length, with nothing left to match inside its code spans."""
    return _CODE_SPAN.sub(lambda match: "`" * len(match[0]), text) if "`" in text else text


def _within_limits(text: str) -> list[str]:
    if len(text) > MAX_CHARACTERS:
        raise past_limit(1, MAX_CHARACTERS, "characters")
    if "\0" in text:
        raise PlanError.at(1, "this is not UTF-8 text (it holds NUL bytes). Save it as UTF-8.")
    lines = LINE_END.split(text, MAX_LINES + 1)[::2]
    if len(lines) - (not lines[-1]) > MAX_LINES:
        raise past_limit(MAX_LINES + 1, MAX_LINES, "lines")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise past_limit(number, MAX_LINE_LENGTH, "characters on one line", "Shorten the line.")
    if len(lines) > MAX_ITEMS and sum(1 for line in lines if BOX.match(line)) > MAX_ITEMS:
        raise past_limit(1, MAX_ITEMS, "checkboxes")
    return lines


def _front_matter_length(lines: list[str]) -> int:
    """How many lines the front matter takes. A rule above a list, with no key after it, is not any."""
    said = ((index, line.rstrip()) for index, line in enumerate(lines) if line.strip())
    if next(said, (0, ""))[1] != "---":
        return 0
    keyed = False
    for index, line in said:
        if line in ("---", "..."):
            return index + 1
        if not line.startswith("#"):
            keyed = keyed or bool(_YAML_KEY.match(line.lstrip()))
            if not keyed:
                break
    return 0


def _mark_fence(document: Document, token: "Token", lines: list[Line]) -> None:
    if lines[0].kind == "hidden":
        return
    for line in lines:
        line.kind = "fence"
    inside = token.content.removesuffix("\n").split("\n") if token.content else []
    if len(lines) < len(inside) + 2:
        message = f"this code fence is never closed, so it hides what follows. End it with {token.markup}."
        document.warnings.append(LineProblem(lines[0].number, message))
    if token.info.lower().split()[:1] == ["deps"]:
        document.deps_blocks.append([Line(n, text) for n, text in enumerate(inside, lines[0].number + 1)])


def _hide_comment(document: Document, start: int) -> None:
    """Hide up to `-->` however the lines are indented. What follows it on its line is text again."""
    if document.lines[start].kind == "hidden":
        return
    for index in range(start, len(document.lines)):
        line = document.lines[index]
        if "-->" in line.text:
            before = line.text.partition("<!--")[0] if index == start else ""
            after = line.text.partition("-->")[2].strip()
            line.text, line.kind = before + after, "text" if after else "hidden"
            return
        line.kind = "hidden"
    message = "this comment is never closed, so it hides what follows. End it with -->."
    document.warnings.append(LineProblem(start + 1, message))


def _fence_of_markdown(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """A block rule. Plans quote whole documents, fences and all, in a fence no longer than those inside."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] : state.eMarks[number]].strip()

    opening = _MARKDOWN_FENCE.fullmatch(line(start))
    if silent or not opening:
        return False
    inside = False
    for number in range(start + 1, end):
        text = line(number)
        if text and state.sCount[number] < state.blkIndent:
            break
        if not text.startswith(opening[1]) or "`" in text.lstrip("`"):
            continue
        introduced = line(number - 1).rstrip("*_")[-1:] in ("", ":") and number + 1 < end and line(number + 1)
        opens = bool(text.strip("`") or introduced)
        if not opens and not inside:
            token = state.push("fence", "code", 0)
            token.markup, token.map, state.line = opening[1], [start, number + 1], number + 1
            token.content = state.getLines(start + 1, number, state.sCount[start], True)
            return True
        if opens and inside:
            break
        inside = opens
    return False  # they do not pair up, so the usual rule decides


@cache
def _block_parser(without: tuple[str, ...]) -> Callable[[str], list["Token"]]:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        # Other HTML, such as <details>, would swallow the list that people write right under it.
        opens = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
        return opens and html_block(state, start, end, silent)

    parser = MarkdownIt("zero", {"html": True, "maxNesting": 2 * MAX_DEPTH + 4})
    parser.enable(["list", "fence", "blockquote", "hr", "heading", "lheading", "html_block"])
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.before("fence", "fence_of_markdown", _fence_of_markdown)
    parser.block.ruler.disable(without)
    parser.core.ruler.enableOnly(["block"])
    return parser.parse
