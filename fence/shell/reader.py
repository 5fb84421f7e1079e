"""Walks a script's tree in running order, following `cd` and `set -o pipefail`, within fixed limits."""

from __future__ import annotations

from time import thread_time

from fence.shell import heredocs, wrappers
from fence.shell.command import Command, Options, program, within
from fence.shell.grammar import PastLimit
from fence.shell.stages import Stage, stages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

MAX_CHARACTERS = 200_000  # text handed to an inner shell counts again
MAX_DEPTH = 100
MAX_COMMANDS = 5000
MAX_CPU_SECONDS = 2.0

_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_OWN_PROCESS = ("subshell", "function_definition", *_SUBSTITUTIONS)  # a `cd` in these stays in them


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


class ScriptReader:
    def __init__(self) -> None:
        self._commands: list[Command] = []
        self._problem: str | None = None
        self._characters = 0
        self._heredocs: dict[str, heredocs.Heredoc] = {}
        self._deadline = thread_time() + MAX_CPU_SECONDS

    def read(self, script: str) -> tuple[list[Command], str | None]:
        try:
            self._script(script, _Shell(), 0)
        except PastLimit as limit:
            self._problem = str(limit)
        return self._commands, self._problem

    def _script(self, script: str, shell: _Shell, depth: int) -> None:
        self._characters += len(script)
        if self._characters > MAX_CHARACTERS:
            raise PastLimit(f"it is longer than {MAX_CHARACTERS:,} characters")
        root = heredocs.parse(script, self._heredocs, self._deadline)
        if root.has_error:
            self._problem = "its syntax was not understood"
        self._block(root, shell, depth)

    def _block(self, node: Node, shell: _Shell, depth: int) -> None:
        self._check(depth)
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
            stdin = self._expand(stage, shell, depth) or piped
            first = len(self._commands)
            own = shell if len(pipeline) == 1 and stage.then != "&" else shell.fork()
            cwd = shell.cwd
            if stage.body:
                self._block(stage.body, own, depth)
            else:
                self._command(stage.words, stdin, own, depth)
            if stage.redirects and len(self._commands) == first:
                self._commands.append(Command([], cwd))
            found = self._commands[first:]
            for command in found:
                command.masked |= place < len(pipeline) - 1 and not shell.pipefail
            if found:
                found[0].redirects += stage.redirects  # a group's files are opened before any `cd` in it
                found[-1].then = stage.then
            piped = _printed(stage.words, stdin)

    def _expand(self, stage: Stage, shell: _Shell, depth: int) -> str | None:
        """Read what runs before the stage does, and return the text that is written out as its input."""
        for node in stage.expanded:
            self._substitutions(node, shell, depth)
        stdin = stage.here_string
        for heredoc in filter(None, map(self._heredocs.get, stage.inputs)):
            stdin = heredoc.body
            for substitution in heredoc.substitutions():
                self._script(f"_={substitution}", shell, depth)
        return stdin

    def _substitutions(self, word: Node, shell: _Shell, depth: int) -> None:
        pending = [word]
        while pending:
            node = pending.pop()
            if node.type in _SUBSTITUTIONS:
                self._block(node, shell, depth)
            else:
                pending += node.children[::-1]

    def _command(self, argv: list[str], stdin: str | None, shell: _Shell, depth: int) -> None:
        self._check(depth)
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
            self._commands.append(Command(argv, shell.cwd))
            if program(argv) not in wrappers.SHELLS:
                shell.follow(argv)
            for action in wrappers.actions(argv):
                self._command(action, None, shell.fork(), depth + 1)

    def _check(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise PastLimit(f"it is nested more than {MAX_DEPTH} deep")
        if len(self._commands) >= MAX_COMMANDS:
            raise PastLimit(f"it has more than {MAX_COMMANDS:,} commands")


def _printed(words: list[str], stdin: str | None) -> str | None:
    """The text that a stage sends down the pipe, where the script spells it out."""
    name = program(words)
    if name in ("echo", "printf"):
        operands = Options(words[1:], leading=True).operands
        return (" " if name == "echo" else "\n").join(operands).replace("\\n", "\n")
    return stdin if words == ["cat"] else None
