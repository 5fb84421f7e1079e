"""The plugin, as a folder that Claude Code can load."""

from pathlib import Path

from pm.files import write_whole
from pm.places import day_path
from pm.roles import PLUGIN

_FOLDERS = (".claude-plugin", "skills", "agents")


def folder() -> Path:
    """A copy that is brought up to date on each call, at a path that stays the same.

    Claude Code writes type declarations into a plugin that it loads, so it is never given the installation.
    """
    copy = Path(day_path("plugin"))
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    wanted = _wanted(copy)
    for file in _files(copy):
        if file not in wanted:
            file.unlink(missing_ok=True)
    for file, content in wanted.items():
        if not file.is_file() or file.read_bytes() != content:
            write_whole(file, content)
    return copy


def is_current() -> bool:
    copy = Path(day_path("plugin"))
    return {file: file.read_bytes() for file in _files(copy)} == _wanted(copy)


def _wanted(copy: Path) -> dict[Path, bytes]:
    return {copy / file.relative_to(PLUGIN): file.read_bytes() for file in _files(PLUGIN)}


def _files(top: Path) -> list[Path]:
    """Without Claude Code's own, and the drafts of a call that runs beside this one."""
    found = (file for name in _FOLDERS for file in (top / name).rglob("[!.]*") if file.is_file())
    return [file for file in found if not file.is_relative_to(top / ".claude-plugin/types")]
