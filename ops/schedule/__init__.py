"""Turning a workspace's poller, watchdog and served page on and off, in the machine's scheduler."""

import contextlib
import os
import shutil
import signal
import sys
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from ops import served, stamps
from ops.recovery.lock import Busy
from ops.schedule import cron, launchd, scheduler, systemd
from pm import clock
from pm.alerts import alerts, clear_alert
from pm.errors import CannotDo, NightError
from pm.files import write_whole
from pm.text import printable
from pm.workspace import Workspace

System = Literal["launchd", "systemd", "cron"]
SYSTEMS: dict[System, scheduler.Scheduler] = {"launchd": launchd, "systemd": systemd, "cron": cron}
_SCRIPTS = ("capture/poller.sh", "capture/watchdog.sh", "notify/desktop.sh")
_RECORD = "schedule.json"


class _Record(msgspec.Struct):
    workspace: str
    system: System
    python: str
    files: list[str]
    serving: list[str] | None = None  # the flags of `night serve`, if that is kept running


class ScheduleStatus(msgspec.Struct, kw_only=True):
    system: System | None = None  # None: the schedule is off
    loaded: bool = False
    files: list[str] = []
    last_poll: datetime | None = None
    last_watch: datetime | None = None
    serves: bool = False  # it keeps `night serve` running
    problems: list[str] = []  # each is a cause and its fix


def detect() -> System:
    if shutil.which("launchctl"):
        return "launchd"
    if systemd.is_running():
        return "systemd"
    if shutil.which("crontab"):
        return "cron"
    raise CannotDo(
        "This machine has no launchd, no running systemd user manager and no cron.",
        "Install cron, or have a scheduler of your own run `night poll` every ten minutes.",
    )


def serving(workspace: Workspace) -> list[str] | None:
    """The flags with which the schedule keeps `night serve` running; None if it does not."""
    return record.serving if (record := _record(scheduler.folder(workspace))) else None


def files(workspace: Workspace, system: System, serve: list[str] | None = None) -> dict[Path, str]:
    for value in (*scheduler.argv(workspace, "poller"), *scheduler.environment().values()):
        if "\n" in value or printable(value) != value:
            raise NightError(f"No scheduler's file can hold {value!r}.", "Give it a name in plain UTF-8.")
    if serve is None:
        return SYSTEMS[system].files(workspace, scheduler.PROGRAMS)
    script = {scheduler.script(workspace, "server"): scheduler.server_script(serve)}
    return SYSTEMS[system].files(workspace, (*scheduler.PROGRAMS, "server")) | script


def turn_on(workspace: Workspace, system: System, serve: list[str] | None = None) -> None:
    if stamps.night_is_running(workspace, clock.now()):
        raise Busy("Loading the schedule could cut it short. Try again when it has ended.")
    wanted, folder = files(workspace, system, serve), scheduler.folder(workspace)
    if (earlier := _record(folder)) and (earlier.system, earlier.serving) != (system, serve):
        turn_off(workspace)
    for script in _SCRIPTS:
        write_whole(folder / script, (Path(__file__).parent.parent / script).read_bytes())
    for file, text in wanted.items():
        write_whole(file, text)
        file.chmod(0o644)  # launchd refuses a file that others may write
    record = _Record(str(workspace.root), system, sys.executable, list(map(str, wanted)), serve)
    write_whole(folder / _RECORD, msgspec.json.encode(record))
    _clear_alarms(workspace)
    SYSTEMS[system].load(workspace)


def turn_off(workspace: Workspace) -> bool:
    """False if it was off already."""
    if not (record := _record(scheduler.folder(workspace))):
        return False
    SYSTEMS[record.system].unload(workspace)
    if (server := served.running(workspace)) and server.scheduled:  # cron leaves it running
        with contextlib.suppress(ProcessLookupError):
            os.kill(server.pid, signal.SIGTERM)
    for file in record.files:
        Path(file).unlink(missing_ok=True)
    shutil.rmtree(scheduler.folder(workspace))
    if workspace.root.is_dir():
        _clear_alarms(workspace)
    return True


def scheduled() -> list[Workspace]:
    """Every workspace whose schedule is on, whether or not its folder still exists."""
    records = map(_record, sorted(scheduler.schedules_folder().glob("*")))
    return [Workspace(Path(record.workspace)) for record in records if record]


def status(workspace: Workspace) -> ScheduleStatus:
    found = ScheduleStatus(
        last_poll=stamps.read_time(workspace, "polled"), last_watch=stamps.read_time(workspace, "watched")
    )
    if not (record := _record(scheduler.folder(workspace))):
        return found
    found.system, found.files, found.serves = record.system, record.files, record.serving is not None
    found.loaded = SYSTEMS[record.system].is_loaded(workspace)
    if not found.loaded:
        found.problems.append(f"The jobs are not loaded in {record.system}. Run `night schedule on`.")
    if not os.access(record.python, os.X_OK):
        found.problems.append(f"The schedule runs {record.python}, which is gone. Run `night schedule on`.")
    elif stamps.read_time(workspace, "poll-failed"):
        found.problems.append(f"The last poll failed. See {workspace.private / 'logs/poller.log'}.")
    if record.system == "systemd" and systemd.lingers() is False:
        found.problems.append("The timers stop when you log out. Run `loginctl enable-linger`.")
    return found


def _record(folder: Path) -> _Record | None:
    try:
        return msgspec.json.decode((folder / _RECORD).read_bytes(), type=_Record)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return None


def _clear_alarms(workspace: Workspace) -> None:
    """An earlier schedule's alarms would stand for ever once nobody is left to clear them."""
    for name in ("polled", "poll-failed", "watched", "window"):
        stamps.remove(workspace, name)
    for cause in alerts(workspace):
        if cause.startswith(("watchdog-", "poller-")):
            clear_alert(workspace, cause)
    stamps.remove(workspace, "outlook.json")  # so that the next tick judges the charter afresh
