"""Which of the runnable tasks get a night's slots and money."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from graph import analysis
from pm import money
from pm.decisions.asked import Answers
from pm.job import Reason
from pm.logbook import Logbook
from pm.loops.due import Standing
from pm.loops.requests import period
from pm.planner.rules import Candidate, Pick
from pm.tasks import Skip, Task

_LAST_JOBS = 5


@dataclass(frozen=True)
class Room:
    """What a night has left, and what is settled before it starts."""

    met: set[str]
    dropped: dict[str, str]  # with what became of each: dropped, undone or lost
    started: set[str]  # the orders and loops that have had a slot on this date
    slots: int

    def fill(self, tasks: list[Task], picks: Iterable[Pick] = ()) -> tuple[list[Task], list[Skip]]:
        """First come, first served, but for what the planner has scored 0."""
        zeros = {pick.id: pick.why for pick in picks if not pick.score}
        coming, started, taken, skipped = set(self.met), set(self.started), [], []
        for task in analysis.in_order(tasks):
            awaited = [*task.needs, *(key for key in task.requires_terminal if key not in self.dropped)]
            if missing := next((key for key in awaited if key not in coming), None):
                gone = self.dropped.get(missing)
                fate = f"was {gone}" if gone else "is not done and will not run"
                skipped.append(Skip(task, Reason.NEEDS, f"It needs {missing}, which {fate}."))
            elif task.order.key not in started and len(started) >= self.slots:
                deferred = f"It is deferred: `night_orders_per_night` is {self.slots}."
                skipped.append(Skip(task, Reason.SLOTS, deferred))
            elif task.id in zeros:
                skipped.append(Skip(task, Reason.PLANNER, f"The planner passed it over. {zeros[task.id]}"))
            else:
                started.add(task.order.key)
                coming.add(task.id)
                taken.append(task)
        return taken, skipped


def candidates_among(
    tasks: list[Task],
    logbook: Logbook,
    standings: Mapping[str, Standing],
    answers: Answers,
    wanted: Mapping[str, float],
) -> list[Candidate]:
    """The tasks that the planner ranks: not the person's own orders, nor what those wait for."""
    above: dict[str, set[str]] = {}  # all that each task waits for tonight
    for task in analysis.in_order(tasks):
        direct = [key for key in analysis.prerequisites(task) if key in above]
        above[task.id] = set(direct).union(*(above[key] for key in direct))
    asked_for = (task for task in tasks if task.kind == "order" or task.revises)
    own = {key for task in asked_for for key in (task.id, *above[task.id])}
    unblocks = Counter(key for keys in above.values() for key in keys)
    plans = {key: track_record(logbook, key) for key in {t.order.key for t in tasks if t.kind == "item"}}

    def candidate(task: Task) -> Candidate:
        awaited = next(filter(None, map(answers.awaited_by, (task.id, *task.needs))), None)
        plain = Candidate(
            id=task.id,
            title=task.title,
            repo=task.order.repo,
            is_loop=task.kind == "loop",
            budget_usd=wanted[task.id],
            unblocks=unblocks[task.id],
            waits_for=len(above[task.id]),
            decision=awaited.id if awaited else "",
        )
        if not (standing := standings.get(task.id)):
            return replace(plain, costs_usd=plans[task.order.key][0], progress=plans[task.order.key][1])
        return replace(
            plain,
            costs_usd=standing.state.costs_usd,
            progress=[each.progress for each in standing.state.recent],
            overdue=task.overdue,
            period=period(standing.loop.cadence),
        )

    return [candidate(task) for task in tasks if task.id not in own]


def track_record(logbook: Logbook, plan: str) -> tuple[list[float], list[bool]]:
    """What the last items of a plan cost, and whether they were accepted."""
    jobs = logbook.ended_items(plan)[-_LAST_JOBS:]
    return [money.spent_on(logbook, job.uid) for job in jobs], [job.accepted for job in jobs]


def by_rank(tasks: Iterable[Task], picks: list[Pick], unfinished: set[str]) -> list[Task]:
    """The person's own orders, then work that was interrupted, then the rest as ranked."""
    rank = {pick.id: 1 if pick.id in unfinished else place for place, pick in enumerate(picks, 2)}
    return sorted((replace(task, rank=rank.get(task.id, 0)) for task in tasks), key=lambda task: task.rank)


def short_ones_last(
    tasks: list[Task], picks: list[Pick], wanted: Mapping[str, float], room_usd: float
) -> list[Task]:
    """What the money is not expected to reach goes last. Work often costs less, so it still gets its try."""
    by_id, reached, short = {pick.id: pick for pick in picks}, [], []
    for task in analysis.in_order(tasks):
        pick, usd = by_id.get(task.id), wanted[task.id]
        if pick and pick.score and usd and not money.grant(usd, room_usd, others_running=False):
            pick.why += " The money may not reach for it, so it goes last, on what is really left."
            short.append(replace(task, rank=task.rank + len(picks) + 1, on_what_is_left=True))
        else:
            room_usd -= usd if not pick else pick.expected_usd if pick.score else 0
            reached.append(task)
    return reached + short
