"""macOS: two launchd user agents, in the GUI session, where the login Keychain can be read."""

import os
import plistlib
import time
from pathlib import Path

from ops.schedule import jobs
from ops.schedule.jobs import ROLES, Role
from pm.workspace import Workspace

_FIX = "Log in at the Mac's own screen, and allow the job under System Settings, Login Items."
_BOOTSTRAP_RETRIES = 20


def files(workspace: Workspace) -> dict[Path, str]:
    return {_plist(workspace, role): _agent(workspace, role) for role in ROLES}


def load(workspace: Workspace) -> None:
    unload(workspace)
    for role in ROLES:
        jobs.succeeds("launchctl", "enable", _target(_label(workspace, role)))
        bootstrap = ("launchctl", "bootstrap", _domain(), str(_plist(workspace, role)))
        for _ in range(_BOOTSTRAP_RETRIES):  # `bootout` returns early, and until it is done this fails
            if jobs.succeeds(*bootstrap):
                break
            time.sleep(0.5)
        else:
            jobs.insist(*bootstrap, fix=_FIX)


def unload(workspace: Workspace) -> None:
    for role in ROLES:
        jobs.succeeds("launchctl", "bootout", _target(_label(workspace, role)))


def is_loaded(workspace: Workspace) -> bool:
    return all(jobs.succeeds("launchctl", "print", _target(_label(workspace, role))) for role in ROLES)


def poll_soon(workspace: Workspace) -> None:
    jobs.insist("launchctl", "kickstart", _target(_label(workspace, "poller")), fix=_FIX)


def poll_as_usual(workspace: Workspace) -> None:
    pass


def agents_of_loops() -> list[Path]:
    """The agents of Loops, an earlier runner that reads the same book and would work it a second time."""
    return sorted(_agents().glob("com.ventures.capture*.plist"))


def retire(plist: Path) -> None:
    """Unload another program's agent, and keep its file under a name that the next login will not load."""
    jobs.succeeds("launchctl", "bootout", _target(plist.stem))
    plist.rename(plist.with_suffix(".plist.off"))


def _agent(workspace: Workspace, role: Role) -> str:
    return plistlib.dumps(
        {
            "Label": _label(workspace, role),
            "ProgramArguments": jobs.argv(workspace, role),
            "EnvironmentVariables": jobs.environment(),
            # Unlike StartInterval, a tick missed in sleep is made up for on waking.
            "StartCalendarInterval": [{"Minute": minute} for minute in jobs.MINUTES[role]],
            "ExitTimeOut": jobs.SECONDS_TO_WIND_DOWN,
        }
    ).decode()


def _agents() -> Path:
    return Path.home() / "Library/LaunchAgents"


def _label(workspace: Workspace, role: Role) -> str:
    return f"night-orders.{workspace.id}.{role}"


def _plist(workspace: Workspace, role: Role) -> Path:
    return _agents() / f"{_label(workspace, role)}.plist"


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _target(label: str) -> str:
    return f"{_domain()}/{label}"
