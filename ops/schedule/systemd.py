"""Linux: two systemd user timers, each with its service, and a service for the served page."""

import getpass
import shutil
from collections.abc import Sequence
from pathlib import Path

from ops.machine import process
from ops.schedule import scheduler
from ops.schedule.scheduler import PROGRAMS, Program
from pm.places import config_path
from pm.workspace import Workspace

_FIX = "Run this from a login of your own, not through su; or choose `--system cron`."
_SYSTEMCTL = ("systemctl", "--user")
_ONCE = """\
Type=oneshot
# Only the runner is signalled, so that it can stop its agents in the way that keeps their work.
KillMode=mixed
"""
_ALWAYS = f"""\
Restart=always
RestartSec={scheduler.SECONDS_TO_RESTART}
# Conversations that the page has started in tmux outlive it.
KillMode=process

[Install]
WantedBy=default.target
"""


def is_running() -> bool:
    return bool(shutil.which("systemctl")) and scheduler.succeeds(*_SYSTEMCTL, "show-environment")


def files(workspace: Workspace, programs: Sequence[Program]) -> dict[Path, str]:
    units = Path(config_path("systemd/user"))
    return {
        units / _unit(workspace, program, kind): write(workspace, program)
        for program in programs
        for kind, write in (("service", _service), ("timer", _timer))
        if (program, kind) != ("server", "timer")
    }


def load(workspace: Workspace) -> None:
    scheduler.must_run(*_SYSTEMCTL, "daemon-reload", fix=_FIX)
    scheduler.must_run(*_SYSTEMCTL, "enable", "--now", *_enabled(workspace), fix=_FIX)


def unload(workspace: Workspace) -> None:
    scheduler.must_run(*_SYSTEMCTL, "daemon-reload", fix=_FIX)
    scheduler.succeeds(*_SYSTEMCTL, "disable", "--now", *_enabled(workspace))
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
ExecStart={start}
{env}TimeoutStopSec={scheduler.SECONDS_TO_WIND_DOWN}
{_ALWAYS if program == "server" else _ONCE}"""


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


def _enabled(workspace: Workspace) -> list[str]:
    server = [_unit(workspace, "server", "service")] if "server" in scheduler.programs(workspace) else []
    return [*_units(workspace, "timer"), *server]
