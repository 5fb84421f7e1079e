"""What the headings of ORDERS.md mean: tonight, today, or not yet."""

import re
from collections.abc import Sequence

from pm.book import outline, values
from pm.book.dials import squeezed
from pm.book.schema import Lane
from pm.book.source import Setting, Source

_LANE = re.compile(r"\b(?:tonight|today)\b", re.IGNORECASE)
_ASIDE = re.compile(
    r"^\W*(?:backlog|later|someday|tomorrow|parked|icebox|ideas|archived?|done)\b"
    r"|\b(?:not|after) (?:for )?(?:tonight|today)",
    re.IGNORECASE,
)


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
