"""Which task goes next while a night runs. Pure: it is told what began and how it ended."""

from collections.abc import Container, Sequence

from graph import analysis
from pm.job import Check
from pm.tasks import Task


class Board:
    def __init__(self, tasks: Sequence[Task]) -> None:
        path = analysis.remaining_path(tasks)
        # The planner's ranks, orders before loops, then the longest remaining path, then the agenda's order.
        by_urgency = sorted(tasks, key=lambda t: (t.rank, t.kind == "loop", -path[t.id]))
        self._waiting = {task.id: task for task in by_urgency}
        self._running: dict[str, Task] = {}
        self._accepted: set[str] = set()

    def most_urgent(self, but: Container[str] = ()) -> Task | None:
        """The first task whose prerequisites have ended and whose mutexes are free."""
        unended = self._waiting.keys() | self._running.keys()
        held = {name.casefold() for task in self._running.values() for name in task.order.mutex}
        orders_wait = bool(self._running) and any(not task.rank for task in self._waiting.values())
        for task in self._waiting.values():
            if task.id in but or (task.on_what_is_left and orders_wait):
                continue
            free = held.isdisjoint(name.casefold() for name in task.order.mutex)
            if free and unended.isdisjoint(analysis.prerequisites(task)):
                return task
        return None

    def checks_for(self, task: Task) -> tuple[Check, ...]:
        """Its own and the repository's, and its order's too if it is the plan's last item."""
        gate = task.plan_check
        is_last = task.last_after is not None and self._accepted.issuperset(task.last_after)
        if gate and task.revises and task.is_met:
            is_last = any(map(gate.same_as, task.revises.checks))
        if not gate or not is_last:
            return task.checks
        return (*(check for check in task.checks if not check.same_as(gate)), gate)

    def begin(self, task: Task) -> None:
        self._running[task.id] = self._waiting.pop(task.id)

    def put_back(self, task: Task) -> None:
        """It has begun, so it goes first."""
        self._waiting = {task.id: self._running.pop(task.id), **self._waiting}

    def accept(self, task: Task) -> None:
        del self._running[task.id]
        self._accepted.add(task.id)

    def give_up(self, task: Task) -> list[tuple[Task, str]]:
        """Take off a task that was not accepted, and all that needs it, each with the key that it needs."""
        self._running.pop(task.id, None)
        self._waiting.pop(task.id, None)
        removed: list[tuple[Task, str]]
        removed, lost = [], [] if task.is_met else [task.id]
        for key in lost:
            for other in list(self._waiting.values()):
                if key in (*other.needs, *other.requires_terminal):
                    removed.append((self._waiting.pop(other.id), key))
                    lost.append(other.id)
        return removed
