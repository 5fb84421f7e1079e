"""Names resolved by one `git cat-file` that stays, since a night asks for dozens.

It reads a ref from disk each time, so its answers are as fresh as those of a new git.
"""

import os
import threading
from pathlib import Path

from ops.git.command import git
from ops.git.invocation import command_line
from ops.machine import process


class Resolver:
    def __init__(self, checkout: Path) -> None:
        self._checkout = checkout
        self._lock = threading.Lock()
        self._git: process.Dialogue | None = None
        self._folder: tuple[int, bool] | None = None

    def commit(self, name: str) -> str | None:
        """The commit that `name` stands for, if there is one."""
        wanted = f"{name}^{{commit}}"
        with self._lock:
            answer = "" if "\n" in name else self._ask(wanted)
        if not answer:  # a git of its own can say what is wrong
            asking = ("rev-parse", "-q", "--verify", "--end-of-options", wanted)
            return git(*asking, cwd=self._checkout, ok=(0, 1)) or None
        return None if answer.endswith((" missing", " ambiguous")) else answer

    def _ask(self, line: str) -> str:
        try:
            folder = self._checkout.stat().st_ino, (self._checkout / ".git").exists()
            if not self._git or folder != self._folder:  # it was moved, cloned anew or emptied
                argv, env = command_line("cat-file", "--batch-check=%(objectname)", cwd=self._checkout)
                self._git, self._folder = process.Dialogue(argv, env), folder
        except OSError:
            return ""
        if not (answer := self._git.ask(os.fsencode(line))):
            self._git = None
        return os.fsdecode(answer)
