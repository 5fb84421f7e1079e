"""What is known of each Claude Code conversation: one JSON file, in a private folder of its own.

Hooks and the status line write it, often at the same moment, so every write goes through `changing`.
Times are epoch seconds.
"""

from __future__ import annotations

import fcntl
import json
import os

from ops.day import store
from pm.places import day_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

QUESTIONS = "questions"  # the folder of those for which a hook waits
_RECORD = "conversation.json"
_KEPT_SECONDS = 30 * 86400


class Conversation:
    def __init__(self, id: str) -> None:
        self.id = id  # Claude Code's session id
        self.pid = 0
        self.pid_seen = 0.0  # a process that began later than this only has the same number
        self.cwd = ""
        self.checkout = ""  # the top of the git checkout that holds `cwd`, if one does
        self.config_dir = ""  # $CLAUDE_CONFIG_DIR; empty for the default
        self.account = ""  # $NIGHT_ACCOUNT: the charter's id, where a launcher has named it
        self.transcript = ""
        self.permission_mode = ""
        self.effort = ""
        self.source = ""  # how it last started: startup, resume, fork or clear

        # "idle" is the end of a turn, and "limited" a turn that the plan's limit refused.
        self.state: Literal["idle", "working", "asking", "limited", "ended"] = "idle"
        self.since = 0.0  # when it came into that state
        self.finished = 0.0  # when its last turn ended
        self.background = 0  # shells and subagents that still ran at the end of its last turn
        self.scheduled: list[str] = []  # the prompts that its cron tools will submit

        self.prompts: list[str] = []  # the last ten that the person typed
        self.request = ""  # the file of its open request
        self.earlier_requests: list[str] = []
        self.follow_ups = 0
        self.ran: list[list[float]] = []  # when each of its last shell commands began and ended
        self.edited: dict[str, float] = {}  # when it last edited each real path; 0 once that is committed
        self.told_of: list[str] = []  # the other conversations that it has heard about
        self.checkpoint_unread = False
        self.notice = ""  # from `night day`, until the person has been shown it
        self.goal: dict[str, Any] = {}  # a `pm.day.goal.Goal`

        # The rest comes from the status line, and stays empty without it.
        self.model = ""
        self.limits: dict[str, dict[str, Any]] = {}  # five_hour and seven_day: {percent, resets_at}
        self.api_ms = 0.0  # Claude Code's total, which grows with each response
        self.cost_usd: float | None = None
        self.cost_by_day: dict[str, float] = {}

    def file(self, name: str) -> str:
        """A path in its private folder."""
        if not is_id(self.id):
            raise ValueError("not a session id")
        return day_path("conversations", self.id, name)

    def edited_after(self, other: Conversation) -> list[str]:
        return [path for path, at in self.edited.items() if at > other.edited.get(path, 0)]

    def status(self) -> tuple[str, float]:
        """Claude Code's own word, which is idle, busy or waiting, and since when. Empty if it has none.

        No hook fires on Esc, or when a dialog is answered at the terminal.
        """
        folder = self.config_dir or os.path.expanduser("~/.claude")
        said = store.read_json(os.path.join(folder, "sessions", f"{self.pid}.json"))
        if said.get("sessionId") != self.id or not isinstance(said.get("statusUpdatedAt"), int):
            return "", 0
        return str(said.get("status") or ""), said["statusUpdatedAt"] / 1000

    def shows_a_dialog(self) -> bool:
        return status == "waiting" if (status := self.status()[0]) else self.state == "asking"

    def may_be_live(self) -> bool:
        """Quick, but fooled by a zombie and by a reused process id."""
        if self.state == "ended" or self.pid <= 0:
            return False
        try:
            os.kill(self.pid, 0)
        except (OSError, OverflowError):
            return False
        return True

    def is_live(self) -> bool:
        if not self.may_be_live():
            return False
        import psutil

        try:
            process = psutil.Process(self.pid)
            return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < self.pid_seen + 2
        except psutil.Error:
            return False


