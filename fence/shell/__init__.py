"""Shell text as the commands that it would run. Nothing is ever run or expanded here.

Commands are found in lists, pipelines, groups, loops, function bodies and substitutions, behind wrappers
such as `sudo`, and in text handed to a shell (`bash -c`, `eval`, `bash <<EOF`). Other quoted text and
heredoc bodies stay text. Quotes are removed from words; `~`, `$NAME` and globs stay as they were written.

The guard imports this before every tool call, so it imports nothing slow.
"""

from fence.shell.command import Command
from fence.shell.reader import ScriptReader

__all__ = ["Command", "commands", "read"]


def read(script: str) -> tuple[list[Command], str | None]:
    """The commands in the order that they would start, and why some may be missing (None if none are)."""
    return ScriptReader().read(script)


def commands(script: str) -> list[Command]:
    """As many of the script's commands as can be read. Any text is accepted."""
    return read(script)[0]
