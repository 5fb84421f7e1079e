"""A policy's paths for Codex on macOS, where a denied folder cannot even be stat-ed.

Node, and `realpath` in general, stats every folder above the copy. So those folders stay open, and what is
in them is denied instead: by name for what is there now, and by a glob for what a later job adds.
"""

import re
import string
from collections.abc import Iterable, Mapping
from pathlib import Path

from fence.policy import Access

_PLAIN = f"-._{string.digits}{string.ascii_letters}"  # the hyphen first, where a class takes it as itself


def with_the_way_open(layers: Mapping[Path, Access], writable: Iterable[Path]) -> dict[Path, Access]:
    way = {folder for path in writable for folder in path.parents if _access(layers, folder) == "hidden"}
    opened = {path: access for path, access in layers.items() if path not in way}
    visible = [path for path, access in layers.items() if access != "hidden"]
    for folder in sorted(way):
        for entry in folder.iterdir():
            if entry not in way and not entry.is_symlink():  # Codex would deny what a link points to
                opened.setdefault(entry, "hidden")
        needed = {path.relative_to(folder).parts[0] for path in visible if folder in path.parents}
        opened |= dict.fromkeys(_all_but(folder, needed), "hidden")
    return opened


def _access(layers: Mapping[Path, Access], path: Path) -> Access:
    return next((layers[each] for each in (path, *path.parents) if each in layers), "read")


def _all_but(folder: Path, needed: set[str]) -> list[Path]:
    """Globs for all else in `folder`, if the needed names are plain. Codex lets nothing overrule a glob."""
    if not set("".join(needed)) <= set(_PLAIN) or re.search(r'[*?\[\]{}\\"]', str(folder)):
        return []
    starts = {name[:length] for name in needed for length in range(len(name) + 1)}
    patterns = sorted(starts - needed - {""})
    for start in sorted(starts):
        follow = "".join(letter for letter in _PLAIN if start + letter in starts)
        if not follow:
            patterns.append(f"{start}?*")
        elif start in needed:  # on macOS `[!...]` would match the slash behind this name too
            patterns.append(f"{start}[{''.join(letter for letter in _PLAIN if letter not in follow)}]*")
        else:
            patterns.append(f"{start}[!{follow}]*")
    others = folder / f"{{{','.join(patterns)}}}"
    return [others, others / "**"]
