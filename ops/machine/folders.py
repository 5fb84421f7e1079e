"""Removing, duplicating and adding to folders that an agent or a package manager has filled."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

from ops.machine import process


def remove(folder: Path) -> None:
    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):
        open_up(folder)  # Go's module cache, for one, is read-only
        _must(["rm", "-rf", "--", folder])


def discard(folder: Path) -> None:
    """Remove it so that, whenever we die, half of it cannot pass for all."""
    remove(doomed := folder.with_name(f"{folder.name}.old"))
    with contextlib.suppress(FileNotFoundError):
        folder.rename(doomed)
        remove(doomed)


def open_up(folder: Path) -> None:
    process.run(["chmod", "-R", "u+rwX", folder])


def duplicate(source: Path, target: Path) -> None:
    """Copy-on-write where the disk allows it; never a hard link, which would let one copy change another."""
    _must(["cp", "-a", "-c" if sys.platform == "darwin" else "--reflink=auto", source, target])


def carry(checkout: Path, pattern: str, copy: Path) -> bool:
    """Bring the files that `pattern` names into `copy`. False if it names none."""
    found = [checkout / pattern] if (checkout / pattern).exists() else list(checkout.glob(pattern))
    for file in (file for source in found for file in (source, *source.rglob("*")) if file.is_file()):
        path = file.relative_to(checkout)
        target = copy / path
        # Night work may have put a link on the way; and a tracked file stays the commit's.
        if target.resolve() == copy.resolve() / path and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, target)
    return bool(found)


def _must(argv: process.Argv) -> None:
    done = process.run(argv)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip()[-400:])
