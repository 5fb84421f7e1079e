"""What the person does with a night's work: merge it, drop it, accept it, or carry it on by hand."""

import contextlib
from collections.abc import Iterator

from ops import desk
from ops.recovery.current import Current, locked
from pm import money
from pm.book.schema import Charter
from pm.logbook import Logbook
from pm.workspace import Workspace


@contextlib.contextmanager
def acting(workspace: Workspace) -> Iterator[Current]:
    """Hold the lock. Afterwards the reports and the alert are true again, even if only part was done."""
    with contextlib.ExitStack() as afterwards, locked(workspace) as current:
        afterwards.callback(desk.refresh, workspace)  # once the lock is free, or it would see a running night
        (workspace.private / "heartbeat").unlink(missing_ok=True)  # or the watchdog goes on alarming
        yield current


def resume(workspace: Workspace, charter: Charter) -> None:
    """Lift STOP, and a pause after overspending."""
    workspace.stop_file.unlink(missing_ok=True)
    money.forgive(Logbook(workspace), charter)
    desk.refresh(workspace)
