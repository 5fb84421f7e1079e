"""Records that agree with git. It takes only the charter to have them, so `night status` reads no order."""

from typing import Self

from ops.branches import Branches
from ops.recovery import lock
from ops.recovery.killed import close_killed
from pm.book.charter import read_charter
from pm.book.schema import Book
from pm.book.source import first_error
from pm.logbook import Logbook
from pm.status import NightRecord, latest_date, read_night
from pm.workspace import Workspace


class Records:
    own_run = 0  # the id of the run that this process is part of: it is open, and was not killed

    def __init__(self, workspace: Workspace, logbook: Logbook, *, running: bool = False) -> None:
        self.workspace = workspace
        self.logbook = logbook
        self.running = running  # another process holds the lock
        self.book = self._read_book()
        self.charter = self.book.charter
        self.branches = Branches(logbook, self.charter)

    @classmethod
    def reading(cls, workspace: Workspace) -> Self:
        """For a command that only looks. It waits for no lock, and nothing that it writes is kept."""
        if not lock.is_held(workspace):
            records = cls(workspace, Logbook(workspace, preview=True))
            records.reconcile()
            if not lock.is_held(workspace):  # or a night that began meanwhile has passed for a killed one
                return records
        return cls(workspace, Logbook(workspace, preview=True), running=True)

    def _read_book(self) -> Book:
        charter, problems = read_charter(self.workspace)
        return Book(charter=charter, problems=tuple(problems), unreadable=bool(first_error(problems)))

    def night(self, date: str | None = None) -> NightRecord:
        return read_night(self.logbook, date or latest_date(self.logbook), running=self.running)

    def reconcile(self) -> None:
        """Close what a killed run left open, and follow git. Needs the lock, or a preview."""
        if not self.logbook.is_preview:
            from ops.recovery.orphans import end_and_settle  # which loads the agents' adapters

            self.logbook.safeguard()
            end_and_settle(self.workspace, self.logbook, self.branches, self.own_run)
        close_killed(self.logbook, self.branches, self.own_run)
        if not self.book.unreadable:
            self.branches.reconcile()
