"""Running what a button asks for. It goes on whether or not the page stays open."""

import copy
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ops.serve.actions import Action, Form, Result, refusal
from pm.errors import CannotDo, print_if_bug
from pm.workspace import Workspace

_KEPT = 100
_MOST_AT_ONCE = 8
_DOUBLE_PRESS_SECONDS = 3


@dataclass
class Press:
    form: Form
    thread: threading.Thread = field(init=False)
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    progress: list[str] = field(default_factory=list)
    result: Result | None = None  # None while it runs
    ended: float = 0
    is_slow: bool = False  # its own request has ended without the result
    is_told: bool = False  # its result has been on a page


class Presses:
    def __init__(self, workspace: Workspace, actions: Mapping[str, Action]) -> None:
        self._workspace = workspace
        self._actions = actions
        self._presses: list[Press] = []

    def find(self, id: str) -> Press | None:
        """For a page to show. Without an id, one that still runs, or that ended with nobody looking."""
        named = (each for each in self._presses if each.id == id)
        slow = (each for each in self._presses if each.is_slow and not each.is_told)
        if not (found := next(named, None) or next(slow, None)):
            return None
        shown = copy.copy(found)  # it may end while the page is being made
        found.is_told |= bool(shown.result)
        return shown

    def press(self, sent: dict[str, str]) -> Press | None:
        """None if there is no such action. A second press of a button gets the result of the first."""
        if not (action := self._actions.get(sent.get("verb", ""))):
            return None
        press = Press(Form(sent))
        if first := next((each for each in self._presses if self._repeats(each, press)), None):
            return first
        unfinished = [each for each in self._presses if not each.result]
        press.thread = threading.Thread(
            target=self._run, args=[press, action if len(unfinished) < _MOST_AT_ONCE else _too_many]
        )
        self._presses = [each for each in self._presses if each in self._presses[-_KEPT:] or not each.result]
        self._presses.append(press)
        press.thread.start()
        return press

    def finish(self, tell: Callable[[str], None]) -> None:
        for press in (each for each in self._presses if not each.result):
            tell(f"Waiting for the {press.form['verb']} that was begun.")
            press.thread.join()

    def _repeats(self, first: Press, second: Press) -> bool:
        """Later on it is for the action to see that its page is out of date, unless that is marked `once`."""
        if first.form != second.form or (first.result and first.result.refused):
            return False
        just_now = first is self._presses[-1] and time.monotonic() - first.ended < _DOUBLE_PRESS_SECONDS
        return not first.result or just_now or "once" in first.form

    def _run(self, press: Press, action: Action) -> None:
        try:
            result = action(self._workspace, press.form, press.progress.append)
        except Exception as error:
            print_if_bug(error)
            result = refusal(error, press.form)
        press.ended, press.result = time.monotonic(), result


def _too_many(*_: object) -> Result:
    raise CannotDo("Too many actions are under way.", "Wait for them to end.")
