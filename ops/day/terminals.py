"""Each `night day` that runs in tmux: its record, its screen, and typing into it."""

import contextlib
import os
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import psutil

from ops.day import conversations, store
from ops.day.conversations import Conversation
from ops.machine import process
from pm.errors import CannotDo
from pm.places import day_path
from pm.text import one_line

KEYS = {"Escape": "Escape", "Up": "Up", "Down": "Down", "Enter": "Enter", "Clear line": "C-u"}
_PASTE_SECONDS = 0.5  # an Enter that comes sooner is taken for part of the paste
_LOOKS = 10
_PROMPT = "❯\N{NO-BREAK SPACE}"  # earlier prompts are shown with a plain space
_STYLE = r"\x1b\[([\d;]*)m"


class Terminal(msgspec.Struct):
    pid: int  # of `night day`
    began: float
    workspace: str
    socket: str
    pane: str
    folder: str
    account: str = ""
    conversation_id: str = ""  # empty until Claude Code is past its opening dialogs

    def save(self) -> None:
        store.write(day_path("terminals", str(self.pid)), msgspec.json.encode(self).decode())

    def conversation(self) -> Conversation | None:
        found = conversations.load(self.conversation_id) if self.conversation_id else None
        return found if found and found.may_be_live() else None

    @property
    def wanted_account(self) -> str:
        """Where the person wants its conversation moved, until that is done or refused."""
        return store.read(self._wish)

    def want_account(self, account: str) -> None:
        store.write(self._wish, account) if account else store.remove(self._wish)

    def screen(self) -> str:
        return self._tmux("capture-pane", "-p", "-t", self.pane).rstrip()

    def has_a_draft(self) -> bool:
        """Whether text stands at Claude Code's prompt. A hint there is drawn faint."""
        rows = self._tmux("capture-pane", "-p", "-e", "-t", self.pane).split("\n")
        typed = next((row.partition(_PROMPT)[2] for row in reversed(rows) if _PROMPT in row), "")
        styles = re.findall(_STYLE, typed)
        return not {"2", "0;2"} & set(styles) and bool(re.sub(_STYLE, "", typed).strip())

    def seconds_untouched(self) -> float:
        """Since somebody last pressed a key at a terminal that shows it."""
        times = self._tmux("list-clients", "-t", self.pane, "-F", "#{client_activity}").split()
        return time.time() - max(map(int, times), default=0)

    def press(self, key: str) -> None:
        self._take_keys()
        self._tmux("send-keys", "-t", self.pane, KEYS[key])

    def paste(self, text: str) -> None:
        """No word of it is read as the name of a key."""
        self._take_keys()
        buffer, before = f"night-{secrets.token_hex(4)}", self.screen()
        self._tmux("load-buffer", "-b", buffer, "-", stdin=text)
        self._tmux("paste-buffer", "-p", "-d", "-b", buffer, "-t", self.pane)
        for _ in range(_LOOKS):
            time.sleep(_PASTE_SECONDS)
            if self.screen() != before:
                return
        raise CannotDo("The line did not appear on its screen, so Enter was not pressed.", "Look at it.")

    def is_running(self) -> bool:
        with contextlib.suppress(psutil.Error):
            found = psutil.Process(self.pid)
            return abs(found.create_time() - self.began) < 2 and found.status() != psutil.STATUS_ZOMBIE
        return False

    @property
    def _wish(self) -> str:
        return day_path("terminals", f"{self.pid}.move")

    def _take_keys(self) -> None:
        """Make sure that they reach Claude Code, and not a shell behind it or tmux's own copy mode."""
        if not self.is_running() or psutil.Process(self.pid).status() == psutil.STATUS_STOPPED:
            raise CannotDo("That conversation has ended, or is suspended.", "Nothing was typed.")
        self._tmux("copy-mode", "-q", "-t", self.pane)

    def _tmux(self, *args: str, stdin: str = "") -> str:
        return tmux("-S", self.socket, *args, stdin=stdin)


def tmux(*args: str, stdin: str = "") -> str:
    done = process.run(["tmux", "-u", *args], stdin=stdin.encode(), timeout=10)
    if done.returncode:
        raise CannotDo(f"tmux failed: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout.decode(errors="replace")


@contextlib.contextmanager
def listing_this(workspace: Path, folder: Path, args: Sequence[str]) -> Iterator[Terminal | None]:
    """This process's record for the block; None unless it is a conversation on a pane of tmux."""
    socket, pane = os.environ.get("TMUX", "").rsplit(",", 2)[0], os.environ.get("TMUX_PANE", "")
    if not (socket and pane and os.isatty(0) and os.isatty(1)) or {"-p", "--print"} & set(args):
        yield None
        return
    for dead in (each for each in _recorded() if not each.is_running()):
        _forget(dead)
    terminal = Terminal(
        os.getpid(), psutil.Process().create_time(), str(workspace), socket, pane, str(folder)
    )
    try:
        yield terminal
    finally:
        _forget(terminal)


def running() -> list[Terminal]:
    """Oldest first."""
    return sorted((each for each in _recorded() if each.is_running()), key=lambda each: each.began)


def _recorded() -> Iterator[Terminal]:
    for name in filter(str.isdecimal, store.names_in(day_path("terminals"))):
        with contextlib.suppress(msgspec.DecodeError):
            yield msgspec.json.decode(store.read(day_path("terminals", name)), type=Terminal)


def _forget(terminal: Terminal) -> None:
    terminal.want_account("")
    store.remove(day_path("terminals", str(terminal.pid)))
