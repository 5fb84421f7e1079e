"""What a workspace's nights are doing and what waits, kept in a file for those who cannot wait to ask.

`ops/day/survey.py` works it out, which takes the book, the logbook and git.
"""

from __future__ import annotations

import json
import os
import sys
import time
import zlib

from ops.day import store
from pm.places import day_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SOURCES = (
    *("pm/CHARTER.md", "pm/ORDERS.md", "pm/LOOPS.md", "pm/DECISIONS.md"),
    *(".night/logbook.sqlite", "ALERT.md", "STOP"),
)
_TRUSTED_SECONDS = 300  # a merge by hand changes none of those
_SECONDS_BETWEEN = 15  # a night changes the logbook all the time


def current(root: str) -> dict[str, Any]:
    """Worked out now, and kept. Empty where there is no workspace."""
    if not _is_a_workspace(root):
        return {}
    from ops.day.survey import survey

    sources = _sources(root)
    found: dict[str, Any] = {"waiting": [{"kind": "unreadable"}]}  # what is kept if the survey fails
    try:
        found = survey(root)
    finally:
        store.write(_file(root), json.dumps(found | {"at": time.time(), "sources": sources}))
    return found


def last_known(root: str) -> dict[str, Any]:
    """At once, but for the very first call. If it may be out of date, it is renewed for the next."""
    if not _is_a_workspace(root):
        return {}
    kept, began = store.read_json(_file(root)), f"{_file(root)}.renewing"
    if not kept:
        _renew(root)
        return store.read_json(_file(root))
    fresh = kept.get("sources") == _sources(root) and abs(time.time() - kept["at"]) < _TRUSTED_SECONDS
    if not fresh and abs(time.time() - store.modified(began)) > _SECONDS_BETWEEN:
        store.write(began, "")
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
        argv = [sys.executable, "-I", "-m", __name__, root]
        os.posix_spawn(sys.executable, argv, os.environ, file_actions=quiet, setpgroup=0)
    return kept


def _renew(root: str) -> None:
    try:
        current(root)
    except Exception as error:
        store.log_failure("reading the workspace", error)


def _is_a_workspace(root: str) -> bool:
    return os.path.isfile(os.path.join(root, "pm/CHARTER.md"))


def _sources(root: str) -> list[float]:
    return [store.modified(os.path.join(root, name)) for name in _SOURCES]


def _file(root: str) -> str:
    return day_path("workspaces", f"{zlib.crc32(os.fsencode(root)):08x}.json")


if __name__ == "__main__":
    _renew(sys.argv[1])
