"""`.night/stamps/`: small files through which the poller, the night and the watchdog tell each other facts.

| stamp | written by | holds |
| `polled` | the poller | when it last ran |
| `poll-failed` | poller.sh | when it last failed, and how many times in a row |
| `window` | the poller | since when work has been waiting that could have started |
| `concluded` | a night | when a run last concluded, whatever its status |
| `watched` | the watchdog | when it last looked |
| `pulls-asked` | the poller | when it last asked about pull requests |
| `issues-read` | whoever reads the issues | when a tracker was last asked |
| `slept-through` | the poller | the date of the latest night that the machine slept through |

Times are epoch seconds, which sh can compare. Any stamp may be deleted, and a damaged one counts as absent.
"""

from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from pm.files import write_whole
from pm.workspace import Workspace

T = TypeVar("T", bound=msgspec.Struct)


def path(workspace: Workspace, name: str) -> Path:
    return workspace.private / "stamps" / name


def read_time(workspace: Workspace, name: str) -> datetime | None:
    try:
        return datetime.fromtimestamp(int(path(workspace, name).read_text().split()[0])).astimezone()
    except (FileNotFoundError, ValueError, IndexError, OverflowError):
        return None


def write_time(workspace: Workspace, name: str, moment: datetime) -> None:
    write_whole(path(workspace, name), f"{int(moment.timestamp())}\n")


def load(workspace: Workspace, name: str, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path(workspace, name).read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def save(workspace: Workspace, name: str, record: msgspec.Struct) -> None:
    write_whole(path(workspace, name), msgspec.json.encode(record))


def remove(workspace: Workspace, name: str) -> None:
    path(workspace, name).unlink(missing_ok=True)


def modified(file: Path) -> float:
    """When `file` last changed, or 0 if there is none."""
    try:
        return file.stat().st_mtime
    except FileNotFoundError:
        return 0


def night_is_running(workspace: Workspace, now: datetime) -> bool:
    """Whether a night has touched its heartbeat file in the last 90 seconds."""
    return abs(now.timestamp() - modified(workspace.private / "heartbeat")) < 90
