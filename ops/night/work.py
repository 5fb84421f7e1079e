"""The work stage: jobs along their graph, several at once, with no barrier between waves."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from ops.forecast.survey import NO_ROOM, agenda_of
from ops.job.active import Shift
from ops.job.life import live
from ops.night.context import Night
from ops.night.final_check import check_final_tips
from ops.night.gate import gravest
from ops.spending import accounts, seats
from ops.spending.purse import judge_usd
from pm.agenda import start
from pm.agenda.board import Board
from pm.agenda.tasks import Task
from pm.quota.holds import HALTS
from pm.records import Halt


def work(night: Night) -> None:
    night.require_go()
    foreman = _Foreman(night)
    foreman.work()
    if not night.reason_to_stop():
        check_final_tips(night, foreman.landed_in)
    # Only now, so that one account's trouble has stopped no job that another could pay for.
    if causes := [cause for cause in foreman.unpaid if cause[0] != NO_ROOM or not night.reason_to_stop()]:
        night.halt(*gravest(causes))
    night.require_go()


class _Foreman:
    def __init__(self, night: Night) -> None:
        self.night = night
        self.agenda = agenda_of(night)
        self.board = Board(self.agenda.tasks)
        self.running: dict[Future[None], Shift] = {}
        self.landed_in: set[str] = set()
        self.unpaid: list[tuple[Halt, str]] = []  # why jobs were left for want of an account

    def work(self) -> None:
        night = self.night
        for name in {task.order.repo for task in self.agenda.tasks}:
            if not (record := night.branch(name).record) or record.date != night.date:
                night.branch(name).open(night.date)  # its order was written after the snapshot
        for skip in self.agenda.skipped:
            if skip.reason == NO_ROOM:
                self._leave_unpaid(skip.task, NO_ROOM, skip.detail)
        with ThreadPoolExecutor(max(1, night.charter.parallel)) as pool:
            while True:
                while shift := self._next():
                    self.running[pool.submit(live, shift)] = shift
                if not self.running:
                    return
                for future in wait(self.running, return_when=FIRST_COMPLETED).done:
                    self._finish(self.running.pop(future))
                    future.result()

    def _next(self) -> Shift | None:
        """Begin the most urgent job that may start now."""
        night = self.night
        if night.run.halt or night.reason_to_stop() or len(self.running) >= night.charter.parallel:
            return None
        while task := self.board.most_urgent():
            if none := seats.unseated(accounts.roster(night), task, self.agenda.unfinished(task)):
                self._leave_unpaid(task, HALTS[none.reason], str(none))
                self._strike(task, "was deferred")
                continue
            job = start.as_begun(self.agenda, task, night.date, self.board.checks_for(task))
            wanted = self.agenda.wanted_usd(task, night.charter, night.logbook)
            # A job whose money is all spent may still have finished work to be checked.
            if not wanted or night.purse.hold(job.uid, wanted, others_running=bool(self.running)):
                night.purse.hold_what_fits(f"{job.uid}:judge", judge_usd(night.charter, task))
                job.copy = job.copy or str(
                    night.free_folder(job.repo, [s.folder for s in self.running.values()])
                )
                start.begin(night.logbook, job)
                self.board.begin(task)
                return Shift(night, task, job)
            if self.running:
                return None  # what they leave unspent may be enough
            self._skip(task, "budget", f"It is deferred: {night.purse.tightest()}.")
            self._strike(task, "was deferred")
        return None

    def _finish(self, shift: Shift) -> None:
        job = shift.job
        self.night.purse.release(job.uid)
        self.night.purse.release(f"{job.uid}:judge")
        if job.accepted:
            self.board.accept(shift.task)
            self.landed_in |= {job.repo} if job.landing else set()
            return
        self.unpaid += [(halt, job.detail) for reason, halt in HALTS.items() if reason == job.reason]
        if job.outcome == "skipped":
            start.skip(self.night.logbook, job, job.reason or "", job.detail)
        self._strike(shift.task, "failed" if job.outcome == "failed" else f"was {job.outcome}")

    def _leave_unpaid(self, task: Task, halt: Halt, why: str) -> None:
        self.unpaid.append((halt, why))
        self._skip(task, halt, why)

    def _strike(self, task: Task, fate: str) -> None:
        for waiting, needed in self.board.strike(task):
            self._skip(
                waiting, "needs", f"It needs {needed}, which {fate if needed == task.id else 'was skipped'}."
            )

    def _skip(self, task: Task, reason: str, detail: str) -> None:
        start.skip(self.night.logbook, start.blank(task, self.night.date), reason, detail)
        self.night.log(f"skipped ({reason}) {detail}", task.id)
