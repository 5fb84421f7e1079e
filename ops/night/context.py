"""What every stage has at hand: the book as it is now, the logbook, and the run that it is part of."""

import itertools
import re
import threading
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from pathlib import Path

from ops.branches.night_branch import Branches
from ops.spending.purse import Purse
from pm import clock
from pm.book.reader import read_book
from pm.job import Job
from pm.logbook import Logbook
from pm.records import Halt, Run
from pm.workspace import Workspace


class Over(Exception):
    """A stage's answer that the night goes no further. With no halt, there is just nothing more to do."""

    def __init__(self, halt: Halt | None = None, why: str = "") -> None:
        super().__init__(why)
        self.halt: Halt | None = halt
        self.why = why


class Night:
    def __init__(self, workspace: Workspace, logbook: Logbook, run: Run) -> None:
        self.workspace = workspace
        self.logbook = logbook
        self.run = run
        self.date = run.date
        self.book = read_book(workspace)
        self.charter = self.book.charter
        self.branch = Branches(logbook, self.charter)
        self.purse = Purse(logbook, self.charter, self.date)
        self.signalled = threading.Event()

    def log(self, text: str, key: str = "") -> None:
        self.logbook.log(self.date, text, key)

    def remark(self, text: str) -> None:
        """Something that the report must say."""
        if text not in self.run.remarks:
            self.run.remarks.append(text)
            self.logbook.save(self.run)
            self.log(text)

    def passed(self, *gates: Halt) -> None:
        self.run.passed += gates
        self.logbook.save(self.run)

    def halt(self, status: Halt, why: str) -> None:
        """Start nothing more. The first cause stands."""
        if not self.run.halt:
            self.run.halt, self.run.why = status, why
            self.logbook.save(self.run)
            self.log(f"{status}: {why}")

    def reason_to_stop(self) -> str | None:
        """Why whatever is running should wind down now, if it should."""
        if self.signalled.is_set():
            return "signal"
        if self.workspace.stop_file.exists():
            return "stop"
        return "hours" if self._deadline and clock.now() >= self._deadline else None

    def require_go(self) -> None:
        """Raises Over if the night has been told to stop, or its charter can no longer be trusted."""
        if self.book.unreadable:
            errors = [f"{p.file}:{p.line}: {p.message}" for p in self.book.problems if p.severity == "error"]
            raise Over("bad-book", "\n".join(errors))
        if self.charter.paused:
            raise Over("paused", "The charter is paused. Set `paused: no` in pm/CHARTER.md.")
        match self.reason_to_stop():
            case "signal":
                raise Over(
                    "interrupted", "The night was stopped by a signal. `night run` goes on from there."
                )
            case "stop":
                raise Over("paused", "STOP is set. `night resume` lifts it.")
            case "hours":
                raise Over(None, "The night's hours have ended.")

    def free_folder(self, repo: str, busy: Collection[Path] = ()) -> Path:
        """Where a copy may go: the lowest number, since a folder used tonight has its setup ready."""
        unfinished = self.logbook.select(Job, "outcome IN ('running', 'interrupted')")
        taken = {*busy, *(Path(job.copy) for job in unfinished if job.needs_its_copy)}
        stem = re.sub(r"[^A-Za-z0-9]+", "-", repo)
        folders = (self.workspace.copies / f"{stem}-{number}" for number in itertools.count(1))
        return next(folder for folder in folders if folder not in taken)

    def records(self, key: str) -> Path:
        return self.workspace.private / "attempts" / self.date / key

    def new_records(self, key: str) -> Path:
        """A folder, not yet made, for one agent run."""
        folders = (self.records(key) / str(number) for number in itertools.count(1))
        return next(folder for folder in folders if not folder.exists())

    def relative(self, path: Path) -> str:
        """As the logbook keeps it, so that a workspace can be moved."""
        return str(path.relative_to(self.workspace.root))

    @cached_property
    def _deadline(self) -> datetime | None:
        """Hours bind only the night lane, and only when the poller started it inside them."""
        hours, started = self.charter.hours, datetime.fromisoformat(self.run.started)
        bound = self.run.polled and "night" in self.run.lanes and clock.inside(hours, started)
        return clock.hours_end(hours, started) if hours and bound else None
