"""What a command that changes a night's results has at hand: the lock, and records that match git."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from ops.git.night_branch import Branches
from ops.night import lock
from ops.night.recover import recover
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
        book, logbook = read_book(workspace), Logbook(workspace)
        branches = Branches(logbook, book.charter)
        recover(workspace, logbook, branches)
        yield Attended(workspace, book, logbook, branches)