def is_id(text: object) -> bool:
    """It becomes a folder's name."""
    return isinstance(text, str) and len(text) <= 128 and text.replace("-", "").replace("_", "").isalnum()


def load(id: str) -> Conversation:
    """A blank one if nothing is known. A stored field of the wrong type keeps its default."""
    conversation = Conversation(id)
    fields = vars(conversation)
    for name, value in store.read_json(conversation.file(_RECORD)).items():
        if name != "id" and (fields.get(name) is None or _kind(value) is _kind(fields[name])):
            fields[name] = value
    return conversation


def _kind(value: object) -> type:
    return float if type(value) is int else type(value)


class changing:
    """`with changing(id) as conversation:` holds the record for a short block, and stores what changed."""

    def __init__(self, id: str) -> None:
        self._id = id

    def __enter__(self) -> Conversation:
        self._lock = store.open_private(Conversation(self._id).file("record.lock"), 0)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            self._conversation = load(self._id)
        except BaseException:
            os.close(self._lock)
            raise
        self._before = json.dumps(vars(self._conversation))
        return self._conversation

    def __exit__(self, failure: object, *_: object) -> None:
        conversation, listed = self._conversation, day_path("open", self._id)
        try:
            if not failure and (after := json.dumps(vars(conversation))) != self._before:
                store.write(conversation.file(_RECORD), after)
                if conversation.state == "ended":
                    store.remove(listed)
                elif conversation.pid:
                    store.append(listed, "")
        finally:
            os.close(self._lock)


def maybe_live() -> list[Conversation]:
    """For those who cannot wait for psutil. `end_the_dead` weeds out what would fool them."""
    return [each for each in _listed() if each.may_be_live()]


def live() -> list[Conversation]:
    return [each for each in _listed() if each.is_live()]


def changed_since(moment: float) -> list[Conversation]:
    """Live or not."""
    known = map(Conversation, filter(is_id, store.names_in(day_path("conversations"))))
    return [load(each.id) for each in known if store.modified(each.file(_RECORD)) >= moment]


def around() -> Conversation | None:
    """The one that ran this command."""
    import psutil

    running = {each.pid: each for each in live()}
    return next((running[each.pid] for each in psutil.Process().parents() if each.pid in running), None)


def present(cwd: str, named: str | None = None) -> Conversation:
    """The live one that a command means: `named`, the one that ran it, or the only one in its checkout."""
    from pm.errors import CannotDo
    from pm.places import nearest

    running = live()
    if named:
        found = [each for each in running if each.id.startswith(named)]
    else:
        own, here = around(), nearest(cwd, ".git") or os.path.realpath(cwd)
        found = [own] if own else [each for each in running if (each.checkout or each.cwd) == here]
    if len(found) > 1:
        cause = f"Several conversations fit: {', '.join(each.id for each in found)}."
        raise CannotDo(cause, "Run this inside one, after a `!`, or name one with --conversation.")
    if not found:
        which = f"has the id {named}" if named else "is known here"
        fix = "Start Claude Code with the plugin, as `night day` does. `night top` lists the live ones."
        raise CannotDo(f"No live conversation {which}.", fix)
    return found[0]


def end_the_dead(started: Conversation) -> None:
    """The records whose process was killed, or has `started` another conversation."""

    def is_over(other: Conversation) -> bool:
        return other.id != started.id and (other.pid == started.pid or not other.is_live())

    for listed in _listed():
        if is_over(listed):
            with changing(listed.id) as conversation:
                if is_over(conversation):  # unless it was resumed this moment
                    conversation.state = "ended"
                    store.remove(day_path("open", listed.id))


def tidy(started: Conversation, now: float) -> None:
    """End the dead, and delete the records of a month ago."""
    import shutil

    end_the_dead(started)
    still_open = store.names_in(day_path("open"))
    for name in store.names_in(day_path("conversations")):
        folder = day_path("conversations", name)
        if name not in still_open and store.modified(folder) < now - _KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _listed() -> list[Conversation]:
    """`open/` has an empty file for each that has not ended, so that no hook reads a month of records."""
    return [load(name) for name in store.names_in(day_path("open")) if is_id(name)]
