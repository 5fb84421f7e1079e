"""One file for a bug report.

It is built from a list of what may go in: versions, numbers and words of our own. Nothing that a person,
an agent or a program wrote goes in, so there is nothing to redact.
"""

import contextlib
import json
import os
import platform
import sqlite3
from collections.abc import Callable
from importlib.metadata import version
from typing import Literal, get_origin, get_type_hints

from ops.agents import CLIS
from ops.agents.cli import Cli, version_numbers
from ops.doctor.line import Diagnosis
from ops.git import command as git
from pm.book.charter import read_charter
from pm.book.schema import Charter
from pm.errors import NightError
from pm.job import Job
from pm.logbook import Logbook
from pm.records import Run
from pm.workspace import Workspace

_LAST_RUNS, _LAST_JOBS = 10, 30


def bug_report(lines: list[Diagnosis]) -> str:
    report: dict[str, object] = {
        "night": version("night-orders"),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "root": os.getuid() == 0,
        "python": platform.python_version(),
        "sqlite": sqlite3.sqlite_version,
        "git": _number(git.version),
        "agents": {cli.name: _agent(cli) for cli in CLIS},
        # The rest of a check's name is a repository's.
        "checks": [f"{line.check.split()[0]}: {line.status}" for line in lines],
    }
    with contextlib.suppress(NightError, OSError, sqlite3.Error):  # `checks` shows which of these failed
        workspace = Workspace.find()
        report["dials"] = _dials(read_charter(workspace)[0])
        if any(line.check == "logbook" and line.status == "ok" for line in lines):  # opening may restore it
            report |= _history(Logbook(workspace, preview=True))
    return json.dumps(report, indent=2) + "\n"


def _number(ask: Callable[[], str]) -> str | None:
    with contextlib.suppress(NightError, OSError):
        return ".".join(map(str, version_numbers(ask()))) or None
    return None


def _agent(cli: Cli) -> dict[str, object]:
    known = (cli.bin_variable, cli.config_variable, *cli.plan_variables, *cli.api_variables)
    return {
        "version": _number(cli.stated_version),
        "variables_set": [name for name in known if os.environ.get(name)],
        "managed_files": len(cli.managed_files()),
    }


def _dials(charter: Charter) -> dict[str, object]:
    """Numbers, switches and choices as they are; of a list its length; of text, whether there is any."""
    dials: dict[str, object] = {}
    for name, kind in get_type_hints(Charter).items():
        value = getattr(charter, name)
        if value is None or isinstance(value, int | float) or get_origin(kind) is Literal:
            dials[name] = value
        else:
            dials[name] = len(value) if isinstance(value, tuple) else bool(value)
    return dials


def _history(logbook: Logbook) -> dict[str, object]:
    return {
        "runs": [
            {"date": run.date, "polled": run.polled, "halt": run.halt, "killed": run.killed}
            for run in logbook.find(Run, last=_LAST_RUNS)
        ],
        "jobs": [
            {
                "date": job.date,
                "outcome": job.outcome,
                "reason": job.reason,
                "attempts": [attempt.ending for attempt in job.attempts],
            }
            for job in logbook.find(Job, last=_LAST_JOBS)
        ],
    }
