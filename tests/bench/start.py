"""`night --help` and `night status`, start to exit, against a bare interpreter."""

import os
import sys

from tests.bench.measure import Figure, command, medians
from tests.bench.scene import scene
from tests.world import order


def figures(scratch):
    with scene(scratch) as world:
        world.orders(order("N-1"), order("N-2"))
        world.run()  # so that there is a night to tell of, and unmerged work to hold against git
        env = os.environ | world.env
        runs = [command("night", word, env=env) for word in ("--help", "status")]
        bare, helped, told = medians(command(sys.executable, "-I", "-c", "pass", env=env), *runs, rounds=21)
    return [
        Figure("night --help, to a bare interpreter", helped, bare, 8),
        Figure("night status, to a bare interpreter", told, bare, 12),
    ]
