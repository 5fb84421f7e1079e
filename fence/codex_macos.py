"""A policy's paths for Codex on macOS, where a denied folder cannot even be stat-ed.

Node, and `realpath` in general, stats every folder above the copy. So those folders stay open, and what is
in them is denied instead: by name for what is there now, and by a glob for what a later job adds.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from fence.policy import Access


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
    """Globs for all else in `folder`, if one plain name is needed. Codex lets nothing overrule a glob."""
    name, *more = needed
    if more or not re.fullmatch(r"[\w.-]+", name, re.ASCII) or re.search(r'[*?\[\]{}\\"]', str(folder)):
        return []
    shorter = [name[:length] for length in range(1, len(name))]
    different = [f"{name[:place]}[!{letter}]*" for place, letter in enumerate(name)]
    others = folder / f"{{{','.join([*shorter, *different, f'{name}?*'])}}}"
    return [others, others / "**"]
