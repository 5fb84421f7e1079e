"""What every stage has at hand: the book as it is now, the logbook, and the run that it is part of."""

import threading
from datetime import datetime
from functools import cached_property

from ops.forecast.survey import survey
from ops.recovery.current import Current
from ops.spending.payer import Payer
from pm import clock
from pm.agenda import Agenda
from pm.job import Reason
from pm.logbook import Logbook
from pm.records import Halt, Run
from pm.workspace import Workspace


class NightEnds(Exception):
    """A stage's answer that the night goes no further. With no halt, there is just nothing more to do."""

    def __init__(self, halt: Halt | None, why: str) -> None:
        super().__init__(why)
        self.halt: Halt | None = halt


class Night(Current):
    def __init__(
        self, workspace: Workspace, logbook: Logbook, run: Run, signalled: threading.Event | None = None
    ) -> None:
        super().__init__(workspace, logbook)
        self.run, self.own_run = run, run.id
        self.date = run.date
        self.payer = Payer(workspace, logbook, self.charter, self.date, self.remark, self.reason_to_stop)
        self.log = self.payer.log
        self._signalled = signalled or threading.Event()

    def agenda(self) -> Agenda:
        return survey(self, self.date, self.run.lanes)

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

    def reason_to_stop(self) -> Reason | None:
        """Why whatever is running should wind down now, if it should."""
        if self._signalled.is_set():
            return Reason.SIGNAL
        if self.workspace.stop_file.exists():
            return Reason.STOP
        return Reason.HOURS if self._deadline and clock.now() >= self._deadline else None

    def require_go(self, agenda: Agenda | None = None, *, under_way: bool = True) -> None:
        """Raises NightEnds if nothing may start. Once `under_way`, its own spending does not pause it."""
        if held := self.blockers(agenda, under_way=under_way):
            raise NightEnds(held[0].halt, str(held[0]))
        if self.reason_to_stop() == Reason.SIGNAL:
            raise NightEnds(
                "interrupted", "The night was stopped by a signal. `night run` goes on from there."
            )
        if self.reason_to_stop() == Reason.HOURS:
            raise NightEnds(None, "The night's hours have ended.")

    @cached_property
    def _deadline(self) -> datetime | None:
        """Hours bind only the night lane, and only when the poller started it inside them."""
        hours, started = self.charter.hours, datetime.fromisoformat(self.run.started)
        bound = self.run.polled and "night" in self.run.lanes and clock.inside(hours, started)
        return clock.hours_end(hours, started) if hours and bound else None
