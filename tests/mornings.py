"""A workspace whose logbook a test fills, so that the desk's rules can be tried without running a night."""

import json
import os
import shutil
import subprocess
from datetime import date, timedelta

from click.testing import CliRunner

from health.assessment import Assessment
from health.findings import Finding
from ops.cli import night
from pm.agenda.start import blank
from pm.book.reader import read_book
from pm.job import Attempt, Check, Checked, Job
from pm.logbook import Logbook
from pm.records import Charge, Run
from pm.tasks import tasks_of
from pm.workspace import Workspace
from tests.world import DATE, order

PATCH = "diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n same\n-old\n+new\n"


class Morning:
    def __init__(self, root, monkeypatch):
        self.root, self.workspace, self.book = root, Workspace(root), {}
        (root / "pm").mkdir(parents=True)
        (root / "app/.git").mkdir(parents=True)
        self.charter()
        self.logbook = Logbook(self.workspace)
        monkeypatch.setenv("NIGHT_HOME", str(root))
        monkeypatch.setenv("NIGHT_NOW", "2027-03-11T07:00:00")

    def charter(self, **dials):
        lines = "".join(f"{name}: {value}\n" for name, value in dials.items())
        self.workspace.charter.write_text(f"---\n{lines}repos:\n  app:\n    path: app\n    base: main\n---\n")

    def order(self, key, title=None, **fields):
        self.book[key] = order(key, title, **fields)
        self.write_book()

    def write_book(self):
        self.workspace.orders.write_text("## Tonight\n\n" + "".join(self.book.values()))

    def run(self, date=DATE, **fields):
        times = {"started": f"{date}T23:00:00", "ended": f"{date}T23:59:00"}
        return self.logbook.save(Run(date=date, lanes=("night",), **times | fields))

    def charge(self, usd, date=DATE, **fields):
        self.logbook.save(
            Charge(date=date, at=date, kind="attempt", reserved_usd=usd, cost_usd=usd, **fields)
        )

    def job(
        self,
        key,
        outcome="done",
        date=DATE,
        *,
        did="Did it.",
        usd=1,
        findings=(),
        assessed=None,
        patch=PATCH,
        **fields,
    ):
        """A job as a night would have left it, with its order, its run, its charge and its assessment."""
        if key not in self.book:
            self.order(key)
        if not self.logbook.newest(Run, "date = ?", date):
            self.run(date)
        tasks = tasks_of(self.workspace, read_book(self.workspace), None)[0]
        job = blank(next(task for task in tasks if task.id == key), date)
        job.outcome = outcome
        if outcome != "skipped":
            self._worked(job, did)
            self.charge(usd, date, key=key, job=job.uid)
            saved = f".night/{job.uid}.patch"
            (self.root / saved).write_text(patch)
            found = [Finding(rule, severity, f"It did {rule}.", "the line") for rule, severity in findings]
            self.logbook.save(
                Assessment(
                    date=date, key=key, job=job.uid, patch=saved, **{"findings": found} | (assessed or {})
                )
            )
        for name, value in fields.items():
            setattr(job, name, value)
        return self.logbook.save(job)

    def _worked(self, job: Job, did):
        message = f"Trying to: Do it.\nDid: {did}\nDecided: Nothing.\nNeed from you: Nothing."
        job.attempts = [
            Attempt(
                records="",
                agent="claude",
                account="",
                model="",
                ending="completed",
                message=message,
                seconds=300,
            )
        ]
        job.uid, job.live, job.files, job.commit = f"{job.key}-{job.date}", True, ["app.py"], "c0ffee" * 6
        job.started, job.ended = f"{job.date}T23:00:00", f"{job.date}T23:10:00"
        job.branch, job.landing = f"night/{DATE}", "pending" if job.accepted else None
        if job.outcome != "unchecked":
            job.checks, job.before = (Check("make test"),), Checked(False, "")
            job.decided = Checked(job.accepted, "")

    def history(self, nights):
        """So many nights of three merged jobs each, the last of them on `DATE`."""
        for key in ("N-1", "N-2", "N-3"):
            self.job(key, landing="merged", live=False, findings=[("step-budget", "warn")])
        self.logbook.query("BEGIN")
        for table in ("runs", "jobs", "charges", "assessments"):
            rows = self.logbook.query(f"SELECT body FROM {table} ORDER BY id")
            self.logbook.query(f"DELETE FROM {table}")
            for back in reversed(range(nights)):
                day = (date.fromisoformat(DATE) - timedelta(back)).isoformat()
                for (body,) in rows:
                    self.logbook.query(f"INSERT INTO {table} (body) VALUES (?)", body.replace(DATE, day))
        self.logbook.query("COMMIT")

    def night(self, *args):
        return CliRunner().invoke(night, args, catch_exceptions=False)

    def health(self, verdict):
        """`night health --json`, insisting on the verdict and on its exit code."""
        done = self.night("health", "--json")
        said = json.loads(done.stdout)
        assert (said["verdict"], done.exit_code) == (verdict, {"ok": 0, "warn": 1, "critical": 3}[verdict]), (
            said
        )
        return said

    def commands(self, verdict):
        return [need["command"] for need in self.health(verdict)["needs_you"]]

    def read(self, name="REPORT.md"):
        return (self.root / name).read_text()


def chromium(profile, *args):
    """Headless, and with no traffic of its own."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "These tests need Chromium on PATH."
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--hide-scrollbars",
        "--enable-logging=stderr",
    ] + ["--no-sandbox"] * (os.geteuid() == 0)
    return subprocess.run(
        [program, *flags, f"--user-data-dir={profile}", *args],
        capture_output=True,
        text=True,
        timeout=180,
        check=True,
    )
