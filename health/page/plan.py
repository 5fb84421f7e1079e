"""The book's graph laid out for SVG: a column for each wave, and the critical path."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from graph import analysis
from health.desk.facts import Facts
from pm.job import OFF_THE_BRANCH, Job
from pm.tasks import Task
from pm.text import one_line

_WIDTH, _HEIGHT, _GAP_X, _GAP_Y, _MARGIN = 180, 68, 44, 18, 3
_MOST_NODES = 60
_LETTERS = 24  # on one line of a box


@dataclass(frozen=True)
class TaskBox:
    task: Task
    state: str
    x: int
    y: int
    critical: bool

    @property
    def lines(self) -> list[str]:
        return textwrap.wrap(one_line(self.task.title), _LETTERS, max_lines=2, placeholder="…")


@dataclass(frozen=True)
class Graph:
    boxes: list[TaskBox]
    arrows: list[tuple[str, bool]]  # an SVG path, and whether it is on the critical path
    critical_path: list[str]
    finished: bool  # nothing is left, so the path is the chain that took longest
    left_out: int
    width: int
    height: int
    box: tuple[int, int] = (_WIDTH, _HEIGHT)


def graph(facts: Facts) -> Graph | None:
    """None where nothing waits for anything, or where a cycle makes it no graph to draw."""
    jobs = {case.job.key: case.job for case in reversed(facts.cases)}
    states = {
        task.id: _state(task, jobs.get(task.id), facts.waits.latest.get(task.id)) for task in facts.tasks
    }
    current = [task for task in facts.tasks if task.state == "open" or task.kind == "item" or task.id in jobs]
    awaited = {key for task in current for key in analysis.prerequisites(task)}
    ids = {task.id for task in current}
    tasks = [task for task in current if task.id in awaited or ids.intersection(analysis.prerequisites(task))]
    if not tasks or analysis.cycles(tasks):
        return None
    left = [replace(t, state="done") if states[t.id] in ("done", "unchecked") else t for t in tasks]
    remaining = analysis.critical_path(left)
    path = remaining or analysis.critical_path([_as_it_ran(task, jobs.get(task.id)) for task in tasks])
    # What matters most stays when there is no room for all: the path, tonight's jobs, then what is open.
    ranked = sorted(
        analysis.in_order(tasks), key=lambda t: (t.id not in jobs, t.id not in path, t.state != "open")
    )
    kept = {task.id for task in ranked[:_MOST_NODES]}
    drawn = {task.id: replace(task, state="open") for task in tasks if task.id in kept}
    boxes = _boxes(drawn, states, path)
    return Graph(
        boxes=list(boxes.values()),
        arrows=_arrows(boxes, path),
        critical_path=path,
        finished=not remaining,
        left_out=len(tasks) - len(drawn),
        width=max(box.x for box in boxes.values()) + _WIDTH + _MARGIN,
        height=max(box.y for box in boxes.values()) + _HEIGHT + _GAP_Y,
    )


def _state(task: Task, job: Job | None, latest: Job | None) -> str:
    if task.state != "open":
        return task.state
    if job:
        return "dropped" if job.landing in OFF_THE_BRANCH else job.outcome
    return "done" if latest and latest.accepted and latest.landing not in OFF_THE_BRANCH else "open"


def _as_it_ran(task: Task, job: Job | None) -> Task:
    return replace(task, state="open", estimate_minutes=job.agent_seconds / 60 if job else 0)


def _boxes(tasks: dict[str, Task], states: dict[str, str], path: list[str]) -> dict[str, TaskBox]:
    boxes: dict[str, TaskBox] = {}

    def level(key: str) -> int:
        """Near what it waits for, so that few arrows cross."""
        return min((boxes[k].y for k in analysis.prerequisites(tasks[key]) if k in boxes), default=0)

    for column, wave in enumerate(analysis.waves(list(tasks.values()))):
        x, y = _MARGIN + column * (_WIDTH + _GAP_X), _MARGIN
        for key in sorted(wave, key=lambda key: (level(key), key not in path)):
            y = max(y, level(key))
            boxes[key] = TaskBox(tasks[key], states[key], x, y, key in path)
            y += _HEIGHT + _GAP_Y
    return boxes


def _arrows(boxes: dict[str, TaskBox], path: list[str]) -> list[tuple[str, bool]]:
    """Without those that a chain of others implies. `boxes` are in the order of their waves."""
    behind: dict[str, set[str]] = {}
    edges, critical = [], set(pairwise(path))
    for key, box in boxes.items():
        awaited = [each for each in dict.fromkeys(analysis.prerequisites(box.task)) if each in behind]
        implied = {further for each in awaited for further in behind[each]}
        behind[key] = implied.union(awaited)
        edges += [(each, key) for each in awaited if each not in implied]
    arrows = [(_route(boxes[a], boxes[b], boxes.values()), (a, b) in critical) for a, b in edges]
    return sorted(arrows, key=lambda arrow: arrow[1])  # the critical ones on top


def _route(source: TaskBox, target: TaskBox, boxes: Iterable[TaskBox]) -> str:
    """An arrow with a box in its way keeps to the gutter between two rows."""
    x, y, end_x, end_y = source.x + _WIDTH, source.y + _HEIGHT // 2, target.x, target.y + _HEIGHT // 2
    bend, route = _GAP_X // 2, f"M{x} {y}"
    if any(box.y == source.y and source.x < box.x < target.x for box in boxes):
        gutter = source.y + _HEIGHT + _GAP_Y // 2
        route += f"C{x + bend} {y} {x + bend} {gutter} {x + _GAP_X} {gutter}H{end_x - _GAP_X}"
        y = gutter
    else:
        route += f"H{end_x - _GAP_X}"
    return f"{route}C{end_x - bend} {y} {end_x - bend - 6} {end_y} {end_x - 6} {end_y}m-4 -4l5 4l-5 4"
