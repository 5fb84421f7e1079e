"""Every folder that holds a repository's files, found without starting git."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


def checkouts(checkout: Path) -> Iterator[Path]:
    """A checkout, its git directory wherever that is, and every other worktree of the same repository."""
    yield checkout
    git = _follow(checkout / ".git") or checkout / ".git"
    common = _follow(git / "commondir") or git
    yield common.parent if common.name == ".git" else common
    yield from (link.parent for file in common.glob("worktrees/*/gitdir") if (link := _follow(file)))


def _follow(pointer: Path) -> Path | None:
    """Where one of git's one-line files points."""
    with contextlib.suppress(OSError):
        return (
            pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
        ).resolve()
    return None
