"""Removing and duplicating folders that an agent or a package manager has filled."""

import sys
from pathlib import Path

from ops import process


def remove(folder: Path) -> None:
    if folder.exists() and process.run(["rm", "-rf", "--", folder]).returncode:
        process.run(["chmod", "-R", "u+rwX", folder])  # Go's module cache, for one, is read-only
        _must(["rm", "-rf", "--", folder])


def duplicate(source: Path, target: Path) -> None:
    """Copy-on-write where the disk allows it; never a hard link, which would let one copy change another."""
    _must(["cp", "-a", "-c" if sys.platform == "darwin" else "--reflink=auto", source, target])


def _must(argv: process.Argv) -> None:
    done = process.run(argv)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip()[-400:])
