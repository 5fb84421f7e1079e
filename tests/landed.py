"""Nights with no agent: their branches and records are made directly, so that git's many cases are cheap."""

import contextlib
import io
import json
import os
import secrets
import sys
from unittest import mock

from ops import cli
from ops.branches import Branches
from ops.git.objects import ChangedPath
from ops.recovery.current import Current
from pm.agenda import start
from pm.book.reader import read_book
from pm.job import Attempt, Checked, Job
from pm.tasks import tasks_of
from pm.workspace import Workspace
from tests.world import DATE, order

NEXT = "2027-03-11"


class Landed:
    def __init__(self, world):
        self.world = world
        self.workspace = Workspace(world.home)
        self.logbook = world.logbook
        self.date = DATE

    def branch(self, repo="app"):
        return Branches(self.logbook, read_book(self.workspace).charter)(repo)

    def open(self, date=DATE, repo="app"):
        self.date = date
        self.world.on(date)
        return Branches(self.logbook, read_book(self.workspace).charter).open(repo, date)

    def job(self, key, files=None, outcome=None, said="", kind=None, **fields):
        """Work `key`, writing its order first if the book lacks it. A file's text None deletes it."""
        if not self._task(key):
            with self.workspace.orders.open("a") as book:
                book.write(order(key, **fields))
        task = self._task(key)
        job, branch = start.blank(task, self.date), self.branch(task.order.repo)
        job.uid, job.live, job.checks, job.kind = secrets.token_hex(6), True, task.checks, kind or job.kind
        job.outcome = outcome or ("done" if job.checks else "unchecked")
        job.reason = {"failed": "check", "interrupted": "signal"}.get(outcome)
        message = f"Trying to: work.\nDid: {said or 'It.'}\nDecided: nothing\nNeed from you: nothing"
        job.attempts = [
            Attempt(records="", agent="claude", account="", model="", ending="completed", message=message)
        ]
        if not branch.tip():
            branch.open(self.date)
        job.start, job.files = branch.tip(), list(files or ())
        if files:
            commit = self._commit(branch, job, files)
            job.decided = Checked(job.accepted, commit) if job.checks else None
            if job.accepted:
                record = branch.record
                branch.point(record, job.start, commit)
                job.commit, job.branch, job.landing = commit, record.name, "pending"
            else:
                branch.keep(job, commit)
        start.begin(self.logbook, job, {})
        return job

    def landings(self):
        Current(self.workspace, self.logbook).reconcile()
        return [job.landing for job in self.logbook.select(Job)]

    def record(self, key):
        return self.logbook.newest(Job, "key = ?", key)

    def night(self, *args, exits=0):
        """The `night` command in this process, which saves starting Python. Returns all that it printed."""
        return "".join(self._night(args, exits))

    def json(self, *args, exits=0):
        return json.loads(self._night([*args, "--json"], exits)[0])

    def _night(self, args, exits):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            mock.patch.dict(os.environ, self.world.env),
            mock.patch.object(sys, "argv", ["night", *args]),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            try:
                cli.main()
            except SystemExit as ending:
                code = ending.code
        said = [stream.buffer.getvalue().decode() for stream in (out, err)]
        assert code == exits, "".join(said)
        return said

    def _task(self, key):
        tasks, _ = tasks_of(self.workspace, read_book(self.workspace), None)
        return next((task for task in tasks if task.id == key and task.state == "open"), None)

    def _commit(self, branch, job, files):
        objects = branch.repository.objects
        blobs = {
            name: objects.git("hash-object", "-w", "--stdin", stdin=text or "")
            for name, text in files.items()
        }
        entries = [
            ChangedPath(name, None, blobs[name], "0" if files[name] is None else "100644") for name in files
        ]
        return objects.commit(objects.with_entries(job.start, entries), job.start, branch.messages.of(job))
