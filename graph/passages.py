"""A checkbox's lines as passages (title, sub-bullets, paragraphs), and its `Label: value` fields."""

import re
from dataclasses import dataclass

from graph.markdown import without_comments
from graph.outline import LABEL, Row


@dataclass(frozen=True, slots=True)
class Field:
    label: str  # lower_snake_case
    value: str  # raw markdown: wrapped lines joined by a space, deeper bullets and fences by a newline
    line: int


@dataclass(slots=True)
class Passage:
    first: Row
    text: str  # wrapped lines are still on lines of their own, so that an offset gives a line number
    label: str | None = None


def passages(rows: list[Row]) -> list[Passage]:
    """Join each row to the one that it wraps from. The first passage is the title."""
    runs = [[rows[0]]]
    for row in rows[1:]:
        first = runs[-1][0]
        hangs = len(runs) > 1 and row.indent > first.indent
        if row.bullet or row.after_gap or row.fenced or first.fenced or (LABEL.match(row.text) and not hangs):
            runs.append([row])
        else:
            runs[-1].append(row)
    found: list[Passage] = []
    for run in runs:
        text = "\n".join([row.text for row in run])
        passage = Passage(run[0], text if run[0].fenced else without_comments(text).strip())
        if found and not run[0].fenced and (match := LABEL.match(passage.text)):
            passage.label = re.sub("[ -]", "_", match["label"].lower())
        found.append(passage)
    return found


def sections(below_title: list[Passage]) -> list[list[Passage]]:
    """Each labelled passage with those that make up its value; any other passage on its own."""
    found: list[list[Passage]] = []
    for passage in below_title:
        if found and found[-1][0].label and _continues(found[-1][0], passage):
            found[-1].append(passage)
        else:
            found.append([passage])
    return found


def as_field(section: list[Passage]) -> Field:
    head, *rest = section
    match = LABEL.match(head.text)
    assert match and head.label
    value = head.text[match.end() :]
    if match["unclosed"]:  # the emphasis runs over the value too: `_Depends: 1_`
        value = value.removesuffix(match["open"])
    margin = min((passage.first.indent for passage in rest if passage.text), default=0)
    lines = [_unwrap(value)]
    for passage in rest:
        lead = " " * (passage.first.indent - margin) + ("- " if passage.first.bullet else "")
        lines.append(lead + (passage.text if passage.first.fenced else _unwrap(passage.text)))
    return Field(head.label, "\n".join(lines).strip(), head.first.line)


def _continues(head: Passage, passage: Passage) -> bool:
    if passage.first.fenced and not passage.text:
        return True
    if passage.first.indent > head.first.indent:
        # `Label: value` lines are often followed by bulleted fields that happen to sit deeper.
        return head.first.bullet or not passage.label or head.text.rstrip("*_").endswith(":")
    if passage.first.fenced:
        return head.text.rstrip("*_").endswith(":")
    return not head.first.bullet and passage.first.bullet and not passage.label


def _unwrap(text: str) -> str:
    """A shell's line continuation keeps its newline, or the backslash would escape a space."""
    return re.sub(r"(?<!\\)\n", " ", text)
