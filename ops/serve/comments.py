"""Comments on a diff's lines. Each is a note of the job's revision, and remembers where it was made."""

from msgspec import Struct

from health.page.diff import DiffRow
from ops.morning.revise import revise
from ops.recovery.current import Current
from pm import prompts
from pm.errors import NightError
from pm.job import Job
from pm.logbook import Logbook

_SIGNS = {"add": "+", "del": "-", "same": " "}
_LINES_QUOTED = 4


class Comment(Struct, frozen=True):
    path: str
    row: int  # in the file's diff
    text: str
    note: str  # as the revision is told it


def comments_on(logbook: Logbook, job: Job) -> list[Comment]:
    """Those that still wait for a night."""
    waiting = f"\n\n{job.revision.note}\n\n" if job.revision and job.awaits_revision else ""
    made = logbook.recall(f"comments:{job.uid}", list[Comment]) or []
    return [comment for comment in made if f"\n\n{comment.note}\n\n" in waiting]


def add(current: Current, job: Job, name: str, path: str, rows: list[DiffRow], row: int, text: str) -> Job:
    if not text.strip():
        raise NightError("The comment is empty.", "Say what should change.")
    above = rows[max(0, row + 1 - _LINES_QUOTED) : row + 1]
    lines = "\n".join(_SIGNS[each.kind] + each.text[:400] for each in above if each.kind in _SIGNS)
    note = prompts.render("line_comment", path=path, row=rows[row], lines=lines, text=text.strip()).strip()
    comments = dict.fromkeys([*comments_on(current.logbook, job), Comment(path, row, text.strip(), note)])
    revised = revise(current, name, note, said=text.strip())
    current.logbook.remember(f"comments:{job.uid}", list(comments))
    return revised
