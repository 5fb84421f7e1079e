"""The runner's own processor time for each job, in a night of 200 jobs against one of 20."""

import contextlib
import threading

import psutil

from tests.bench.measure import Figure
from tests.bench.scene import scene
from tests.world import order


def runners_time(world, count):
    """For each job. Counts `night run` and its stages, and none of the programs that they start."""
    world.orders(*(order(f"N-{number}") for number in range(count)))
    run, used = world.start("run"), {}
    finished = threading.Thread(target=run.communicate)
    finished.start()
    while finished.is_alive():
        with contextlib.suppress(psutil.Error):
            for each in (run, *(stage for script in run.children() for stage in script.children())):
                used[each.pid] = sum(each.cpu_times()[:2])
        finished.join(0.1)
    assert run.returncode == 0 and len(world.landed()) == count, world.night("status").stdout
    return sum(used.values()) / count


def per_job(folder, count):
    with scene(folder) as world:
        world.charter(parallel=8)
        return runners_time(world, count)


def figures(scratch):
    large, small = per_job(scratch / "large", 200), per_job(scratch / "small", 20)
    return [Figure("runner time for each of 200 jobs, to each of 20", large, small, limit=1, unit="CPU s")]
