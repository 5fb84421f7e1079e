"""A workspace's `night serve` as other processes see it: whether it runs, where, and with which token.

Its files are in the state folder, which the fence hides from the jobs of every workspace.
"""

import contextlib
import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pm.book.schema import Charter
from pm.errors import CannotDo
from pm.files import write_whole
from pm.workspace import Workspace, state_folder

_TRIES = 20  # whoever only looks holds the lock for an instant


class Server(msgspec.Struct, frozen=True):
    pid: int
    url: str  # without the token
    terminals: bool
    scheduled: bool


def token(workspace: Workspace) -> str:
    """Empty if there is none, and then nobody gets in."""
    with contextlib.suppress(FileNotFoundError):
        return (_folder(workspace) / "token").read_text(encoding="utf-8", errors="replace").strip()
    return ""


def renew_token(workspace: Workspace) -> None:
    _folder(workspace).mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(_folder(workspace) / "token", secrets.token_urlsafe(32))


def running(workspace: Workspace) -> Server | None:
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError), _record(workspace).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return msgspec.json.decode(file.read(), type=Server)
    return None


@contextlib.contextmanager
def announced(workspace: Workspace, url: str, *, terminals: bool, scheduled: bool) -> Iterator[None]:
    """Be the workspace's one server for the block. The record counts only while it is locked."""
    _folder(workspace).mkdir(mode=0o700, parents=True, exist_ok=True)
    with _record(workspace).open("ab", buffering=0) as file:
        for _ in range(_TRIES):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        else:
            raise CannotDo("Another `night serve` has just started.", "Run this again for its address.")
        file.truncate(0)
        file.write(msgspec.json.encode(Server(os.getpid(), url, terminals, scheduled)))
        yield


def link(workspace: Workspace, charter: Charter, page: str = "/") -> str:
    """For a notification, so without the token. Empty while nothing is served."""
    server = running(workspace)
    return (charter.serve_url or server.url).rstrip("/") + page if server else ""


def _record(workspace: Workspace) -> Path:
    return _folder(workspace) / "server.json"


def _folder(workspace: Workspace) -> Path:
    return state_folder() / "serve" / workspace.id
