"""Processes that are watched while they run, and that end with us."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from ops.machine.process import Argv, Watch

MAX_OUTPUT_BYTES = 256 * 2**20
MAX_PROCESSES = 1000
_END_WITH_RUNNER = Path(__file__).with_name("end_with_runner.sh")
_TICK = 0.1
_SHORTEST_SLEEP = 30  # seconds; a smaller gap between the clocks is a time adjustment


@dataclass(frozen=True)
class Ended:
    exit_code: int
    stopped: str | None  # "timeout", "flood", or what the watch answered; None if it ended by itself
    seconds: float  # awake
    slept: float  # seconds that the machine was asleep meanwhile


@contextlib.contextmanager
def running(
    argv: Argv,
    *,
    cwd: Path,
    env: Mapping[str, str],
    output: Path,
    errors: Path | None = None,
    stdin: Path | None = None,
) -> Iterator[psutil.Popen]:
    """Keep `argv` running for the block. Neither it nor its descendants outlive the block, or this process.

    Its identity stands in `<output>.pid` while it lives, for `end_orphan`.
    """
    output.parent.mkdir(parents=True, exist_ok=True)
    # Readable too: Seatbelt refuses to stat a write-only descriptor of a hidden file, and Node then aborts.
    with output.open("w+b") as out, errors.open("w+b") if errors else contextlib.nullcontext(out) as err:
        process = psutil.Popen(
            ["/bin/sh", _END_WITH_RUNNER, stdin or os.devnull, *argv],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    pid_file = output.with_name(output.name + ".pid")
    try:
        pid_file.write_text(f"{process.pid} {process.create_time()}")
        yield process
    finally:
        _end(process)
        process.communicate()
        pid_file.unlink(missing_ok=True)


def supervise(
    argv: Argv,
    *,
    cwd: Path,
    env: Mapping[str, str],
    output: Path,
    seconds: float,
    errors: Path | None = None,
    stdin: Path | None = None,
    watch: Watch = lambda: None,
) -> Ended:
    """Run `argv` until it ends, its time is up, it floods the machine, or `watch` says stop."""
    began, began_wall = time.monotonic(), time.time()
    descendants: set[psutil.Process] = set()
    counted = began
    stopped = None
    with running(argv, cwd=cwd, env=env, output=output, errors=errors, stdin=stdin) as process:
        while not stopped and not has_ended(process, _TICK):
            now = time.monotonic()
            if now - counted >= 1:
                # Remembered, because a daemon is nobody's child by the time that we clean up.
                descendants = set(filter(psutil.Process.is_running, descendants)) | _descendants(process)
                counted = now
            printed = sum(file.stat().st_size for file in (output, errors) if file)
            if len(descendants) > MAX_PROCESSES or printed > MAX_OUTPUT_BYTES:
                stopped = "flood"
            else:
                stopped = "timeout" if now - began > seconds else watch()
    _kill(descendants)
    awake = time.monotonic() - began
    slept = time.time() - began_wall - awake
    return Ended(int(process.wait() or 0), stopped, awake, slept if slept > _SHORTEST_SLEEP else 0)


@contextlib.contextmanager
def sharing_lock(argv: Argv, *, env: Mapping[str, str], output: Path, lock: int) -> Iterator[psutil.Popen]:
    """Run a script of ours that shares `lock`. It winds down when its stdin closes, as it does if we die."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("wb") as out:
        process = psutil.Popen(
            argv, env=env, stdin=subprocess.PIPE, stdout=out, stderr=out, pass_fds=[lock], process_group=0
        )
    try:
        yield process
    finally:
        process.stdin.close()
        process.wait()


def end_orphan(pid_file: Path) -> None:
    """End the process that a dead runner left behind, if that very process still lives."""
    with contextlib.suppress(psutil.Error, ValueError, FileNotFoundError):
        pid, created = pid_file.read_text().split()
        process = psutil.Process(int(pid))
        if abs(process.create_time() - float(created)) < 1:
            _end(process)
    pid_file.unlink(missing_ok=True)


def _end(process: psutil.Process) -> None:
    """SIGINT first, because that is the one signal on which an agent still reports what it spent."""
    descendants = _descendants(process)
    # Repeated, because Codex misses one that comes while it starts.
    for sig, seconds in ((signal.SIGINT, 1.5), (signal.SIGINT, 3.5), (signal.SIGTERM, 2)):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(sig)
        if has_ended(process, seconds):
            break
    _kill(descendants)
    for pid in psutil.pids():  # its whole session: a sandbox cut off while starting has a group of its own
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == process.pid:
                os.kill(pid, signal.SIGKILL)


def has_ended(process: psutil.Process, seconds: float) -> bool:
    try:
        process.wait(seconds)
    except psutil.TimeoutExpired:
        return False
    return True


def _descendants(process: psutil.Process) -> set[psutil.Process]:
    try:
        return set(process.children(recursive=True)) if process.is_running() else set()
    except psutil.NoSuchProcess:
        return set()


def _kill(descendants: set[psutil.Process]) -> None:
    for member in descendants:
        with contextlib.suppress(psutil.Error):
            member.kill()
