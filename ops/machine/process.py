"""Starting a trusted program. Anything else is started by `supervising`, and nothing by other code."""

import contextlib
import os
import subprocess
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, cast

from pm.errors import CannotDo

Argv = Sequence[str | Path]
Watch = Callable[[], str | None]
"""Asked several times a second while a process runs. An answer stops the process and names the reason."""


def run(
    argv: Argv,
    *,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
    attached: bool = False,
    into: IO[bytes] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run a trusted program to its end. `attached` gives it our terminal; `into` takes its output."""
    captured = None if attached else subprocess.PIPE
    try:
        return subprocess.run(
            argv,
            env=env,
            input=None if attached else stdin,
            stdout=into or captured,
            stderr=captured,
            timeout=timeout,
            process_group=None if attached else 0,  # Ctrl-C winds a night down; it must not cut git short
        )
    except FileNotFoundError as error:
        raise CannotDo(f"{error.filename} was not found.", "Install it, or mend the path.") from None
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(argv, 124, b"", f"no answer in {timeout} s".encode())


class Dialogue:
    """A trusted program that answers each line with a line. It ends with its input, and so with us."""

    def __init__(self, argv: Argv, env: Mapping[str, str]) -> None:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        process = subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, stderr=nowhere, process_group=0)
        self._questions, self._answers = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        weakref.finalize(self, process.communicate)

    def ask(self, line: bytes) -> bytes:
        """Empty once the program has ended."""
        with contextlib.suppress(BrokenPipeError):
            os.write(self._questions.fileno(), line + b"\n")
        return self._answers.readline().rstrip(b"\n")


@contextlib.contextmanager
def only(variables: Mapping[str, str]) -> Iterator[None]:
    """For the block, these are all the variables of this process and of what it starts."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def tail(output: Path, size: int = 4000) -> str:
    with output.open("rb") as file:
        file.seek(max(0, output.stat().st_size - size))
        return file.read(size).decode(errors="replace")
