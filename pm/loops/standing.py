"""Gathering the records that say where a loop stands."""

from datetime import date as Date

from pm.book.schema import Charter, Loop
from pm.decisions.asked import Answers
from pm.job import UNFINISHED, Job
from pm.logbook import Logbook
from pm.loops import notes
from pm.loops.due import Standing
from pm.loops.state import caught_up, resumed_at, stored_state
from pm.workspace import Workspace


class LoopRecords:
    def __init__(self, workspace: Workspace, logbook: Logbook, charter: Charter, answers: Answers) -> None:
        self._workspace = workspace
        self._logbook = logbook
        self._charter = charter
        self._answers = answers

    def standing(self, loop: Loop, date: str) -> Standing:
        logbook, key = self._logbook, loop.order.key
        state, _ = caught_up(logbook, loop, stored_state(self._workspace, logbook, key))
        answers, last = self._answers.to(key), logbook.latest(Job, live=True, key=key)
        answered = last and not last.accepted and any(answer.reopens(last.asked) for answer in answers)
        return Standing(
            loop,
            state,
            self._charter,
            Date.fromisoformat(date),
            resumed=max([resumed_at(logbook, key), *(a.asked.iteration for a in answers if a.resumes)]),
            called_for=bool(answered or (last and last.retry)),
            unfinished=bool(last and last.outcome in UNFINISHED),
        )

    def notes(self, loop: Loop) -> str:
        """Its last notes, with those of a night that died before it could write them."""
        key = loop.order.key
        _, fresh = caught_up(self._logbook, loop, stored_state(self._workspace, self._logbook, key))
        unwritten = [notes.section(job, each.number, each.progress) for each, job in fresh]
        return notes.latest(self._workspace, key, unwritten)
