"""Nights played forward on a preview of the logbook, by the code that decides real ones.

Every job is taken to be accepted and merged, and to cost what the planner expects. Nothing is run or written.
"""

from dataclasses import dataclass

from ops.recovery.current import Current
from pm import clock, money
from pm.agenda import Agenda, draw_up, start
from pm.agenda.board import Board
from pm.agenda.choice import track_record
from pm.book.schema import Charter
from pm.logbook import Logbook
from pm.loops.state import caught_up, store, stored_state
from pm.planner.rules import expected_usd
from pm.records import Charge
from pm.tasks import Task


@dataclass(frozen=True)
class Played:
    id: str
    title: str
    cost_usd: float


@dataclass(frozen=True)
class SimulatedNight:
    date: str
    jobs: list[Played]
    skipped: list[dict[str, str]]
    cost_usd: float


def simulate(current: Current, first: str, nights: int) -> list[SimulatedNight]:
    assert current.logbook.is_preview
    return [_night(current, clock.days_after(first, number)) for number in range(nights)]


def _night(current: Current, date: str) -> SimulatedNight:
    workspace, book, logbook = current.workspace, current.book, current.logbook
    agenda = draw_up(workspace, book, logbook, current.listed, date, ("night", "day"))
    board, played = Board(agenda.tasks), []
    skipped = [{"id": skip.task.id, "reason": skip.reason} for skip in agenda.skipped]
    while task := board.most_urgent():
        if (cost := _play(agenda, task, book.charter, logbook, date)) is None:
            skipped.append({"id": task.id, "reason": "budget"})
            skipped += [{"id": other.id, "reason": "needs"} for other, _ in board.give_up(task)]
            continue
        board.begin(task)
        board.accept(task)
        played.append(Played(task.id, task.title, cost))
        if task.loop:
            store(
                logbook, task.id, caught_up(logbook, task.loop, stored_state(workspace, logbook, task.id))[0]
            )
    return SimulatedNight(date, played, skipped, round(sum(job.cost_usd for job in played), 4))


def _play(agenda: Agenda, task: Task, charter: Charter, logbook: Logbook, date: str) -> float | None:
    """What the job cost; None if the caps would defer it."""
    wanted, room = agenda.wanted_usd(task, charter, logbook), money.tightest(logbook, charter, date).room_usd
    if (budget := money.grant(wanted, room, others_running=False) if wanted else 0) is None:
        return None
    costs = agenda.loops[task.id].state.costs_usd if task.loop else track_record(logbook, task.order.key)[0]
    job, cost = start.as_begun(agenda, task, date, ()), expected_usd(costs, budget)
    job.accept()
    job.merge("", "")
    start.begin(logbook, job, agenda.earlier)
    logbook.save(
        Charge(
            date=date, at=date, kind="attempt", key=job.key, job=job.uid, reserved_usd=budget, cost_usd=cost
        )
    )
    return cost
