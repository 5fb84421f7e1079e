"""Six jobs that add no test, on a real repository: the night's time, and its peak use of the disk.

The repository is this one, unless `NIGHT_BENCH_REPO`, `NIGHT_BENCH_SETUP` and `NIGHT_BENCH_CHECK` give
another. Its setup uses the network. `TMPDIR` chooses the disk, and nothing else should be writing to it.
"""

import os
import shutil
import subprocess
import threading
from functools import partial
from pathlib import Path

from ops.sandbox import variables
from tests.bench.measure import Figure, seconds
from tests.bench.scene import scene
from tests.world import git, order

REPO = os.environ.get("NIGHT_BENCH_REPO", Path(__file__).parents[2])
SETUP = os.environ.get(
    "NIGHT_BENCH_SETUP", "uv venv -q && uv pip install -q -c .constraints.txt -e '.[test]'"
)
CHECK = os.environ.get("NIGHT_BENCH_CHECK", ".venv/bin/pytest -q -m 'not slow' tests/graph tests/fence")
KEYS = [f"N-{number}" for number in range(1, 7)]


def used(folder):
    """By the disk's own count, since `du` cannot see what two files share."""
    os.sync()
    return shutil.disk_usage(folder).used


def peak_while(action, folder):
    before, samples, done = used(folder), [], threading.Event()

    def sample():
        while not done.wait(0.1):
            samples.append(shutil.disk_usage(folder).used)

    threading.Thread(target=sample, daemon=True).start()
    action()
    done.set()
    return max(samples) - before


def by_hand(folder, registries):
    """The seconds of one setup and of seven runs of the suite, and the checkout's bytes with its cache."""
    with scene(folder):
        before = used(folder)
        git(folder, "clone", "-q", "--no-local", REPO, "checkout")
        (folder / "temp").mkdir()
        env = registries | os.environ | variables.of_the_job(folder / "cache", folder / "temp")
        env["PATH"] = f"{folder}/checkout/.venv/bin:{env['PATH']}"  # as in a job
        shell = partial(subprocess.run, shell=True, capture_output=True, cwd=folder / "checkout", env=env)
        setup = seconds(partial(shell, SETUP, check=True))
        suites = sum(seconds(partial(shell, CHECK)) for _ in range(7))  # some tests may be red already
        return setup, suites, used(folder) - before


def night(folder, registries, parallel):
    """Its seconds, and its peak in bytes."""
    with scene(folder) as world:
        world.repo = folder / "code/real"
        git(folder, "clone", "-q", "--no-local", REPO, world.repo)
        world.git("checkout", "-qB", "main")
        world.env |= {name: value for name, value in registries.items() if name not in os.environ}
        world.charter(parallel=parallel, app={"path": str(world.repo), "setup": SETUP, "check": CHECK})
        world.orders(*map(order, KEYS))
        times = []
        peak = peak_while(lambda: times.append(seconds(world.start("run").communicate)), folder)
        assert sorted(world.landed()) == KEYS, world.read("REPORT.md")
    shutil.rmtree(folder)
    return *times, peak


def figures(scratch):
    registries = variables.of_the_person(credentials=True, proxies=True)
    setup, suites, size = by_hand(scratch / "by-hand", registries)
    (alone, _), (paired, peak) = (night(scratch / f"night-{slots}", registries, slots) for slots in (1, 2))
    against = f"one setup ({setup:.0f} s) and seven runs of the suite ({suites:.0f} s)"
    return [
        Figure(f"six jobs, one at a time, to {against}", alone, setup + suites, 1.3),
        Figure("the same, two at a time", paired, setup + suites, 1.3),
        Figure(
            "their peak disk, two at a time, to one checkout that is set up", peak / 1e6, size / 1e6, 4, "MB"
        ),
    ]
