"""A one-job night whose model takes 20 s, against the bare CLI on the same script."""

import itertools
import os

from tests.bench.measure import Figure, command, medians
from tests.bench.scene import scene
from tests.world import order


def figures(scratch):
    keys = [f"N-{number}" for number in range(3)]
    with scene(scratch, dict.fromkeys([*keys, "bare"], 20)) as world:
        remaining = itertools.cycle(keys)

        def night():
            world.orders(order(key := next(remaining)))
            assert world.run()["jobs"][key]["outcome"] == "done"

        argv = (os.environ["CLAUDE_BIN"], "-p", "--model", "sonnet", "--allowedTools", "Bash")
        bare = command(*argv, input=b"# Job bare: write it", cwd=scratch / "home", env=os.environ | world.env)
        times = medians(night, bare, rounds=len(keys))
        assert (scratch / "home/bare.txt").exists()
    return [Figure("a one-job night, to the bare `claude -p`", *times, limit=1.1)]
