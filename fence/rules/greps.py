"""The greps that a search by words could stand in for: plain words, looked for in whole folders of notes."""

from __future__ import annotations

from fence.rules.files import resolve
from fence.shell import commands
from fence.shell.command import Command, Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OPERATORS = frozenset("\\[](){}|*+?^$`")
_MARKDOWN = ("md", "markdown", "*.md", "**/*.md")
_FILTERS = "--include -g --glob -t --type"
_VALUED = f"-e --regexp -A -B -C {_FILTERS}"
_RECURSIVE = "-r -R --recursive"
# Any other flag, such as -v, -c or -o, asks for what no search gives.
_PLAIN = (
    f"{_VALUED} -- -i -n -l -w -s -E -F -H -I -S --color --ignore-case --line-number --files-with-matches"
)


class Grep:
    def __init__(self, words: str, paths: list[str]) -> None:
        self.words = words
        self.paths = paths


def greps(tool: str, given: dict[str, Any], cwd: str) -> list[Grep]:
    """Those of one tool call."""
    if tool == "Grep" and given.get("output_mode") != "count":
        filters = [given[name] for name in ("glob", "type") if given.get(name)]
        return _plain(given["pattern"], [resolve(given.get("path") or ".", "", cwd)], filters)
    if tool != "Bash" or not ("grep" in given["command"] or "rg" in given["command"]):
        return []
    found, is_fed = [], False
    for command in commands(given["command"]):
        if command.program in ("grep", "egrep", "fgrep", "rg") and not is_fed:
            found += _of_a_command(command, cwd)
        is_fed = command.then == "|"
    return found


def _of_a_command(command: Command, cwd: str) -> list[Grep]:
    options, is_rg = Options(command.argv[1:], _VALUED), command.program == "rg"
    allowed = _PLAIN if is_rg else f"{_PLAIN} {_RECURSIVE}"  # rg's -r replaces text
    if not set(options.flags) <= set(allowed.split()):
        return []
    words, names = options.value("-e --regexp"), options.operands
    if words is None and names:
        words, *names = names
    if not names and (is_rg or options.has(_RECURSIVE)):
        names = ["."]
    folders = [name.removesuffix("*.md").rstrip("*").removesuffix("**/") or "." for name in names]
    filters = [value for flag, value in options.flags.items() if flag in _FILTERS.split()]
    return _plain(words or "", [resolve(folder, command.cwd, cwd) for folder in folders], filters)


def _plain(words: str, paths: list[str | None], filters: list[str]) -> list[Grep]:
    is_plain = words.strip() and _OPERATORS.isdisjoint(words) and all(each in _MARKDOWN for each in filters)
    return [Grep(words, list(filter(None, paths)))] if is_plain and paths and all(paths) else []
