"""Paths in a repository, matched as a .gitignore would match them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def matching(globs: Sequence[str], path: str) -> str | None:
    """The glob that covers the file at `path`, or None. The last one decides, and `!glob` makes an exception.

    A glob with no slash but at its end matches at any depth, and one that matches a folder covers all in it.
    """
    for glob in reversed(globs):
        if _covers(glob.strip().removeprefix("!"), path.split("/")):
            return None if glob.strip().startswith("!") else glob
    return None


def _covers(glob: str, names: list[str]) -> bool:
    if not glob:
        return False
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    if "/" not in glob.rstrip("/"):
        parts.insert(0, "**")
    if glob.endswith(("/", "/**")):
        parts.append("*")
    depths = {0}  # how many of the path's names the parts so far can account for
    for part in parts:
        if part == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            # Compared as text too, for a name such as `[id].tsx`.
            depths = {
                depth + 1
                for depth in depths
                if depth < len(names) and (names[depth] == part or fnmatchcase(names[depth], part))
            }
        if not depths:
            return False
    return True
