"""`git status`, for a tool call's hook: importing `subprocess` would take longer than git does."""

import os
import select
import time

from ops.git.invocation import command_line

UNTRACKED = "??"
_PATIENCE = 8  # seconds
_SIGKILL = 9


def changes(checkout: str, *paths: str) -> dict[str, str]:
    """Git's two letters for each uncommitted file, by its path from the top."""
    asked = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *paths)
    printed = _output(*command_line(*asked, cwd=checkout))
    if printed is None:
        from pm.errors import CannotDo

        raise CannotDo(f"`git status` failed in {checkout}, or took over {_PATIENCE} s.", "Try it there.")
    return {line[3:]: line[:2] for line in os.fsdecode(printed).split("\0")[:-1]}


def _output(argv: list[str], env: dict[str, str]) -> bytes | None:
    """None unless it ends well and in time."""
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    with open(reading, "rb", buffering=0) as pipe:
        try:
            pid = os.posix_spawnp(argv[0], argv, env, file_actions=streams)
        except OSError:
            return None
        finally:
            os.close(writing)
        chunks, deadline = [], time.monotonic() + _PATIENCE
        while select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not (chunk := pipe.read(2**16)):
                break
            chunks.append(chunk)
        else:
            os.kill(pid, _SIGKILL)
    return None if os.waitpid(pid, 0)[1] else b"".join(chunks)
