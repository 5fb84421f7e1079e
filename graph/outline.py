"""Which lines belong to which checkbox, going by indentation as a person reads it."""

import re
from dataclasses import dataclass, field

from graph.markdown import BOX, BULLET, Line
from graph.problems import MAX_DEPTH, past_limit

_ROW = re.compile(rf"(?P<margin>\s*)(?P<bullet>{BULLET}(?:\s+|$))?")
_QUOTED_ROW = re.compile(rf"(?P<margin>[\s>]*)(?P<bullet>{BULLET}(?:\s+|$))?")
_HTML_TAG = re.compile(r"</?(?:details|summary|div)\b")
LABEL = re.compile(
    r"(?P<open>[*_]{0,3})(?P<label>[^\W\d_][^\W_]{0,30}(?:[ _-][^\W_]{1,30}){0,3})"
    r"(?:(?P=open) ?[:：]| ?[:：](?P=open)|(?P<unclosed> ?[:：]))(?!//|:)\s*"
)


@dataclass(slots=True)
class Row:
    """A line under a checkbox, without its margin and bullet."""

    line: int
    indent: int
    text: str
    bullet: bool = False
    fenced: bool = False
    after_gap: bool = False


@dataclass(slots=True)
class Box:
    mark: str
    quoted: bool
    headings: tuple[str, ...]
    parent: int | None
    rows: list[Row]  # the first is the checkbox's own line; those of child checkboxes are not here
    source: list[str] = field(default_factory=list)  # with those of child checkboxes

    @property
    def indent(self) -> int:
        return self.rows[0].indent


def outline(lines: list[Line]) -> list[Box]:
    """Every checkbox in file order. Raises PlanError past a limit."""
    boxes: list[Box] = []
    enclosing: list[int] = []
    headings: dict[int, str] = {}
    gap = fenced = False
    for line in lines:
        if line.kind == "hidden":
            continue
        if line.kind in ("heading", "rule"):
            enclosing.clear()
            if line.kind == "heading":
                headings = {level: text for level, text in headings.items() if level < line.level}
                headings[line.level] = line.text
        elif line.kind == "text" and (match := BOX.match(line.text)):
            struck = "~~" if "~~" in match[0] else ""  # the stroke may start before the box
            row = Row(line.number, _width(match["margin"]), struck + line.text[match.end() :].strip())
            _leave(enclosing, boxes, row.indent - 1)  # one stray space does not make a child
            parent = enclosing[-1] if enclosing else None
            enclosing.append(len(boxes))
            mark = match["mark"].strip() or " "
            boxes.append(Box(mark, ">" in match["margin"], tuple(headings.values()), parent, [row]))
            if len(enclosing) > MAX_DEPTH:
                raise past_limit(line.number, MAX_DEPTH, "levels of nesting", "Flatten the list.")
        elif enclosing and (line.kind == "fence" or line.text.strip(" \t\xa0>")):
            row = _row(line, boxes[enclosing[-1]].quoted, gap)
            if row.fenced and fenced:
                pass  # a fence stays with whoever has its first line
            elif row.bullet or row.fenced or row.after_gap or fenced:
                _leave(enclosing, boxes, row.indent)
            elif LABEL.match(row.text):  # an unindented field still belongs to the item right above
                _leave(enclosing, boxes, max(row.indent, boxes[enclosing[0]].indent + 1))
            if enclosing:
                boxes[enclosing[-1]].rows.append(row)
        gap, fenced = not line.text.strip(" \t\xa0>"), line.kind == "fence"
        for index in enclosing:
            boxes[index].source.append(line.text)
    return boxes


def section_box(heading: Line, headings: tuple[str, ...], lines: list[Line]) -> Box:
    """A heading and lines of its section, as a checkbox would hold them."""
    rows, follows = [Row(heading.number, 0, heading.text)], 0
    for line in lines:
        if line.kind == "fence" or (line.kind == "text" and line.text.strip()):
            rows.append(_row(line, False, after_gap=line.number != follows))
            follows = line.number + 1
    return Box(" ", False, headings, None, rows)


def _leave(enclosing: list[int], boxes: list[Box], indent: int) -> None:
    while enclosing and boxes[enclosing[-1]].indent >= indent:
        enclosing.pop()


def _row(line: Line, quoted: bool, after_gap: bool) -> Row:
    match = (_QUOTED_ROW if quoted else _ROW).match(line.text)
    assert match  # every part of the pattern is optional
    indent = _width(match["margin"])
    if line.kind == "fence":
        return Row(line.number, indent, line.text[match.end("margin") :], fenced=True, after_gap=after_gap)
    text = line.text[match.end() :].rstrip()
    after_gap = after_gap or bool(_HTML_TAG.match(text))  # `</details>` is no wrapped title
    return Row(line.number, indent, text, bullet=bool(match["bullet"]), after_gap=after_gap)


def _width(margin: str) -> int:
    return len(margin.expandtabs(4))
