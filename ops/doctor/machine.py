"""What a night needs of the machine, whatever the workspace."""

import platform
import shutil
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from ops.agents import AGENTS
from ops.doctor.line import Diagnosis
from ops.git.command import version
from ops.sandbox.command import sandbox_fault
from pm.book.schema import AgentName
from pm.logbook.store import require_sqlite

_LEAST_GB, _ROOMY_GB = 0.5, 5
_HIDDEN_BY_MACOS = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")


def cli(agent: AgentName) -> Iterator[Diagnosis]:
    yield Diagnosis(agent, "ok", f"{AGENTS[agent].CLI.version()}, at {AGENTS[agent].CLI.program()}")


def git_version() -> Iterator[Diagnosis]:
    yield Diagnosis("git", "ok", version())


def sqlite() -> Iterator[Diagnosis]:
    require_sqlite()
    yield Diagnosis("sqlite", "ok", sqlite3.sqlite_version)


def wsl() -> Iterator[Diagnosis]:
    if "microsoft" in platform.release().lower():
        yield Diagnosis(
            "wsl",
            "warn",
            "WSL 2 stops soon after its last terminal closes, and the schedule and its watchdog with it. "
            "Leave a WSL terminal open overnight, and keep Windows from sleeping.",
        )


def sandbox() -> Iterator[Diagnosis]:
    fault = sandbox_fault()
    yield Diagnosis("sandbox", "fail", fault) if fault else Diagnosis("sandbox", "ok", "it starts")


def disk(folders: Iterable[Path]) -> Iterator[Diagnosis]:
    """The fullest of the disks that hold `folders`, which need not exist yet."""
    existing = (next(path for path in (folder, *folder.parents) if path.exists()) for folder in folders)
    free, folder = min((shutil.disk_usage(path).free / 1e9, path) for path in existing)
    found = f"{free:.1f} GB free under {folder}"
    if free >= _ROOMY_GB:
        yield Diagnosis("disk", "ok", found)
    else:
        fix = "Each job copies its repository. Make room there."
        yield Diagnosis("disk", "fail" if free < _LEAST_GB else "warn", f"Only {found}. {fix}")


def folders_hidden_by_macos(folders: Iterable[Path]) -> Iterator[Diagnosis]:
    if sys.platform != "darwin":
        return
    guarded = [Path("/Volumes"), *(Path.home().resolve() / name for name in _HIDDEN_BY_MACOS)]
    hidden = [folder for folder in folders if any(map(folder.resolve().is_relative_to, guarded))]
    for folder in hidden:
        fix = f"Move it, or give Full Disk Access to /bin/sh and {Path(sys.executable).resolve()}."
        yield Diagnosis("folders", "warn", f"macOS hides {folder} from background jobs. {fix}")
    if not hidden:
        yield Diagnosis("folders", "ok", "none is in a place that macOS hides from background jobs")
