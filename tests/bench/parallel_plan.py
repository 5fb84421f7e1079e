"""A 24-item plan at `parallel: 4`, against its policy played on the agents' times with no overhead."""

import contextlib
import heapq
import random

from ops.forecast.tonight import Tonight
from pm import clock
from pm.agenda.board import Board
from pm.job import Job
from pm.workspace import Workspace
from tests.bench.measure import Figure, seconds
from tests.bench.scene import scene
from tests.world import order

ITEMS, PARALLEL = 24, 4


def simulated(tasks, took):
    board, running, now = Board(tasks), [], 0.0
    while True:
        while len(running) < PARALLEL and (task := board.most_urgent()):
            board.begin(task)
            heapq.heappush(running, (now + took[task.id], task.id, task))
        if not running:
            return now
        now, _, task = heapq.heappop(running)
        board.accept(task)


def worked(scratch, machines=lambda world: contextlib.nullcontext()):
    """The night's seconds, and the simulation's."""
    chance = random.Random(24)
    delays = {f"P-1.{number}": chance.randint(10, 30) for number in range(1, ITEMS + 1)}
    plan = ""
    for number in range(1, ITEMS + 1):
        needs = chance.sample(range(1, number), chance.randint(1, 2)) if number > PARALLEL else []
        edges = f"(needs: {', '.join(map(str, needs))}) " if needs else ""
        plan += f"- [ ] {number} {edges}Item (est: {delays[f'P-1.{number}']}m)\n"
    with scene(scratch, delays) as world, machines(world):
        (world.home / "PLAN.md").write_text(plan)
        world.charter(parallel=PARALLEL)
        world.orders(order("P-1", plan="PLAN.md"))
        tasks = Tonight(Workspace(world.home), clock.now()).agenda.tasks
        measured = seconds(world.run)
        took = {job.key: job.agent_seconds for job in world.logbook.select(Job, "outcome = 'done'")}
    assert len(took) == ITEMS
    return measured, simulated(tasks, took)


def figures(scratch):
    return [Figure("a 24-item plan, to a simulation with no overhead", *worked(scratch), limit=1.15)]
