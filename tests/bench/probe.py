"""`night fence probe`, start to end, against the 15 seconds that it may delay a night."""

import os
import sys

from ops.agents import AGENTS, CLIS
from tests.bench.measure import Figure, command, medians


def figures(scratch):
    (scratch / "night/pm").mkdir(parents=True)
    (scratch / "night/pm/CHARTER.md").write_text("Prefer small changes.\n")
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch)}
    env |= {cli.bin_variable: str(cli.pinned()) for cli in CLIS}
    night = [sys.executable, "-I", "-m", "ops", "fence", "probe", "--agent"]
    times = medians(*(command(*night, agent, env=env, cwd=scratch) for agent in AGENTS), rounds=3)
    return [
        Figure(f"probe of {agent} / 15 s", time, 15, 1) for agent, time in zip(AGENTS, times, strict=True)
    ]
