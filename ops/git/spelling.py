"""Names that differ only in case. On a Mac's usual disk git takes them for one, and misses such a rename."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


def respelled(folder: Path, tracked: Iterable[str]) -> dict[str, str]:
    """Each of the `tracked` paths that `folder` spells in another case, with that spelling."""
    children: dict[str, set[str]] = defaultdict(set)
    for path in tracked:
        parent = ""
        for name in path.split("/"):
            children[parent].add(name)
            parent += f"{name}/"
    folder, found, pending = folder.resolve(), {}, [("", "")]
    while pending:
        ours, theirs = pending.pop()
        there = _names(folder / theirs)
        # Not a name that is tracked too: `docs/` and `Docs/` are one folder on such a disk.
        others = {name.casefold(): name for name in there - children[ours]}
        for name in children[ours]:
            old, new = ours + name, theirs + (name if name in there else others.get(name.casefold(), name))
            if f"{old}/" in children:
                pending.append((f"{old}/", f"{new}/"))
            elif old != new:
                found[old] = new
    return found


def restore(folder: Path, tracked: Iterable[str]) -> None:
    """Give files and folders their `tracked` spelling. Git keeps a folder that it takes for the right one."""
    for ours, theirs in respelled(folder, tracked).items():
        parent = folder.resolve()
        for wanted, name in zip(ours.split("/"), theirs.split("/"), strict=True):
            if name != wanted and name in _names(parent):
                (parent / name).rename(parent / wanted)
            parent /= wanted


def _names(folder: Path) -> set[str]:
    """None behind a link, which may lead out of the copy."""
    with contextlib.suppress(OSError):
        if Path(os.path.realpath(folder)) == folder:
            return {entry.name for entry in folder.iterdir()}
    return set()
