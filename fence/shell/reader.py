"""Walks a script's tree in running order, following `cd` and `set -o pipefail`, within fixed limits."""

from __future__ import annotations

import re

from fence.shell import grammar, wrappers
from fence.shell.command import Command, Options, program, within
from fence.shell.stages import Stage, stages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

MAX_CHARACTERS = 200_000  # text handed to an inner shell counts again
MAX_DEPTH = 100

_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_OWN_PROCESS = ("subshell", "function_definition", *_SUBSTITUTIONS)  # a `cd` in these stays in them


class _PastLimit(Exception):
    pass


class _Shell:
    """What one command leaves behind for the next."""

    def __init__(self, cwd: str = "", pipefail: bool = False) -> None:
        self.cwd = cwd
        self.pipefail = pipefail

    def fork(self) -> _Shell:
        return _Shell(self.cwd, self.pipefail)

    def follow(self, argv: list[str]) -> None:
        name = program(argv)
        if name in ("cd", "pushd", "popd"):
            folder = next(iter(Options(argv[1:]).operands), "~" if name == "cd" else "-")
            self.cwd = within(self.cwd, "$OLDPWD" if folder == "-" else folder)
        elif name in ("set", "setopt", *wrappers.SHELLS) and "pipefail" in argv[1:]:
            self.pipefail = not argv[argv.index("pipefail") - 1].startswith("+")


class Reader:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.problem: str | None = None
        self._characters = 0

    def read(self, script: str) -> None:
        try:
            self._script(script, _Shell(), 0)
        except _PastLimit as limit:
            self.problem = str(limit)

    def _script(self, script: str, shell: _Shell, depth: int) -> None:
        self._characters += len(script)
        if self._characters > MAX_CHARACTERS:
            raise _PastLimit(f"it is longer than {MAX_CHARACTERS:,} characters")
        root = grammar.parse(script)
        if root.has_error:
            self.problem = "its syntax was not understood"
        self._block(root, shell, depth)

    def _block(self, node: Node, shell: _Shell, depth: int) -> None:
        _check(depth)
        shell = shell.fork() if node.type in _OWN_PROCESS else shell
        pipeline: list[Stage] = []
        row = stages(node.children)
        for stage in row:
            pipeline.append(stage)
            if stage.then != "|" or stage is row[-1]:
                self._pipeline(pipeline, shell, depth + 1)
                pipeline = []

    def _pipeline(self, pipeline: list[Stage], shell: _Shell, depth: int) -> None:
        piped = None
        for place, stage in enumerate(pipeline):
            for node in stage.expanded:
                self._substitutions(node, shell, depth)
            first = len(self.commands)
            own = shell if len(pipeline) == 1 and stage.then != "&" else shell.fork()
            cwd = shell.cwd
            if stage.body:
                self._block(stage.body, own, depth)
            else:
                self._command(stage.words, stage.stdin or piped, own, depth)
            if stage.redirects and len(self.commands) == first:
                self.commands.append(Command([], cwd))
            found = self.commands[first:]
            for command in found:
                if command.stages == 1:
                    command.stage, command.stages = place, len(pipeline)
                command.masked |= place < len(pipeline) - 1 and not shell.pipefail
            if found:
                found[0].redirects += stage.redirects  # a group's files are opened before any `cd` in it
                found[-1].then = stage.then
            piped = _printed(stage)

    def _substitutions(self, word: Node, shell: _Shell, depth: int) -> None:
        if word.type == "heredoc_body" and "`" in (body := grammar.source(word)):
            # The grammar overlooks these, and a shell runs them unless the heredoc's name is quoted.
            for script in re.findall(r"\\.|`([^`]*)`", body):
                self._script(script, shell.fork(), depth)
        pending = [word]
        while pending:
            node = pending.pop()
            if node.type in _SUBSTITUTIONS:
                self._block(node, shell, depth)
            else:
                pending += node.children[::-1]

    def _command(self, argv: list[str], stdin: str | None, shell: _Shell, depth: int) -> None:
        _check(depth)
        if wrapped := wrappers.unwrap(argv):
            inner, folder = wrapped
            moved = _Shell(within(shell.cwd, folder)) if folder else shell
            self._command(inner, stdin, moved, depth + 1)
        elif (script := wrappers.inline_script(argv, stdin)) is not None:
            if program(argv) != "eval":
                shell = _Shell(shell.cwd)
                shell.follow(argv)
            self._script(script, shell, depth)
        elif argv:
            self.commands.append(Command(argv, shell.cwd))
            if program(argv) not in wrappers.SHELLS:
                shell.follow(argv)
            for action in wrappers.find_actions(argv):
                self._command(action, None, shell.fork(), depth + 1)


def _check(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _PastLimit(f"it is nested more than {MAX_DEPTH} deep")


def _printed(stage: Stage) -> str | None:
    """The text that a stage sends down the pipe, where the script spells it out."""
    name = program(stage.words)
    if name in ("echo", "printf"):
        words = Options(stage.words[1:], leading=True).operands
        return (" " if name == "echo" else "\n").join(words).replace("\\n", "\n")
    return stage.stdin if stage.words == ["cat"] else None
