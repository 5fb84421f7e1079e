"""The workspace's one lock. The kernel drops it with the last process that holds it, so it is never stale."""

import contextlib
import fcntl
import time
from collections.abc import Iterator

from pm.errors import NightError
from pm.status import EXIT_CODES
from pm.workspace import Workspace

PATIENCE = 3.0  # seconds; a command that only looks holds it for an instant


class Busy(NightError):
    exit_code = EXIT_CODES["running"]

    def __init__(self, fix: str = "Watch it with `night status`, or end it with `night stop`.") -> None:
        super().__init__("A night is running in this workspace.", fix)


@contextlib.contextmanager
def holding(workspace: Workspace, patience: float = PATIENCE) -> Iterator[int]:
    """Hold the lock for the block, or raise Busy. Whoever is handed the descriptor holds it too."""
    with (workspace.private / "lock").open("a") as file:
        give_up = time.monotonic() + patience
        while not _take(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() >= give_up:
                raise Busy
            time.sleep(0.05)
        yield file.fileno()


def is_held(workspace: Workspace) -> bool:
    path = workspace.private / "lock"
    if not path.exists():
        return False
    with path.open() as file:
        return not _take(file.fileno(), fcntl.LOCK_SH)


def _take(descriptor: int, how: int) -> bool:
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
