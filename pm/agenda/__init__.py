"""What a night would run, and the reason for everything that it would not."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from graph import analysis
from pm import money
from pm.agenda.history import latest_jobs, standing
from pm.agenda.tasks import Task, problem_at, tasks_of
from pm.book.schema import Book, Charter, Lane, Problem
from pm.logbook import Logbook
from pm.logbook.records import Job
from pm.workspace import Workspace

Obstacle = Callable[[Task], tuple[str, str] | None]
"""What only git or an agent's CLI can tell: the reason, and its explanation, why a task cannot run."""


@dataclass(frozen=True)
class Skip:
    task: Task
    reason: str
    detail: str


@dataclass
class Agenda:
    tasks: list[Task] = field(default_factory=list)  # each after all that it waits for
    skipped: list[Skip] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    earlier: dict[str, Job] = field(default_factory=dict)  # the latest job of each open task

    def unfinished(self, task: Task) -> Job | None:
        """The interrupted job that `task` would go on with."""
        job = self.earlier.get(task.id)
        return (
            job
            if job and job.outcome == "interrupted" and not job.retry and job.repo == task.order.repo
            else None
        )

    def wanted_usd(self, task: Task, charter: Charter, logbook: Logbook) -> float:
        """Its unspent budget, clamped to the night's cap."""
        spent = money.spent_on(logbook, job.uid) if (job := self.unfinished(task)) else 0
        return max(0, min(task.budget(charter) - spent, charter.cost_cap_per_night_usd))


def draw_up(
    workspace: Workspace, book: Book, logbook: Logbook, date: str, lanes: Collection[Lane], obstacle: Obstacle
) -> Agenda:
    if book.unreadable:
        return Agenda(problems=list(book.problems))
    tasks, problems = tasks_of(workspace, book)
    whole_book = bool(book.orders) or (workspace.orders.exists() and not book.problems)
    agenda = Agenda(
        problems=[*book.problems, *problems], earlier=latest_jobs(logbook, tasks, whole_book=whole_book)
    )
    met, dropped = _settled(logbook, tasks, agenda.earlier)
    faults = _edge_faults(tasks, met | dropped)
    candidates = []
    for task in (task for task in tasks if task.state == "open"):
        if fault := faults.get(task.id):
            agenda.problems.append(problem_at(workspace, task.order.file, task.order.line, fault))
        why = (
            standing(task, agenda.earlier.get(task.id))
            or (("book", cause) if (cause := task.fault or fault) else None)
            or (None if task.order.lane in lanes else ("lane", f"It is for the {task.order.lane} lane."))
            or _allowed_nothing(task, book.charter)
            or obstacle(task)
        )
        if why:
            agenda.skipped.append(Skip(task, *why))
        else:
            candidates.append(task)
    started = {
        job.parent for job in logbook.select(Job, "date = ? AND outcome NOT IN ('skipped', 'queued')", date)
    }
    _choose(agenda, analysis.in_order(candidates), met, dropped, started, book.charter.night_orders_per_night)
    _gate_last_items(agenda, [task for task in tasks if task.state == "open" and task.id not in met])
    agenda.problems = list(dict.fromkeys(agenda.problems))
    return agenda


def _settled(logbook: Logbook, tasks: list[Task], earlier: dict[str, Job]) -> tuple[set[str], set[str]]:
    """The keys that are done, and those that are dropped. An order may have left the book since it ran."""
    named = {key for task in tasks if task.state == "open" for key in analysis.prerequisites(task)}
    gone = {
        key: job
        for key in named - {task.id for task in tasks}
        if (job := logbook.newest(Job, "key = ? AND outcome IN ('done', 'unchecked')", key))
    }
    accepted = {key: job for key, job in (gone | earlier).items() if job.accepted and not job.retry}
    dropped = {key for key, job in accepted.items() if job.landing == "dropped"}
    return (
        {task.id for task in tasks if task.state == "done"} | accepted.keys() - dropped,
        {task.id for task in tasks if task.state == "dropped"} | dropped,
    )


def _edge_faults(tasks: list[Task], settled: set[str]) -> dict[str, str]:
    known = {task.id for task in tasks} | settled
    faults = {}
    for task in tasks:
        for key in set(analysis.prerequisites(task)) - known:
            nearest = "".join(
                f" Did you mean {match}?" for match in get_close_matches(key, known - {task.id}, 1)
            )
            faults[task.id] = f"{task.order.key} waits for {key}, which is not in the book.{nearest}"
    waiting = [task for task in tasks if task.state == "open" and task.id not in settled]
    while cycles := analysis.cycles([task for task in waiting if task.id not in faults]):
        for cycle in cycles:
            faults |= dict.fromkeys(
                cycle, f"{' → '.join([*cycle, cycle[0]])} wait for each other. Remove an edge."
            )
    return faults


def _allowed_nothing(task: Task, charter: Charter) -> tuple[str, str] | None:
    limits = {
        "budget": task.budget(charter),
        "attempts": task.attempts(charter),
        "parallel": charter.parallel,
    }
    return next(
        (("zero", f"Its `{name}` is 0, which allows nothing.") for name, n in limits.items() if not n), None
    )


def _choose(
    agenda: Agenda, candidates: list[Task], met: set[str], dropped: set[str], started: set[str], slots: int
) -> None:
    coming = set(met)
    for task in candidates:
        awaited = [*task.needs, *(key for key in task.requires_terminal if key not in dropped)]
        if missing := next((key for key in awaited if key not in coming), None):
            fate = "was dropped" if missing in dropped else "is not done and will not run"
            agenda.skipped.append(Skip(task, "needs", f"It needs {missing}, which {fate}."))
        elif task.order.key not in started and len(started) >= slots:
            detail = f"It is deferred: `night_orders_per_night` is {slots}."
            agenda.skipped.append(Skip(task, "slots", detail))
        else:
            started.add(task.order.key)
            coming.add(task.id)
            agenda.tasks.append(task)


def _gate_last_items(agenda: Agenda, unfinished: list[Task]) -> None:
    """Where an order's check gates its plan, one item goes after all the others, to see their work."""
    last = {task.order.key: index for index, task in enumerate(agenda.tasks) if task.plan_check}
    for order, index in last.items():
        task = agenda.tasks[index]
        others = tuple(other.id for other in unfinished if other.order.key == order and other.id != task.id)
        agenda.tasks[index] = replace(
            task, after=tuple(dict.fromkeys(task.after + others)), last_after=others
        )
