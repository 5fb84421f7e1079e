"""Whose uncommitted changes a tool call would overwrite, remove, or take out of the checkout."""

from __future__ import annotations

import os

from ops.day import tool_calls
from pm.places import nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fence.rules.git import Git
    from ops.day.event import Event


class Loss:
    """Of the changes at or below `path`. Git's commands stay within one `checkout`, and may take a glob."""

    def __init__(
        self, path: str, checkout: str = "", *, tracked: bool = True, untracked: bool = True
    ) -> None:
        self.path = path
        self.checkout = checkout
        self.tracked = tracked
        self.untracked = untracked

    def reaches(self, file: str) -> bool:
        inside = f"{file}/".startswith(self.path.rstrip("/") + "/")
        if not inside and self.checkout and any(mark in self.path for mark in "*?["):
            from fnmatch import fnmatchcase

            inside = fnmatchcase(file, self.path) or fnmatchcase(file, f"{self.path}/*")
        return inside

    def takes(self, checkout: str, name: str, letters: str) -> bool:
        """Whether it takes the file of which `git status` says this."""
        of_its_kind = self.untracked if letters == "??" else self.tracked
        return of_its_kind and self.checkout in ("", checkout) and self.reaches(f"{checkout}/{name}")


def losses(event: Event) -> list[Loss]:
    if file := tool_calls.edited_file(event):
        return [Loss(file)]
    found = []
    for command in tool_calls.shell_commands(event):
        found += [Loss(path) for path in tool_calls.targets(command, event.cwd)]
        if command.program == "git":
            from fence.rules.git import Git

            found += _by_git(Git(command), event.cwd)
    return found


def _by_git(call: Git, cwd: str) -> list[Loss]:
    from fence.rules import files, git

    here = os.path.realpath(files.resolve(".", call.cwd, cwd) or cwd)
    if not (top := nearest(here, ".git")):
        return []

    def of(words: list[str], otherwise: str, *, tracked: bool = True, untracked: bool = False) -> list[Loss]:
        # What only running could tell, and git's own `:/` and `:!`, may mean any file.
        paths = [(None if word.startswith(":") else files.resolve(word, "", here)) or top for word in words]
        real = map(os.path.realpath, paths or [otherwise])
        return [Loss(path, top, tracked=tracked, untracked=untracked) for path in real]

    if git.resets_hard(call) or (call.verb == "rebase" and call.has("--abort --skip")):
        return of([], top)
    if call.verb == "clean" and not call.has("-X"):  # a setting can make `-f` needless
        return of(call.operands, here, tracked=False, untracked=True)
    if call.verb == "stash" and (call.subcommand in ("", "push", "save") or call.has("--")):
        words = [] if call.subcommand == "save" else call.operands[call.subcommand == "push" :]
        return of(words, top, untracked=call.has("-u -a --include-untracked --all"))
    if call.verb in ("rm", "mv") and not call.has("--cached"):
        return of(call.operands if call.verb == "rm" else call.operands[:-1], here)
    names_a_path = bool(call.operands) and os.path.lexists(os.path.join(here, call.subcommand))
    if git.discards_changes(call, names_a_file=names_a_path):
        by_path = (
            call.verb == "restore" or call.has("--") or not call.has("-f --force --discard-changes --reset")
        )
        return of(call.operands if by_path else [], top)
    return []
