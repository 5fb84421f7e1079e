"""What a command that changes a night's results has at hand: the lock, and records that match git."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from ops import desk
from ops.branches.night_branch import Branches
from ops.recovery import lock
from ops.recovery.recover import recover
from pm.book.charter import require_sound
from pm.book.reader import read_book
from pm.book.schema import Book
from pm.logbook import Logbook
from pm.workspace import Workspace


@dataclass(frozen=True)
class Attended:
    workspace: Workspace
    book: Book
    logbook: Logbook
    branch: Branches


@contextlib.contextmanager
def attend(workspace: Workspace) -> Iterator[Attended]:
    with lock.holding(workspace):
        book = read_book(workspace)
        if book.unreadable:
            require_sound(book.problems)
        logbook = Logbook(workspace)
        branches = Branches(logbook, book.charter)
        recover(workspace, logbook, branches)
        (workspace.private / "heartbeat").unlink(missing_ok=True)  # or the watchdog goes on alarming
        yield Attended(workspace, book, logbook, branches)


@contextlib.contextmanager
def acting(workspace: Workspace) -> Iterator[Attended]:
    """`attend`, after which the reports and the alert are true again, even if only part was done."""
    with contextlib.ExitStack() as afterwards, attend(workspace) as attended:
        afterwards.callback(desk.refresh, workspace)  # once the lock is free, or it would see a running night
        yield attended
