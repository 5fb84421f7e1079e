"""Several writes that happen together or not at all, and a logbook whose writes are never kept."""

import contextlib
import sqlite3
from collections.abc import Iterator

from pm.logbook import Logbook
from pm.workspace import Workspace


@contextlib.contextmanager
def together(logbook: Logbook) -> Iterator[None]:
    """No other process writes meanwhile, so what the block reads is still true when it writes."""
    logbook.query("BEGIN IMMEDIATE")
    try:
        yield
        logbook.query("COMMIT")
    except BaseException:
        with contextlib.suppress(sqlite3.OperationalError):  # a full disk has rolled back already
            logbook.query("ROLLBACK")
        raise


class ScratchLogbook(Logbook):
    """A copy in memory."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        with contextlib.closing(self._db) as stored:
            self._db = sqlite3.connect(":memory:", isolation_level=None)
            stored.backup(self._db)

    def _note(self) -> None:
        """What is only played must not reach the backup, from which a restore would make it real."""
        self._unnoted.clear()
