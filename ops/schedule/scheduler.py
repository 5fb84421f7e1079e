"""The jobs of a workspace, in terms that every scheduler shares."""

import getpass
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

from ops.agents import CLIS
from ops.machine import process
from pm.errors import CannotDo
from pm.text import one_line
from pm.workspace import Workspace, state_folder

Program = Literal["poller", "watchdog", "server"]
PROGRAMS: tuple[Program, ...] = ("poller", "watchdog")  # the server is there only if it is asked for
# The watchdog relies on the poller being due at its own minute.
MINUTES: dict[Program, Sequence[int]] = {
    "poller": range(0, 60, 10),
    "watchdog": [0],
    "server": range(0, 60, 5),
}
SECONDS_TO_WIND_DOWN = 90
SECONDS_TO_RESTART = 30  # the server. cron has no such thing, and goes by its minutes

# An allowlist, since anybody who can list the jobs can read these.
_RECORDED = (
    "LANG LC_ALL TZ XDG_STATE_HOME XDG_CONFIG_HOME XDG_CACHE_HOME NIGHT_STATE NIGHT_GIT_NAME NIGHT_GIT_EMAIL "
    "JUDGE_MODEL SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS "
    "NO_PROXY no_proxy"
)
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")


class Scheduler(Protocol):
    def files(self, workspace: Workspace, programs: Sequence[Program]) -> dict[Path, str]:
        """What must be on disk before `load`."""

    def load(self, workspace: Workspace) -> None:
        """Load the jobs, in place of any earlier ones."""

    def unload(self, workspace: Workspace) -> None: ...

    def is_loaded(self, workspace: Workspace) -> bool: ...

    def poll_soon(self, workspace: Workspace) -> None:
        """Have the scheduler itself run the poller within a minute."""


def schedules_folder() -> Path:
    return state_folder() / "schedules"


def folder(workspace: Workspace) -> Path:
    """Holds copies of the scripts, which have to outlive a deleted Python environment."""
    return schedules_folder() / workspace.id


def script(workspace: Workspace, program: Program) -> Path:
    return folder(workspace) / f"capture/{program}.sh"


def programs(workspace: Workspace) -> tuple[Program, ...]:
    """Those that were last turned on."""
    return (*PROGRAMS, "server") if script(workspace, "server").exists() else PROGRAMS


def argv(workspace: Workspace, program: Program) -> list[str]:
    return ["/bin/sh", str(script(workspace, program)), str(workspace.root), sys.executable]


def server_script(flags: Sequence[str]) -> str:
    """It leaves out `.night/env`: the page starts no night, and its terminals are not to inherit a login."""
    return f"""\
#!/bin/sh
# server.sh WORKSPACE PYTHON: `night serve`, which ends at once if the workspace is served already.
cd "$1" && (umask 077 && mkdir -p .night/logs) || exit 1
log=.night/logs/serve.log
[ ! -f $log ] || [ $(($(wc -c <$log))) -le 1000000 ] || mv $log $log.1
exec "$2" -I -m ops serve --home . --scheduled {shlex.join(flags)} </dev/null >>$log 2>&1
"""


def environment() -> dict[str, str]:
    """What a night needs of the present environment, less anything secret."""
    folders = dict.fromkeys([*os.get_exec_path(), "/usr/bin", "/bin", "/usr/sbin", "/sbin"])
    env = {
        "PATH": os.pathsep.join(each for each in folders if each.startswith("/")),
        "HOME": str(Path.home()),
        "USER": getpass.getuser(),  # without it, `claude` does not find its login in the Keychain
    }
    binaries = [cli.bin_variable for cli in CLIS]
    names = [*_RECORDED.split(), *binaries, *(cli.config_variable for cli in CLIS)]
    names += [name for name in PROXIES if "@" not in os.environ.get(name, "")]
    env |= {name: value for name in names if (value := os.environ.get(name))}
    for name in ("NIGHT_STATE", *binaries):  # a job starts in another folder
        if name in env and (name == "NIGHT_STATE" or "/" in env[name]):
            env[name] = str(Path(env[name]).expanduser().absolute())
    return env


def succeeds(*command: str) -> bool:
    return process.run(command, timeout=2 * SECONDS_TO_WIND_DOWN).returncode == 0


def must_run(*command: str, fix: str, stdin: bytes = b"") -> None:
    answer = process.run(command, stdin=stdin, timeout=2 * SECONDS_TO_WIND_DOWN)
    if answer.returncode:
        said = one_line(answer.stderr.decode(errors="replace"))
        raise CannotDo(f"`{' '.join(command)}` failed: {said}", fix)
