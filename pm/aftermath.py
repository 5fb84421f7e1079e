"""What ended jobs leave behind: loop notes, workarounds, questions, and how the planner's picks went.

Each step works from the logbook and can be repeated, so the next night finishes what a crash cut short.
"""

from collections.abc import Callable, Iterator
from functools import partial

from pm import workarounds
from pm.book.schema import Book, Loop
from pm.decisions.asked import Answers, Asked
from pm.decisions.asking import ask_for, close_overtaken, mark_heard, write_up
from pm.decisions.page import read_page
from pm.job import Job
from pm.logbook import Logbook
from pm.loops import upkeep
from pm.loops.due import LoopRecords
from pm.planner.record import record_outcomes
from pm.workspace import Workspace


def unscored(logbook: Logbook, after: int = 0) -> list[Job]:
    """The jobs that have ended since the last night was scored, and have a later id than `after`."""
    return logbook.ended_after(max(after, logbook.recall("scored", int) or 0))


class Aftermath:
    def __init__(self, workspace: Workspace, book: Book, logbook: Logbook, date: str) -> None:
        self.workspace = workspace
        self.logbook = logbook
        self.date = date
        self.remarks: list[str] = []  # for the report
        self._answers = Answers(logbook, read_page(workspace).decisions)
        self._records = LoopRecords(workspace, logbook, book.charter, self._answers)
        self._loops = {} if book.unreadable else {loop.order.key: loop for loop in reversed(book.loops)}

    def steps(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Each with what it writes. One that fails need not stop the others."""
        yield "the jobs' questions and workarounds", self._jobs
        for key, loop in reversed(self._loops.items()):
            yield f"the notes of {key}", partial(self._loop, loop)
        yield "the decisions", self._decisions
        yield "the planner's outcomes", partial(record_outcomes, self.workspace, self.logbook, self.date)

    def overtaken(self, asked: Asked) -> str:
        """Why a question needs no answer any more, if it does not."""
        if asked.kind == "blocked":
            job = self.logbook.last_started(asked.key)
            if not job or not job.accepted:
                return ""
            asker = self.logbook.with_uid(asked.source)  # another item may have taken its key
            return "" if asker and asker.live and not asker.accepted else f"the job was done on {job.date}"
        loop = self._loops.get(asked.key) if asked.kind in ("parked", "promotion") else None
        return upkeep.overtaken(asked, self._records.standing(loop, self.date)) if loop else ""

    def _jobs(self) -> None:
        jobs = unscored(self.logbook)
        for job in jobs:
            mark_heard(self.logbook, self._answers, job)
            ask_for(self.logbook, job)
        for job in jobs:
            workarounds.keep(self.workspace, job)
            self.logbook.remember("scored", job.id)

    def _loop(self, loop: Loop) -> None:
        upkeep.count_iterations(self.workspace, self.logbook, loop)
        self.remarks += upkeep.review(self.workspace, self.logbook, self._records.standing(loop, self.date))

    def _decisions(self) -> None:
        close_overtaken(self.workspace, self.logbook, self.overtaken)
        write_up(self.workspace, self.logbook)
