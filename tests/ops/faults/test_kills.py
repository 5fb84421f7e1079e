"""Kill it anywhere: no work lost or done twice, no spend uncounted, no orphan, no stale lock."""

import itertools
import os
import random
import threading
import time

import pytest

from ops.rehearsal.model import Turn
from tests.ops.faults.harness import (
    KEYS,
    SteadyModel,
    assert_whole,
    kill,
    kill_after,
    kill_at_git,
    write_diamond,
)
from tests.world import World, order, wait_for

_WANTED, _SEED = os.environ.get("NIGHT_KILLS", "5"), os.environ.get("NIGHT_SEED", "1")
_REACHES = ("command", "runner", "runner", "machine")


@pytest.fixture
def worlds(world, tmp_path):
    """Fresh worlds on a model that cannot lose its place."""

    def each():
        for number in itertools.count():
            with SteadyModel() as model:
                fresh = World(
                    tmp_path / f"round-{number}", model, forked=world.forked, real_agents=world.real_agents
                )
                try:
                    yield fresh
                finally:
                    fresh.close()

    rounds = each()
    yield rounds
    rounds.close()


@pytest.mark.slow
@pytest.mark.unforked
def test_random_moments(worlds, tmp_path):
    wanted, kills = int(_WANTED), 0
    chance = random.Random(_SEED)
    while kills < wanted:
        world = next(worlds)
        checkout = write_diamond(world)
        began = time.monotonic()
        world.night("run", NIGHT_PROBE="1")
        gates = min(2, time.monotonic() - began)  # how fast this machine is just now
        while kills < wanted and kill_after(
            world, gates * chance.uniform(0, 4), chance.choice(_REACHES), of_work=chance.random() < 0.75
        ):
            kills += 1
        assert_whole(world, checkout)

        kills += kill_at_git(world, tmp_path / "shim", "merge", "*", skip=chance.randrange(35))
        world.night("merge")
        assert sorted(
            world.git("log", "--format=%(trailers:key=Night-Job,valueonly)", "main").split()
        ) == list(KEYS)
        assert world.git("status", "--short") == "M README.md" and "[ ]" not in world.read("pm/ORDERS.md")


def test_a_machine_that_dies_under_a_request_is_charged_in_full_and_the_job_goes_on(world):
    asked = threading.Event()
    world.orders(order("N-1"))
    world.script("N-1", Turn(when=asked.set, delay=300))
    run = world.start("run")
    wait_for(asked.is_set)
    kill(run, "machine")
    world.does("N-1", "touch made")
    night = world.run()
    assert night["jobs"]["N-1"]["outcome"] == "unchecked" and night["cost_usd"] >= 5


def test_each_boundary(worlds, tmp_path):
    world = next(worlds)
    checkout = write_diamond(world, KEYS[:1])
    boundaries = {
        "the branch is made, and not yet recorded": ("*update-ref*--stdin*", 0),
        "the agent has ended": ("*--exclude-standard*", 0),
        "the copy stands aside for the deciding check": ("*pack-objects*", 0),
        "the commit is on the branch, and not yet recorded": ("*update-ref*last-tip*", 1),
    }
    for boundary, (pattern, skip) in boundaries.items():
        assert kill_at_git(world, tmp_path / "shim", "run", pattern, skip), boundary
    assert_whole(world, checkout, KEYS[:1])
    assert len(world.prompts("N-1")) == 1  # the agent that had finished was not run again
