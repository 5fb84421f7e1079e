"""What the headings of ORDERS.md mean: tonight, today, or not yet."""

import re
from collections.abc import Sequence

from pm.book import outline, values
from pm.book.dials import find, specs, squeezed
from pm.book.schema import Lane, Order
from pm.book.source import Setting, Source

_LANE = re.compile(r"\b(?:tonight|today)\b", re.IGNORECASE)
_NOT_YET = "backlog|later|someday|tomorrow|parked|icebox|ideas|archived?|done"
_ASIDE = re.compile(rf"^\W*(?:{_NOT_YET})\b|\b(?:not|after) (?:for )?(?:tonight|today)", re.IGNORECASE)
_SAYS_WHEN = re.compile(
    rf"[^\w\s>+-]*+\s?(?:not )?(?:for )?(?:tonight|today|{_NOT_YET})(?:['’]s \w+)?(?: \(.*\))?[\W\d]*",
    re.IGNORECASE,
)
# A bold line may say more: `**Later this week**`, `**Backlog** – do not run`.
_REMARK = re.compile(r"(?: (?:this|next) \w+)?[*_]*(?: \(.*\)| [-–—] .*)?[*_:\s]*$")
_BOLD = re.compile(r"(\*\*|__)(?P<words>(?:(?!\1|: ).)+)\1:?")


def with_headings(body: list[str]) -> list[str]:
    """`body` with a heading for each line that stands for one, as `**Tonight**` does in a notes app.

    Any other bold line is a heading only below such a line, which it ends.
    """
    body, level, in_bold_section = list(body), 1, False
    for line in Source("").scan(body):
        if line.kind == "heading":
            level, in_bold_section = line.level, False
        elif line.kind == "text" and not re.match(r"\s|[-*+•] ", line.text):
            bold = _BOLD.fullmatch(line.text.rstrip())
            words = bold["words"] if bold else line.text
            ends_section = bold and in_bold_section and not find(words, specs(Order))
            # Prose is a wrapped line, or a note's label.
            is_prose = not bold and re.match(r"[a-z]|Done|Ideas|.*\.\s*$", words)
            when = _REMARK.sub("", line.text.lstrip("*_")) if line.text.startswith(("**", "__")) else words
            if (_SAYS_WHEN.fullmatch(when) and not is_prose) or ends_section:
                body[line.number - 1] = f"{'#' * min(level + 1, 6)} {words.replace('__', '**')}"
                in_bold_section = True
    return body


def lane_of(headings: Sequence[str]) -> Lane | None:
    """The innermost heading that says when decides."""
    for heading in reversed(headings):
        if sets_aside(heading):
            return None
        if word := _LANE.search(heading):
            return "day" if word[0].lower() == "today" else "night"
    return None


def sets_aside(heading: str) -> bool:
    return bool(_ASIDE.search(heading))


def loops_off(front: list[Setting], page: outline.Outline, has_lanes: bool, source: Source) -> bool:
    switches = [setting for setting in front if squeezed(setting.label) == "loops"]
    for setting in outline.flattened(page.settings):
        setting = setting if setting.label else outline.labelled(values.unwrapped(setting.text), setting.line)
        if squeezed(setting.label) == "loops" and (
            not has_lanes or lane_of(page.headings_above(setting.line)) == "night"
        ):
            switches.append(setting)
    words = {
        setting.line: re.split(r"\W", values.bare(setting).lower().strip("*`"))[0] for setting in switches
    }
    for line in (line for line, word in words.items() if word not in values.YES | values.NO):
        source.error(line, "`loops` cannot be read, so no loop runs. Write `loops: off`, or remove the line.")
    return any(word not in values.YES for word in words.values())
