"""The 24-item plan on four workers; and the runner's time for each job on 50 slots, 1,000 against 100."""

import contextlib

from tests.bench import many_jobs, parallel_plan
from tests.bench.measure import Figure
from tests.bench.scene import scene
from tests.workers import Cluster


@contextlib.contextmanager
def joined(world, count, slots):
    with contextlib.closing(
        Cluster(world, world.home.with_name("machines"), parallel=count * slots)
    ) as cluster:
        cluster.join(*(f"w{number}" for number in range(count)), slots=slots)
        yield


def per_job(folder, count):
    """The workers are forks with the in-process agent. The runner is a program like any night's."""
    with scene(folder) as world:
        world.charter(night_orders_per_night=count, max_unmerged_jobs=count, app={"check": ""})
        world.forked = True
        with joined(world, 5, 10):
            world.forked = False
            return many_jobs.runners_time(world, count)


def figures(scratch):
    plan = parallel_plan.worked(scratch / "plan", lambda world: joined(world, 4, 1))
    small, large = per_job(scratch / "small", 100), per_job(scratch / "large", 1000)
    return [
        Figure("a 24-item plan on four workers, to a simulation with no overhead", *plan, limit=1.2),
        Figure("runner time for each of 1,000 jobs on 50 slots, to each of 100", large, small, 1, "CPU s"),
    ]
