"""Private temp folders with short paths: past 35 characters Claude Code falls back to a shared one."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from pm.errors import NightError


def temp_root() -> Path:
    """Holds this user's temp folders, and is hidden from every job."""
    root = Path("/tmp").resolve() / f"night-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    found = root.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise NightError(f"{root} is not a folder that is yours alone.", "Remove it.", exit_code=1)
    return root


@contextlib.contextmanager
def private_temp(owner: str) -> Iterator[Path]:
    """An empty folder for the block. An `owner` always gets the same path, so a killed run's is replaced."""
    folder = temp_root() / hashlib.sha256(os.fsencode(owner)).hexdigest()[:8]
    remove(folder)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    """Remove a tree, even one whose folders a job made read-only."""
    with contextlib.suppress(OSError):
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
