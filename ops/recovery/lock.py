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

    def __init__(self, fix: str = "", *, holder: str = "") -> None:
        usual = "Watch it with `night status`, or end it with `night stop`."
        if holder:
            usual = "Wait for it, or end it with Ctrl-C there, or with `night stop` and then `night resume`."
        super().__init__(f"{holder or 'A night'} is running in this workspace.", fix or usual)


@contextlib.contextmanager
def holding(workspace: Workspace, patience: float = PATIENCE, *, holder: str = "") -> Iterator[int]:
    """Hold the lock for the block, or raise Busy. Whoever is handed the descriptor holds it too.

    `holder` is what others are told is running, if that is not a night.
    """
    path = workspace.private / "lock"
    with path.open("a") as file:
        give_up = time.monotonic() + patience
        while not _take(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() >= give_up:
                raise Busy(holder=path.read_text())
            time.sleep(0.05)
        if path.read_text() != holder:
            path.write_text(holder)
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
