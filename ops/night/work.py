"""The work stage: jobs along their graph, several at once, with no barrier between waves."""

import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from ops.job.active import ActiveJob, Machine, Shared, free_folder
from ops.job.life import work_job
from ops.night.context import Night
from ops.night.final_check import check_final_tips
from ops.spending import assigning
from ops.spending.purse import judge_usd
from ops.watch import watch_job
from ops.workers import Machines, machines_of
from pm.agenda import start
from pm.agenda.board import Board
from pm.blockers import gravest
from pm.errors import NightError
from pm.job import Job, Reason
from pm.quota.holds import HALTS
from pm.records import Halt
from pm.tasks import Task
from pm.workers import MOST_LOSSES, NoWorker

_LOOK_SECONDS = 0.5


def work(night: Night) -> None:
    night.require_go()
    with machines_of(night.payer) as machines:
        jobs = _Dispatcher(night, machines)
        jobs.run()
        if any(task.revises for task in jobs.agenda.tasks):
            night.branches.reconcile()  # later jobs have been replayed
        if not night.reason_to_stop():
            landed = {repo: task for repo, task in jobs.landed_in.items() if repo not in jobs.broken}
            check_final_tips(night, landed, machines)
    # Only now, so that one account's or repository's trouble has stopped no other job.
    if causes := [cause for cause in jobs.halts if cause[0] != "skipped-quota" or not night.reason_to_stop()]:
        night.halt(*gravest(causes))
    night.require_go()


class _Dispatcher:
    def __init__(self, night: Night, machines: Machines) -> None:
        self.night = night
        self.machines = machines
        self.purse = night.payer.purse
        self.agenda = night.agenda()
        self.board = Board(self.agenda.tasks)
        self.shared = Shared()
        self.running: dict[Future[None], ActiveJob] = {}
        self.landed_in: dict[str, Task] = {}  # the last to land in each repository
        self.without_a_slot: set[str] = set()
        self.losses: Counter[str] = Counter()  # of each task's worker
        self.broken: dict[str, str] = {}  # the repositories that get no more jobs in this run, and why
        self.halts: list[tuple[Halt, str]] = []

    def run(self) -> None:
        night = self.night
        for name in {task.order.repo for task in self.agenda.tasks}:
            try:
                if not (record := night.branches(name).record) or record.date != night.date:
                    night.branches.open(name, night.date)  # the snapshot did not: its order may be newer
            except NightError as error:
                self._set_aside(name, f"The night branch of {name} could not be opened: {error}")
        for skip in self.agenda.skipped:
            if skip.reason == Reason.SKIPPED_QUOTA:
                self.halts.append(("skipped-quota", skip.detail))
                self._skip(skip.task, skip.reason, skip.detail)
        with ThreadPoolExecutor(max(1, night.charter.parallel)) as pool:
            while True:
                while active := self._next():
                    self.running[pool.submit(watch_job if active.task.watches else work_job, active)] = active
                if not self.running:
                    if not self.without_a_slot:
                        return
                    time.sleep(_LOOK_SECONDS)
                patience = _LOOK_SECONDS if night.charter.workers else None  # one may join at any time
                for future in wait(self.running, patience, FIRST_COMPLETED).done:
                    self._finish(self.running.pop(future))
                    future.result()

    def _next(self) -> ActiveJob | None:
        """Begin the most urgent job that may start now."""
        night, busy = self.night, Counter(active.job.worker for active in self.running.values())
        self.without_a_slot.clear()
        if night.run.halt or night.reason_to_stop() or len(self.running) >= night.charter.parallel:
            return None
        if self.machines.are_full(busy):
            return None
        while task := self.board.most_urgent(but=self.without_a_slot):
            if why := self.broken.get(task.order.repo):
                self._defer(task, Reason.FAILED, why)
                continue
            unfinished = self.agenda.unfinished(task)
            if none := assigning.no_account(night.payer.roster(), task, unfinished):
                self.halts.append((HALTS[none.reason], str(none)))
                self._defer(task, Reason(HALTS[none.reason]), str(none))
                continue
            try:
                machine = Machine() if task.watches else self.machines.choose(task, unfinished, busy)
            except NoWorker as nobody:
                self.halts.append(("no-workers", str(nobody)))
                self._defer(task, Reason.NO_WORKERS, str(nobody))
                continue
            if not machine:
                self.without_a_slot.add(task.id)
                continue
            job = start.as_begun(self.agenda, task, night.date, self.board.checks_for(task))
            wanted = self.agenda.wanted_usd(task, night.charter, night.logbook)
            # A job whose money is all spent may still have finished work to be checked.
            if not wanted or self.purse.hold(job.uid, wanted, others_running=bool(self.running)):
                return self._begin(task, job, machine)
            if self.running:
                return None  # what they leave unspent may be enough
            self._defer(task, Reason.BUDGET, f"It is deferred: {self.purse.tightest()}.")
        return None

    def _begin(self, task: Task, job: Job, machine: Machine) -> ActiveJob:
        night, has_moved = self.night, job.worker != machine.name
        self.purse.hold_what_fits(f"{job.uid}:judge", judge_usd(night.charter, task))
        if has_moved or not job.copy:
            job.moves += bool(job.copy)
            busy = [active.folder for active in self.running.values() if active.job.worker == machine.name]
            job.worker, job.copy = machine.name, str(free_folder(night.payer, job.repo, machine.name, busy))
        start.begin(night.logbook, job, self.agenda.earlier)
        self.board.begin(task)
        if machine.name:
            night.log(f"it runs on {machine.name}", job.key)
        return ActiveJob(night.payer, night.branches, task, job, machine, self.shared)

    def _finish(self, active: ActiveJob) -> None:
        job = active.job
        self.purse.release(job.uid)
        self.purse.release(f"{job.uid}:judge")
        if job.accepted:
            self.board.accept(active.task)
            self.landed_in |= {job.repo: active.task} if job.landing else {}
            return
        if job.reason == Reason.WORKER_LOST and self.losses[job.key] < MOST_LOSSES:
            self.losses[job.key] += 1
            job.remark(f"It was cut off on {job.worker}, and went on.")
            self.agenda.goes_on_with(active.task, job)
            self.board.put_back(active.task)
            return
        self.halts += [(halt, job.detail) for reason, halt in HALTS.items() if reason == job.reason]
        # One that always breaks off must not stop every night.
        if job.reason == Reason.ERROR and not job.stuck:
            self._set_aside(job.repo, f"{job.key} could not go on: {job.detail}")
        if job.outcome == "skipped" and job.reason:
            start.skip(self.night.logbook, job, job.reason, job.detail)
        self._give_up(active.task, "failed" if job.outcome == "failed" else f"was {job.outcome}")

    def _set_aside(self, repo: str, why: str) -> None:
        self.broken[repo] = why
        self.halts.append(("failed", why))

    def _defer(self, task: Task, reason: Reason, detail: str) -> None:
        self._skip(task, reason, detail)
        self._give_up(task, "was deferred")

    def _give_up(self, task: Task, fate: str) -> None:
        for waiting, needed in self.board.give_up(task):
            its_fate = fate if needed == task.id else "was skipped"
            self._skip(waiting, Reason.NEEDS, f"It needs {needed}, which {its_fate}.")

    def _skip(self, task: Task, reason: Reason, detail: str) -> None:
        start.skip(self.night.logbook, start.blank(task, self.night.date), reason, detail)
        self.night.log(f"skipped ({reason}) {detail}", task.id)
