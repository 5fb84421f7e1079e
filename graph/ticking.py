"""A plan's text with some of its tasks marked done, and nothing else changed."""

import re
from collections.abc import Sequence

from graph import checklist
from graph.checklist import Entry
from graph.json_records import is_json, read_values
from graph.markdown import LINE_END
from graph.plan import Plan
from graph.problems import PlanError
from graph.task_files import RecordEntry

_HEADING = re.compile(r"^(\ufeff?\s*(?:#+\s+)?)(?:\[ \] )?")
_MARKS = re.compile(
    r"(?m)\[[ xX~>/-]\]|[✅✔✓☑]\ufe0f?|(?i:\((?:done|completed?)\))|^(?:status|updated_date):.*|\s"
)
_PROGRESS = {"status", "passes", "notes", "updatedAt", "updated_at", "closed_at", "close_reason"}


def ticked(text: str, tasks: Sequence[Entry]) -> str:
    """A task's open boxes are ticked. One that has none gets `[x]` in its heading, or `status: Done`."""
    if edits := [task.tick for task in tasks if isinstance(task, RecordEntry)]:
        for start, end, value in sorted(set(edits), reverse=True):
            text = text[:start] + value + text[end:]
        return text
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


def with_finished_parents(plan: Plan, tasks: Sequence[Entry]) -> list[Entry]:
    """task-master marks a task done with its last subtask, and until then offers nothing that needs it."""
    touched = {task.parent for task in tasks} if plan.tag else set()
    waiting = {i.entry.parent for i in plan.items if i.state != "done" and i.entry not in tasks}
    return [*tasks, *(plan.items[index].entry for index in touched - waiting if index is not None)]


def only_ticked(before: str, after: str) -> bool:
    """Whether two versions of a plan differ in nothing but what is marked as done, however it was marked."""
    if not is_json(before):
        return _MARKS.sub("", before) == _MARKS.sub("", after)
    try:
        return _without_progress(read_values(before)) == _without_progress(read_values(after))
    except (PlanError, RecursionError):
        return False


def _without_progress(value: object) -> object:
    if isinstance(value, dict):
        return {name: _without_progress(each) for name, each in value.items() if name not in _PROGRESS}
    return list(map(_without_progress, value)) if isinstance(value, list) else value
