"""A workspace as the day side shows it, in plain data. It only reads."""

from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ops.day.place import store_of
from ops.loops import Loops
from ops.recovery.current import Current, reading
from ops.spending.sources import config_folder
from pm import clock
from pm.alerts import alerts
from pm.decisions.page import open_decisions
from pm.quota.candidates import accounts_of
from pm.records import Charge
from pm.text import night_command
from pm.waiting import Wait
from pm.workspace import Workspace

Row = dict[str, Any]


def survey(root: str) -> Row:
    current = reading(Workspace(Path(root)))
    running = [job for job in current.logbook.open_jobs() if job.outcome == "running"]
    return {
        "jobs": [
            {
                "id": job.key,
                "title": job.title,
                "repo": job.repo,
                "doing": job.activity,
                "worker": job.worker or None,
                "started": job.started,
            }
            for job in running
        ],
        "loops": _loops(current),
        "waiting": _waiting(current),
        "cost_by_day": _cost_by_day(current),
        "repos": [
            {"name": repo.name, "base": repo.base, "git_dir": str(store)}
            for repo in current.charter.repos
            if (store := store_of(repo.path))  # else `night doctor` says what is wrong with it
        ],
        "accounts": {
            str(folder): each.id for each in accounts_of(current.charter) if (folder := config_folder(each))
        },
    }


def _loops(current: Current) -> list[Row]:
    if current.book.unreadable or not current.book.loops:
        return []
    loops = Loops(current.workspace)
    found = (loops.summary(loop.order.key) for loop in loops.book.loops)
    return [{name: getattr(each, name) for name in ("id", "title", "status", "next_due")} for each in found]


def _waiting(current: Current) -> list[Row]:
    """The most pressing first. The kinds are those of `pm.day.lines.in_words`."""

    def row(kind: str, key: str, title: str, command: str, repo: str = "") -> Row:
        return {"kind": kind, "id": key, "title": title, "repo": repo or None, "command": command}

    workspace, waits = current.workspace, current.waits()
    rows = [
        row("alert", cause, text.partition("\n")[0], "night health")
        for cause, text in alerts(workspace).items()
    ]
    if errors := [problem for problem in current.book.problems if problem.severity == "error"]:
        rows.append(row("book", f"{errors[0].file}:{errors[0].line}", errors[0].message, "night tonight"))
    if workspace.stop_file.exists():
        rows.append(row("stop", "STOP", "No night starts.", "night resume"))
    repo_of = {job.key: job.repo for job in waits.open_jobs}
    rows += [
        row("decision", each.id, each.question, night_command("decide", each.id), repo_of.get(each.job, ""))
        for each in open_decisions(workspace)
    ]
    for job in waits.for_the_person():
        if waits.of(job) == Wait.NIGHT or waits.question(job):  # a night goes on with it, or it is listed
            continue
        merges = "merge" in waits.actions(job)
        command = waits.command("merge", job) if merges else "night morning"
        rows.append(row("merge" if merges else "look", waits.name(job), job.title, command, job.repo))
    return rows


def _cost_by_day(current: Current) -> dict[str, float]:
    """By the calendar, so a night is split at midnight. Today's is whole."""
    today, spent = clock.now().date(), defaultdict[str, float](float)
    for charge in current.logbook.find(Charge, date=(str(today - timedelta(days=1)), str(today))):
        spent[str(datetime.fromisoformat(charge.at).astimezone().date())] += charge.cost_usd or 0
    return dict(spent)
