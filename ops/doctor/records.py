"""Whether a workspace's book, logbook and schedule are sound. Nothing is mended or changed."""

import contextlib
import sqlite3
from collections.abc import Iterator

from ops import schedule
from ops.doctor.line import Line
from pm.agenda.tasks import tasks_of
from pm.alerts import clear_alert
from pm.book.schema import Book
from pm.logbook import Logbook
from pm.logbook.backup import Backup
from pm.text import one_line, plural
from pm.workspace import Workspace


def book(workspace: Workspace, read: Book) -> Iterator[Line]:
    problems = [*read.problems, *([] if read.unreadable else tasks_of(workspace, read)[1])]
    for problem in problems:
        yield Line("book", "fail" if problem.severity == "error" else "warn", str(problem))
    if not problems:
        orders = sum(order.state == "open" for order in read.orders)
        yield Line("book", "ok", f"{plural(orders, 'open order')}, {plural(len(read.loops), 'loop')}")


def logbook(workspace: Workspace) -> Iterator[Line]:
    path = workspace.private / "logbook.sqlite"
    backed_up = Backup(path).exists()
    restore = "`night morning` restores it from its backup."
    if not path.exists() or not path.stat().st_size:
        lost = Line("logbook", "fail", f"{path} is missing or empty. {restore}")
        yield lost if backed_up else Line("logbook", "ok", "no night has run yet")
        return
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as db:
            [(verdict,)] = db.execute("PRAGMA integrity_check(1)")
    except sqlite3.OperationalError:  # it could not be looked at, which says nothing of its contents
        raise
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict == "ok":
        Logbook(workspace)  # refuses a later version's format
        clear_alert(workspace, "logbook-restored")  # the person has looked, as it asked
        yield Line("logbook", "ok", "intact")
    else:
        loss = "Without it the caps start from zero and unticked orders run again; your branches stay."
        fix = restore if backed_up else f"{loss} Restore it from a backup, or move it away."
        yield Line("logbook", "fail", f"{path} is damaged: {one_line(verdict)}. {fix}")


def scheduled(workspace: Workspace) -> Iterator[Line]:
    status = schedule.status(workspace)
    for problem in status.problems:
        yield Line("schedule", "fail", problem)
    if not status.system:
        yield Line("schedule", "warn", "It is off, so no night starts by itself. Run `night schedule on`.")
    elif not status.problems:
        yield Line("schedule", "ok", f"loaded in {status.system}")
