"""Telling the phone when a conversation asks or finishes, and nothing else of the day.

A message holds the folder's name and no word of the conversation, since it passes through somebody's service.
"""

import contextlib
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ops.day.remote import Remote, remotes
from ops.machine import process
from ops.notify import PATIENCE, notify
from pm.book.reader import read_book
from pm.errors import print_if_bug
from pm.workspace import Workspace

_TICK = 1
_AT_THE_KEYBOARD_SECONDS = 60
_NEWS = {"asking": "has a question", "done": "has finished"}

_News = tuple[str, str, float]  # a conversation, its state, and since when


@contextlib.contextmanager
def news_of_terminals(workspace: Workspace) -> Iterator[None]:
    ended = threading.Event()
    told = set(_news(workspace))  # what happened before now is no news

    def watch() -> None:
        while not ended.wait(_TICK):
            try:
                _tell(workspace, told)
            except Exception as error:
                print_if_bug(error)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _news(workspace: Workspace) -> dict[_News, Remote]:
    found = {}
    for each in remotes(workspace):
        if not (record := each.conversation):
            continue
        if (state := each.state) == "asking":
            found[record.id, state, record.status()[1] or record.since] = each
        elif state == "done" and record.since == record.finished:  # it rests after a start or a move too
            found[record.id, state, record.since] = each
    return found


def _tell(workspace: Workspace, told: set[_News]) -> None:
    standing = _news(workspace)
    told.intersection_update(standing)
    for news, each in standing.items():
        if news not in told and each.terminal.seconds_untouched() > _AT_THE_KEYBOARD_SECONDS:
            told.add(news)
            # In a process of its own, since the notification library would stay in the server's memory.
            sender = [sys.executable, "-I", "-m", __name__, str(workspace.root)]
            process.run([*sender, f"{each.name} {_NEWS[news[1]]}"], timeout=2 * PATIENCE)


if __name__ == "__main__":
    root, title = sys.argv[1:]
    charter = read_book(Workspace(Path(root))).charter
    phones = tuple(target for target in charter.notify if target != "desktop")
    notify(Workspace(Path(root)), replace(charter, notify=phones), f"Night Orders: {title}", "", "/day")
