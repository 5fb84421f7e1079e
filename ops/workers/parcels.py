"""What goes between a worker and the runner about a copy: requests, answers, errors and files."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from ops import plain
from ops.job.local.setups import BrokeSetup
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.job import Checked, Interrupted, NotAccepted, Reason, SetupFailed, TurnedDown


class File(Struct, frozen=True):
    content: bytes  # of a link, where it leads
    mode: int


class Store(Struct, frozen=True):
    """A repository's objects, or a submodule's."""

    path: str  # within the checkout
    format: str
    shallow: bytes


class Opening(Struct, frozen=True, kw_only=True):
    """All that a worker is told in order to keep a copy. No credential is in it."""

    runner: str
    charter: Charter
    repo: Repo
    store: Store
    base: str
    folder: str
    logs: str  # relative to the workspace
    landmarks: dict[str, str]
    ignore_rules: list[bytes]
    carried: dict[str, File]


class Asked(Struct, frozen=True):
    method: str
    arguments: dict[str, Any]
    hosts: tuple[str, ...] = ()
    may_go_online: bool = False


class Answered(Struct, kw_only=True):
    value: Any = None
    error: tuple[str, Any] | None = None  # as `of_error` has it
    remarks: list[str] = []
    remarks_once: list[str] = []
    files: dict[str, File] = {}  # the records that the call wrote


class Unusable(Exception):
    """The worker itself is at fault, as with a full disk or a sandbox that does not hold."""


def of_error(error: Exception) -> tuple[str, Any]:
    match error:
        case BrokeSetup():
            return "broke-setup", error.checked
        case TurnedDown():
            evidence = error.feedback.removeprefix(error.detail).strip()
            return "turned-down", (error.reason, error.detail, evidence)
        case SetupFailed():
            return "setup-failed", error.detail
        case Interrupted():
            return "interrupted", error.reason
    return "unusable" if isinstance(error, Unusable | OSError) else "error", str(error) or repr(error)


def as_error(kind: str, facts: Any, worker: str) -> NotAccepted | NightError | Unusable:
    match kind:
        case "broke-setup":
            return BrokeSetup(plain.restore(facts, Checked))
        case "turned-down":
            return TurnedDown(*plain.restore(facts, tuple[Reason, str, str]))
        case "setup-failed":
            return SetupFailed(f"On {worker}: {facts}")
        case "interrupted":
            return Interrupted(Reason(facts), f"{worker} stopped it." if facts == Reason.WORKER_LOST else "")
    return Unusable(facts) if kind == "unusable" else NightError(f"On {worker}: {facts}")


def read_files(root: Path, files: Iterable[Path]) -> dict[str, File]:
    return {
        str(file.relative_to(root)): File(
            os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes(), file.lstat().st_mode
        )
        for file in files
        if file.is_symlink() or file.is_file()
    }


def write_files(root: Path, files: dict[str, File]) -> None:
    """None is written through a link, or outside `root`."""
    for name, file in files.items():
        target = root.resolve() / name
        if target.resolve() != target or not target.is_relative_to(root.resolve()):
            raise NightError(f"{name!r} does not lie in its folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(file.mode):
            target.symlink_to(os.fsdecode(file.content))
        else:
            target.write_bytes(file.content)
            target.chmod(file.mode & 0o777 | 0o600)
