"""Nights on a fake clock: the real agenda, logbook and aftermath, with each job's ending scripted."""

from datetime import date as Date
from datetime import timedelta

import yaml

from ops.recovery.current import Current
from ops.rehearsal.model import closing
from pm import money, search
from pm.aftermath import Aftermath
from pm.agenda import draw_up, start
from pm.agenda.board import Board
from pm.book.reader import read_book
from pm.decisions.page import read_page
from pm.job import Attempt, Reason
from pm.logbook import Logbook
from pm.records import Charge
from pm.workspace import Workspace

FIRST = Date(2027, 3, 1)  # a Monday


def loop(key, title=None, **fields):
    """A loop's markdown."""
    usual = {"status": "active", "goal": f"Improve {key}.", "cadence": "nightly", "review_by": "2040-01-01"}
    lines = [f"- {name}: {value}" for name, value in (usual | fields).items() if value is not None]
    return "\n".join([f"## {key} — {title or f'The loop {key}'}", *lines, "", ""])


def ending(outcome="done", usd=1.0, says="", reason=None, **report):
    return {"outcome": outcome, "usd": usd, "message": f"{closing(**report)}\n{says}", "reason": reason}


class Calendar:
    def __init__(self, root, *loops, **dials):
        self.workspace = Workspace(root)
        (root / "pm").mkdir(parents=True, exist_ok=True)
        self.charter(**dials)
        self.loops(*loops)
        self.logbook = Logbook(self.workspace)
        self.day = 0
        self.remarks = []

    @property
    def date(self):
        return (FIRST + timedelta(days=self.day)).isoformat()

    def charter(self, **dials):
        roomy = {"cost_cap_rolling_7day_usd": 500, "monthly_cost_cap_usd": 2000, "wip_limit": 9}
        self.workspace.charter.write_text(f"---\n{yaml.safe_dump(roomy | dials)}---\n")

    def loops(self, *loops):
        self.workspace.loops.write_text("".join(loops))

    def orders(self, *orders):
        self.workspace.orders.write_text("## Tonight\n\n" + "".join(orders))

    def agenda(self):
        current = Current(self.workspace, self.logbook)
        return draw_up(self.workspace, current.book, self.logbook, current.listed, self.date, ["night"])

    def due(self):
        return [task.id for task in self.agenda().tasks]

    def reasons(self):
        return {skip.task.id: skip.reason for skip in self.agenda().skipped}

    def decisions(self):
        return read_page(self.workspace).decisions

    def work(self, script=lambda key: ending()):
        """The work stage. Returns the jobs by key."""
        Current(self.workspace, self.logbook).reconcile()
        agenda, charter, jobs = self.agenda(), read_book(self.workspace).charter, {}
        board = Board(agenda.tasks)
        while task := board.most_urgent():
            board.begin(task)
            board.accept(task)
            room = money.tightest(self.logbook, charter, self.date).room_usd
            if not money.grant(agenda.wanted_usd(task, charter, self.logbook), room, others_running=False):
                continue
            end, job = script(task.id), start.as_begun(agenda, task, self.date, ())
            job.outcome, job.reason = end["outcome"], end["reason"] and Reason(end["reason"])
            job.landing = "merged" if job.accepted and task.order.changes != "none" else None
            job.attempts = [Attempt(records="", agent="claude", account="", model="", message=end["message"])]
            start.begin(self.logbook, job, {})
            if job.outcome == "skipped":
                start.skip(self.logbook, job, job.reason, "")
            charge = Charge(date=self.date, at="", kind="attempt", key=job.key, job=job.uid, reserved_usd=0)
            charge.cost_usd = end["usd"]
            self.logbook.save(charge)
            jobs[job.key] = job
        return jobs

    def score(self):
        aftermath = Aftermath(self.workspace, read_book(self.workspace), self.logbook, self.date)
        for _, step in aftermath.steps():
            step()
        search.refresh(self.workspace, self.logbook)
        self.remarks += aftermath.remarks

    def night(self, script=lambda key: ending()):
        jobs = self.work(script)
        self.score()
        self.day += 1
        return jobs
