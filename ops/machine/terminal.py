"""A full-screen program on the person's terminal, with us behind it."""

import contextlib
import os
import signal
import sys
import termios
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from ops.machine.process import Argv
from ops.machine.supervising import has_ended

# Shows the cursor, and ends reports of the mouse, focus, pastes and modified keys.
_AS_A_SHELL_WANTS_IT = (
    b"\x1b[0m\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l"
    b"\x1b[?1004l\x1b[?2004l\x1b[?2026l\x1b[?2031l\x1b[<u\x1b[>4m"
)
_MAIN_SCREEN = b"\x1b[?1049l"  # only for a program that could not tidy up, since it also moves the cursor
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP)
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)  # it gets these itself
_SECONDS_TO_END = 15


class InFront:
    def __init__(self, process: psutil.Popen) -> None:
        self.process = process
        self.told_to_end = False  # by a signal to us

    def runs_after(self, seconds: float) -> bool:
        if has_ended(self.process, seconds):
            return False
        with contextlib.suppress(psutil.Error):
            if self.process.status() == psutil.STATUS_STOPPED:
                os.killpg(0, signal.SIGTSTP)  # Ctrl-Z: the shell only notices if we stop too
        return True

    def end(self, pid: int) -> None:
        """`pid` is its own; if it is a wrapper script, that of the program inside."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(psutil.NoSuchProcess):
                for process in (self.process, *self.process.children(recursive=True)):
                    if process.pid == pid:
                        process.send_signal(number)
            if has_ended(self.process, _SECONDS_TO_END):
                return

    @property
    def exit_code(self) -> int:
        """As a shell would give it."""
        code = int(self.process.wait() or 0)
        return 128 - code if code < 0 else code

    @property
    def was_killed(self) -> bool:
        """A wrapper script passes a signal on as an exit code. 143 is also a tidy exit after SIGTERM."""
        code = int(self.process.wait() or 0)
        return code < 0 or (code > 128 and code != 128 + signal.SIGTERM)

    def _pass_on(self, number: int, _: object) -> None:
        if number in _PASSED_ON:
            self.told_to_end = True
            with contextlib.suppress(psutil.NoSuchProcess):
                self.process.send_signal(number)


@contextlib.contextmanager
def in_front(
    argv: Argv, *, cwd: Path, env: Mapping[str, str], descriptors: Sequence[int] = ()
) -> Iterator[InFront]:
    """The block ends only once the program has. However that ends, the terminal is left as it was found."""
    modes = termios.tcgetattr(sys.stdin) if sys.stdin.isatty() else None
    program = InFront(psutil.Popen(argv, cwd=cwd, env={**env, "PWD": str(cwd)}, pass_fds=descriptors))
    before = {
        number: signal.signal(number, program._pass_on) for number in (*_PASSED_ON, *_FROM_THE_KEYBOARD)
    }
    try:
        yield program
    finally:
        while program.runs_after(0.5):
            pass
        with contextlib.suppress(OSError, termios.error):  # the window may have been closed
            if modes:
                termios.tcsetattr(sys.stdin, termios.TCSADRAIN, modes)
            if program.exit_code and sys.stdout.isatty():
                os.write(
                    sys.stdout.fileno(), (_MAIN_SCREEN if program.was_killed else b"") + _AS_A_SHELL_WANTS_IT
                )
        for number, handler in before.items():
            signal.signal(number, handler)
