"""The machines that a night's jobs run on: this one, or the workers of a Dask scheduler.

The runner keeps the book, the logbook, the money and the branches. A worker only holds copies.
"""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from ops.job.active import Machine
from ops.spending.payer import Payer
from pm.job import Job
from pm.tasks import Task
from pm.workers import SYSTEM, NoWorker


class Machines(Protocol):
    def are_full(self, busy: Mapping[str, int]) -> bool:
        """`busy` counts the running jobs of each worker."""

    def choose(self, task: Task, job: Job | None, busy: Mapping[str, int]) -> Machine | None:
        """None: ask again later. Raises NoWorker. `job` is the work so far, if there is any."""


class ThisMachine:
    def are_full(self, busy: Mapping[str, int]) -> bool:
        return False  # `parallel` is its only limit

    def choose(self, task: Task, job: Job | None, busy: Mapping[str, int]) -> Machine:
        if task.repo and task.repo.system not in (None, SYSTEM):
            needs = f"{task.repo.name} needs {task.repo.system}, and this machine runs {SYSTEM}."
            raise NoWorker(f"{needs} Name a scheduler under `workers`, or take `system` out.")
        return Machine()


def wait_for_one(machines: Machines, task: Task, job: Job | None, stop: Callable[[], object]) -> Machine:
    """For when no job runs, so that only a worker that was just lost is worth a wait. Raises NoWorker."""
    while not (machine := machines.choose(task, job, {})):
        if stop():
            raise NoWorker("The night was stopped while it waited for a worker.")
        time.sleep(0.5)
    return machine


@contextlib.contextmanager
def machines_of(payer: Payer) -> Iterator[Machines]:
    """Raises NoWorker. With no `workers` dial, nothing more is imported."""
    if not payer.charter.workers:
        yield ThisMachine()
        return
    from ops.workers.fleet import Fleet

    with contextlib.closing(Fleet(payer)) as fleet:
        yield fleet
