"""The files that a check runs as its program, which a job must not change in order to pass it."""

import posixpath
import re

from fence.shell import Command, commands
from fence.shell.command import Options, within
from fence.shell.wrappers import SHELLS, shell_options

# For each interpreter: its flags that take a value, and those with which its operands are not its script.
_NODE = (
    "-r --require --import --loader --env-file -C --conditions --tsconfig",
    "-e --eval -p --print --test",
)
_INTERPRETERS = {
    ".": ("", ""),
    "source": ("", ""),
    "bun": _NODE,
    "coverage": ("--rcfile --source --include --omit --data-file", "-m"),
    "deno": ("-c --config --import-map", ""),
    "go": ("", ""),
    "lua": ("-l", "-e"),
    "node": _NODE,
    "perl": ("-I -M -m", "-e -E"),
    "php": ("-d -c", "-r"),
    "pwsh": ("", ""),
    "pypy": ("-W -X", "-c -m"),
    "python": ("-W -X", "-c -m"),
    "Rscript": ("", "-e"),
    "ruby": ("-I -r", "-e"),
    "ts-node": _NODE,
    "tsx": _NODE,
}


def check_scripts(check: str, check_dir: str) -> list[str]:
    """Paths from the repository's root. They need not exist: `bun run lint` gives `lint`."""
    paths = []
    for command in commands(check):
        for word in _run_by(command):
            path = within(command.cwd, re.sub(r"^(\$PWD|\$\{PWD\}|\$\(pwd\))(?=/)", ".", word))
            from_root = path.removeprefix("$(git rev-parse --show-toplevel)/")
            paths.append(
                posixpath.normpath(posixpath.join(check_dir, path) if from_root == path else from_root)
            )
    return paths


def _run_by(command: Command) -> list[str]:
    # A bare `make` comes from PATH, but `uv run check.py` names a file.
    program = [word for word in command.argv[:1] if "/" in word or "." in word]
    if command.program in SHELLS:
        return program + shell_options(command.argv).operands[:1]
    name = re.sub(r"(?<=[a-z])[\d.]+$", "", command.program)
    if name not in _INTERPRETERS:
        return program
    valued, no_script = _INTERPRETERS[name]
    options = Options(command.argv[1:], valued, leading=True)
    if name in ("bun", "coverage", "deno", "go") and options.operands[:1] == ["run"]:
        options = Options(options.operands[1:], valued, leading=True)
    return program if options.has(no_script) else program + options.operands[:1]
