"""Where there is neither launchd nor systemd: a marked block in the user's crontab.

Each line runs a small script that holds the environment, since cron cuts long lines short.
"""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ops.machine import process
from ops.schedule import scheduler
from ops.schedule.scheduler import Program
from pm.errors import CannotDo
from pm.text import one_line
from pm.workspace import Workspace

_FIX = "Check that `crontab -l` works for you."


def files(workspace: Workspace, programs: Sequence[Program]) -> dict[Path, str]:
    env = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in scheduler.environment().items())
    scripts = {
        _script(workspace, program): f"{env}exec {shlex.join(scheduler.argv(workspace, program))}\n"
        for program in programs
    }
    return {scheduler.folder(workspace) / "crontab": _block(workspace, programs), **scripts}


def load(workspace: Workspace) -> None:
    _replace_block(workspace, _block(workspace, scheduler.programs(workspace)))


def unload(workspace: Workspace) -> None:
    _replace_block(workspace, "")


def is_loaded(workspace: Workspace) -> bool:
    lines = [line for line in _crontab().split("\n") if not line.lstrip().startswith("#")]
    commands = [_command(workspace, program) for program in scheduler.programs(workspace)]
    return all(any(line.endswith(command) for line in lines) for command in commands)


def poll_soon(workspace: Workspace) -> None:
    """cron cannot be asked to run a job now, so it runs every minute until the next `load`."""
    _replace_block(workspace, _block(workspace, scheduler.programs(workspace), every_minute=True))


def _block(workspace: Workspace, programs: Sequence[Program], *, every_minute: bool = False) -> str:
    minutes = {program: ",".join(map(str, scheduler.MINUTES[program])) for program in programs}
    if every_minute:
        minutes |= {program: "*" for program in programs if program != "watchdog"}
    lines = "".join(f"{minutes[program]} * * * * {_command(workspace, program)}\n" for program in programs)
    return f"# BEGIN night-orders {workspace.id} {workspace.root}\n{lines}# END night-orders {workspace.id}\n"


def _command(workspace: Workspace, program: Program) -> str:
    return shlex.join(["/bin/sh", str(_script(workspace, program))]).replace("%", r"\%")


def _script(workspace: Workspace, program: Program) -> Path:
    return scheduler.folder(workspace) / f"cron-{program}.sh"


def _replace_block(workspace: Workspace, block: str) -> None:
    """Our lines are known one by one, so that a lost marker cannot take the person's own with it."""
    ours = rf"^(# (BEGIN|END) night-orders {workspace.id}|.*schedules/{workspace.id}/cron-).*\n"
    others = re.sub(ours, "", _crontab(), flags=re.MULTILINE)
    scheduler.must_run("crontab", "-", stdin=os.fsencode(others + block), fix=_FIX)


def _crontab() -> str:
    answer = process.run(["crontab", "-l"], env={**os.environ, "LC_ALL": "C"}, timeout=30)
    # A crontab that cannot be read must not be taken for an empty one, and overwritten.
    if answer.returncode and not re.search(rb"no crontab|No such file", answer.stderr):
        said = one_line(answer.stderr.decode(errors="replace"))
        raise CannotDo(f"Your crontab cannot be read: {said}", _FIX)
    table = os.fsdecode(answer.stdout)
    return table.removesuffix("\n") + "\n" if table else ""
