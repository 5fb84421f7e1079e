"""The one way to call git: by argv, with inherited `GIT_*` variables dropped and hooks off."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import IO, Any

from ops.git.invocation import command_line
from ops.machine import process
from pm.errors import CannotDo, NightError

_OLDEST = (2, 38)  # for `merge-tree --write-tree`
_LOGIN = re.compile(r"(?<=://)[^/\s]+@")  # git repeats a remote's user name, which is often a token


class GitError(CannotDo):
    def __init__(self, command: str, complaint: str) -> None:
        super().__init__(f"`git {command}` failed: {complaint}")


def git_bytes(
    *args: str | Path,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    ok: tuple[int, ...] = (0,),
    timeout: float | None = None,
    into: IO[bytes] | None = None,
    attached: bool = False,
) -> bytes:
    """An exit code outside `ok` raises GitError."""
    argv, variables = command_line(*args, cwd=cwd)
    done = process.run(
        argv,
        env={**variables, **(env or {})},
        stdin=os.fsencode(stdin),
        timeout=timeout,
        into=into,
        attached=attached,
    )
    printed = done.stdout or b""
    if done.returncode not in ok:
        complaint = _LOGIN.sub("", (done.stderr or printed).decode(errors="replace"))
        raise GitError(str(args[0]), complaint.strip()[-600:])
    return printed


def git(*args: str | Path, **options: Any) -> str:
    """The output of `git_bytes` as text, without its last newline."""
    return os.fsdecode(git_bytes(*args, **options)).removesuffix("\n")


@cache
def version() -> str:
    """Raises NightError if this git is too old."""
    said = git("version", cwd=Path("/"))
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST:
        raise NightError(f"{said} is too old.", "Install git {}.{} or later.".format(*_OLDEST))
    return said


def identity(name: str, email: str) -> dict[str, str]:
    """The variables that make somebody a commit's author and committer."""
    parts = {"NAME": name, "EMAIL": email}
    return {f"GIT_{role}_{part}": parts[part] for role in ("AUTHOR", "COMMITTER") for part in parts}


def split_z(output: str) -> list[str]:
    """The records of a `-z` listing."""
    return output.split("\0")[:-1]
