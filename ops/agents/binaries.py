"""Which program is the agent: `$CLAUDE_BIN` or `$CODEX_BIN`, else the one on PATH, else the pinned one."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from ops.agents.environment import inherited
from ops.machine import process
from pm.book.schema import AgentName
from pm.errors import NightError
from pm.text import one_line

_PINNED = {"claude": ("claude_agent_sdk", "_bundled/claude"), "codex": ("codex_cli_bin", "bin/codex")}


def bundled(agent: AgentName = "claude") -> Path | None:
    """The pinned binary, found without importing the package that carries it."""
    package, inside = _PINNED[agent]
    spec = find_spec(package)
    path = Path(spec.origin).parent / inside if spec and spec.origin else None
    return path if path and path.is_file() else None


def binary(agent: AgentName) -> Path:
    variable = f"{agent.upper()}_BIN"
    named = os.environ.get(variable)
    if found := shutil.which(os.path.expanduser(named or agent)):  # noqa: PTH111 (Path would drop a "./")
        return Path(found).absolute()
    if named:
        raise NightError(f"${variable} is {named}, which is no program.", "Mend or unset it.", exit_code=1)
    if pinned := bundled(agent):
        return pinned
    raise NightError(f"`{agent}` is not installed.", f"Put it on PATH, or set ${variable}.", exit_code=1)


def version_of(agent: AgentName) -> str:
    program = binary(agent)
    said = process.run([program, "--version"], env=inherited(), timeout=30)
    if said.returncode:
        why = one_line(said.stderr.decode(errors="replace"))
        raise NightError(f"{program} does not run: {why}", f"Reinstall `{agent}`.", exit_code=1)
    return one_line(said.stdout.decode(errors="replace"))
