"""Which files a tool call writes or removes, as far as its text shows. Paths are real and absolute."""

from __future__ import annotations

import os

from pm.places import nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fence.shell import Command
    from ops.day.event import Event

EDITING_TOOLS = ("Edit", "MultiEdit", "NotebookEdit", "Write")


def edited_file(event: Event) -> str:
    """Empty for a tool that is no editor."""
    if event.text("tool_name") not in EDITING_TOOLS:
        return ""
    given = event.payload["tool_input"]
    path = given.get("file_path") or given["notebook_path"]
    return os.path.realpath(os.path.join(event.cwd, os.path.expanduser(path)))


def shell_commands(event: Event) -> list[Command]:
    if event.text("tool_name") != "Bash":
        return []
    from fence.shell import commands

    return commands(event.payload["tool_input"]["command"])


def targets(command: Command, cwd: str) -> list[str]:
    """The files that it overwrites, and the files and folders that it removes."""
    from fence.rules import files
    from fence.shell.command import Options

    written = [] if command.program == "touch" else files.written(command)
    follows = command.program not in ("rm", "mv")  # these take a link itself
    paths = [path for word in written for path in _paths_of(word, "", cwd, follows=follows)]
    if command.program in ("cp", "mv") and paths and os.path.isdir(folder := paths[-1]):
        words = Options(command.argv[1:], "-t --target-directory -S --suffix").operands
        sources = (path for word in words for path in _paths_of(word, command.cwd, cwd, follows=follows))
        names = [os.path.basename(source) for source in sources if source != folder]
        return [*paths[:-1], *(os.path.join(os.path.realpath(folder), name) for name in names)]
    return paths


def _paths_of(word: str, moved_to: str, cwd: str, *, follows: bool) -> list[str]:
    """What a word of a command names: nothing if only running could tell, several if it is a glob."""
    from fence.rules.files import resolve

    if not (path := resolve(word, moved_to, cwd)):
        return []
    paths = [path]
    if not os.path.lexists(path) and any(mark in word for mark in "*?["):
        import glob

        paths = glob.glob(path)
    if follows or word.endswith("/"):
        return list(map(os.path.realpath, paths))
    return [os.path.join(os.path.realpath(folder), name) for folder, name in map(os.path.split, paths)]


def files_written(event: Event) -> list[str]:
    """After the call. Of a command's files, only those in a checkout: the rest are mostly scratch."""
    if file := edited_file(event):
        return [file]
    paths = (path for command in shell_commands(event) for path in targets(command, event.earlier_cwd))
    return [path for path in paths if not os.path.isdir(path) and nearest(path, ".git")]
