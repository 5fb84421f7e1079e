"""Linux: two systemd user timers, each with its service."""

import getpass
import os
import shutil
from pathlib import Path

from ops.machine import process
from ops.schedule import scheduler
from ops.schedule.scheduler import PROGRAMS, Program
from pm.workspace import Workspace

_FIX = "Run this from a login of your own, not through su; or choose `--system cron`."
_SYSTEMCTL = ("systemctl", "--user")


def is_running() -> bool:
    return bool(shutil.which("systemctl")) and scheduler.succeeds(*_SYSTEMCTL, "show-environment")


def files(workspace: Workspace) -> dict[Path, str]:
    units = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    return {
        units / _unit(workspace, program, kind): write(workspace, program)
        for program in PROGRAMS
        for kind, write in (("service", _service), ("timer", _timer))
    }


def load(workspace: Workspace) -> None:
    scheduler.must_run(*_SYSTEMCTL, "daemon-reload", fix=_FIX)
    scheduler.must_run(*_SYSTEMCTL, "enable", "--now", *_units(workspace, "timer"), fix=_FIX)


def unload(workspace: Workspace) -> None:
    scheduler.must_run(*_SYSTEMCTL, "daemon-reload", fix=_FIX)
    scheduler.succeeds(*_SYSTEMCTL, "disable", "--now", *_units(workspace, "timer"))
    scheduler.succeeds(*_SYSTEMCTL, "stop", *_units(workspace, "service"))


def is_loaded(workspace: Workspace) -> bool:
    return all(scheduler.succeeds(*_SYSTEMCTL, "is-active", timer) for timer in _units(workspace, "timer"))


def poll_soon(workspace: Workspace) -> None:
    scheduler.must_run(*_SYSTEMCTL, "start", "--no-block", _unit(workspace, "poller", "service"), fix=_FIX)


def lingers() -> bool | None:
    """Whether the user's timers outlive the last logout. None if that cannot be told."""
    if not shutil.which("loginctl"):
        return None
    asked = ["loginctl", "show-user", getpass.getuser(), "--property=Linger", "--value"]
    return {b"yes": True, b"no": False}.get(process.run(asked, timeout=10).stdout.strip())


def _service(workspace: Workspace, program: Program) -> str:
    start = " ".join(_quoted(word).replace("$", "$$") for word in scheduler.argv(workspace, program))
    env = "".join(
        f"Environment={_quoted(f'{name}={value}')}\n" for name, value in scheduler.environment().items()
    )
    return f"""\
[Unit]
Description=Night Orders {program} for {_quoted(str(workspace.root))}

[Service]
Type=oneshot
ExecStart={start}
{env}# Only the runner is signalled, so that it can stop its agents in the way that keeps their work.
KillMode=mixed
TimeoutStopSec={scheduler.SECONDS_TO_WIND_DOWN}
"""


def _timer(workspace: Workspace, program: Program) -> str:
    return f"""\
[Unit]
Description=Night Orders {program} for {_quoted(str(workspace.root))}

[Timer]
OnCalendar=*:{",".join(f"{minute:02}" for minute in scheduler.MINUTES[program])}
AccuracySec=1s

[Install]
WantedBy=timers.target
"""


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _unit(workspace: Workspace, program: Program, kind: str) -> str:
    return f"night-orders-{workspace.id}-{program}.{kind}"


def _units(workspace: Workspace, kind: str) -> list[str]:
    return [_unit(workspace, program, kind) for program in PROGRAMS]
