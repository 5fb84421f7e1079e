"""The instruction files that Claude Code loads as it starts in a folder."""

import os
import re
from pathlib import Path

from pm.guidance import imports

_OF_A_FOLDER = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_FOR_SOME_PATHS = re.compile(r"---\s*\n(?:(?!---).*\n)*?paths:")
_DEEPEST_IMPORT = 5


def sizes(cwd: Path) -> dict[Path, int]:
    """In bytes, with the files that they import."""
    own = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    folders = (cwd, *cwd.parents)
    rules = (
        file for top in (own, *(each / ".claude" for each in folders)) for file in top.glob("rules/**/*.md")
    )
    files = [own / "CLAUDE.md", *(folder / name for folder in folders for name in _OF_A_FOLDER)]
    files += [file for file in rules if not _FOR_SOME_PATHS.match(_text(file))]
    found: dict[Path, int] = {}
    for _ in range(1 + _DEEPEST_IMPORT):
        new = {file.resolve() for file in files if os.path.isfile(file)} - set(found)
        found |= {file: file.stat().st_size for file in new}
        files = [file.parent / os.path.expanduser(path) for file in new for path in imports(_text(file))]
    return found


def _text(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(10**6)
    except OSError:
        return ""
