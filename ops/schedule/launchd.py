"""macOS: launchd user agents, in the GUI session, where the login Keychain can be read."""

import os
import plistlib
import time
from collections.abc import Sequence
from pathlib import Path

from ops.schedule import scheduler
from ops.schedule.scheduler import Program
from pm.workspace import Workspace

_FIX = "Log in at the Mac's own screen, and allow the job under System Settings, Login Items."
_BOOTSTRAP_RETRIES = 20


def files(workspace: Workspace, programs: Sequence[Program]) -> dict[Path, str]:
    return {_plist(workspace, program): _agent(workspace, program) for program in programs}


def load(workspace: Workspace) -> None:
    unload(workspace)
    for program in scheduler.programs(workspace):
        scheduler.succeeds("launchctl", "enable", _target(_label(workspace, program)))
        bootstrap = ("launchctl", "bootstrap", _domain(), str(_plist(workspace, program)))
        for _ in range(_BOOTSTRAP_RETRIES):  # `bootout` returns early, and until it is done this fails
            if scheduler.succeeds(*bootstrap):
                break
            time.sleep(0.5)
        else:
            scheduler.must_run(*bootstrap, fix=_FIX)


def unload(workspace: Workspace) -> None:
    for program in scheduler.programs(workspace):
        scheduler.succeeds("launchctl", "bootout", _target(_label(workspace, program)))


def is_loaded(workspace: Workspace) -> bool:
    return all(
        scheduler.succeeds("launchctl", "print", _target(_label(workspace, program)))
        for program in scheduler.programs(workspace)
    )


def poll_soon(workspace: Workspace) -> None:
    scheduler.must_run("launchctl", "kickstart", _target(_label(workspace, "poller")), fix=_FIX)


def agents_of_loops() -> list[Path]:
    """The agents of Loops, an earlier runner that reads the same book and would work it a second time."""
    return sorted(_agents().glob("com.ventures.capture*.plist"))


def retire(plist: Path) -> None:
    """Unload another program's agent, and keep its file under a name that the next login will not load."""
    scheduler.succeeds("launchctl", "bootout", _target(plist.stem))
    plist.rename(plist.with_suffix(".plist.off"))


def _agent(workspace: Workspace, program: Program) -> str:
    # Unlike StartInterval, a tick missed in sleep is made up for on waking.
    on_time = {"StartCalendarInterval": [{"Minute": minute} for minute in scheduler.MINUTES[program]]}
    always = {"KeepAlive": True, "ThrottleInterval": scheduler.SECONDS_TO_RESTART}
    return plistlib.dumps(
        {
            "Label": _label(workspace, program),
            "ProgramArguments": scheduler.argv(workspace, program),
            "EnvironmentVariables": scheduler.environment(),
            **(always if program == "server" else on_time),
            # Anything less throttles the CPU and the disk, and a check that passes by day would time out.
            "ProcessType": "Standard" if program == "watchdog" else "Interactive",
            "ExitTimeOut": scheduler.SECONDS_TO_WIND_DOWN,
        }
    ).decode()


def _agents() -> Path:
    return Path.home() / "Library/LaunchAgents"


def _label(workspace: Workspace, program: Program) -> str:
    return f"night-orders.{workspace.id}.{program}"


def _plist(workspace: Workspace, program: Program) -> Path:
    return _agents() / f"{_label(workspace, program)}.plist"


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _target(label: str) -> str:
    return f"{_domain()}/{label}"
