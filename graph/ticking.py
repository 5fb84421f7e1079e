"""A plan's text with some of its tasks marked done, and nothing else changed."""

import re
from collections.abc import Sequence

from graph import checklist
from graph.checklist import Entry
from graph.markdown import LINE_END

_HEADING = re.compile(r"^(\ufeff?\s*(?:#+\s+)?)(?:\[ \] )?")


def ticked(text: str, tasks: Sequence[Entry]) -> str:
    """A task's open boxes are ticked. One that has none gets `[x]` in its heading, or `status: Done`."""
    boxes = [
        box for task in tasks for box in (task, *task.steps) if box.kind == "box" and box.state == "open"
    ]
    pieces = LINE_END.split(checklist.tick(text, *(box.line for box in boxes)))
    for task in tasks:
        line = pieces[at := 2 * (task.line - 1)]
        if task.kind == "file" and line.startswith("status:"):
            pieces[at] = line if task.steps else "status: Done"
        elif task.kind != "box" and (not task.steps or re.match(r"#+\s+\[ \] ", line)):
            pieces[at] = _HEADING.sub(r"\1[x] ", line)
    return "".join(pieces)
