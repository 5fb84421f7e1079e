"""Private temp folders with short paths: past 35 characters Claude Code falls back to a shared one."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from ops.machine import folders
from pm.errors import CannotDo


def temp_root() -> Path:
    """Holds this user's temp folders, and is hidden from every job."""
    root = Path("/tmp").resolve() / f"night-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    found = root.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise CannotDo(f"{root} is not a folder that is yours alone.", "Remove it.")
    return root


@contextlib.contextmanager
def private_temp(owner: str) -> Iterator[Path]:
    """An empty folder for the block. An `owner` always gets the same path, so a killed run's is replaced."""
    folder = temp_root() / hashlib.sha256(os.fsencode(owner)).hexdigest()[:8]
    folders.remove(folder)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):  # its next use clears it
            folders.remove(folder)
