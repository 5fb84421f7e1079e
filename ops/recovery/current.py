"""Records that agree with git and the book. A command that acts stores them; the rest only preview."""

import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import Self

from ops.machine import host
from ops.recovery import lock
from ops.recovery.records import Records
from pm import choosing
from pm.agenda import Agenda
from pm.blockers import Blocker, blockers
from pm.book.charter import require_sound
from pm.book.reader import read_book
from pm.book.schema import Book, Problem
from pm.decisions.asked import Answers
from pm.decisions.page import read_page
from pm.history import reconcile_with_book
from pm.job import Job
from pm.logbook import Logbook
from pm.tasks import Task, tasks_of
from pm.waiting import Waits
from pm.workspace import Workspace


class Current(Records):
    """The book as it is now, with the logbook and the night branches."""

    def _read_book(self) -> Book:
        return read_book(self.workspace)

    @cached_property
    def listed(self) -> tuple[list[Task], list[Problem]]:
        return ([], []) if self.book.unreadable else tasks_of(self.workspace, self.book, self.logbook)

    @property
    def tasks(self) -> list[Task]:
        return self.listed[0]

    def require_readable(self) -> Self:
        """Raises the charter's errors, if it has any."""
        if self.book.unreadable:
            require_sound(self.book.problems)
        return self

    def answers(self) -> Answers:
        return Answers(self.logbook, read_page(self.workspace).decisions)

    def waits(self) -> Waits:
        return Waits(self.book, self.logbook, self.tasks, self.answers())

    def trouble_with(self, job: Job) -> str:
        """In its repository, or in that of work which a merge or a drop would take along."""
        tied = [job]
        if not self.trouble(job.repo) and any(map(self.trouble, self.logbook.repos_with_a_branch())):
            others = (*choosing.with_needs(self.logbook, tied), *choosing.with_dependents(self.logbook, tied))
            tied += [other for other in others if other.landing == "pending"]
        return next(filter(None, (self.trouble(each.repo) for each in tied)), "")

    def trouble(self, repo: str) -> str:
        """Why nothing can be done with a repository's work, if so."""
        if self.book.unreadable or any(each.name == repo for each in self.charter.repos):
            return self.branches.troubles.get(repo, "")
        return f"The charter no longer has {repo}. Put it back under `repos`."

    @cached_property
    def elsewhere(self) -> str | None:
        return host.refusal(self.charter)

    def blockers(self, agenda: Agenda | None = None, *, under_way: bool = False) -> list[Blocker]:
        found = blockers(
            self.book,
            self.logbook,
            stopped=self.workspace.stop_file.exists(),
            elsewhere=self.elsewhere,
            agenda=agenda,
            under_way=under_way,
        )
        return list(found)

    def preview(self) -> "Current":
        """For looking at records that this has just reconciled, once the lock is let go."""
        preview = Current(self.workspace, Logbook(self.workspace, preview=True))
        preview.branches.troubles = self.branches.troubles
        return preview

    def reconcile(self) -> None:
        super().reconcile()
        if not self.book.unknown:
            reconcile_with_book(self.logbook, self.tasks)


reading = Current.reading


@contextlib.contextmanager
def locked(workspace: Workspace, patience: float = lock.PATIENCE, *, holder: str = "") -> Iterator[Current]:
    """For a command that acts. Raises Busy while a night runs."""
    with lock.holding(workspace, patience, holder=holder):
        current = Current(workspace, Logbook(workspace)).require_readable()
        current.reconcile()
        yield current
