"""Kill it anywhere: nothing lost or done twice, no spend uncounted, no orphan, no stale lock.

`NIGHT_KILLS` makes the long run, and `NIGHT_SEED` picks its moments: see "Kills" in docs/figures.md.
"""

import contextlib
import itertools
import os
import random
import threading

import pytest

from ops.rehearsal.model import Turn
from tests.forges import OnGitea, OnGitHub
from tests.front import Front
from tests.ops.faults.harness import REACHES, Killer, SteadyModel, kill, kill_at_git
from tests.ops.faults.stories import Story, at_home, on_a_forge
from tests.ops.pulls.conftest import Hub
from tests.world import World, alive, order, wait_for

_WANTED, _SEED = int(os.environ.get("NIGHT_KILLS", 0)), os.environ.get("NIGHT_SEED", "1")
_PLACES = ("home", "github", "home", "gitea")


def parts(usual, size):
    """Tests for xdist to share out, each as its number, place, kills, and most kills in a row."""
    if not _WANTED:
        return [(number, *part) for number, part in enumerate(usual)]
    sizes = [min(size, _WANTED - done) for done in range(0, _WANTED, size)]
    return [(number, _PLACES[number % len(_PLACES)], kills, size // 2) for number, kills in enumerate(sizes)]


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


@pytest.fixture
def kill_at_random(worlds, request):
    """Tell a place's story in fresh worlds, until the kills have landed."""

    @contextlib.contextmanager
    def forge_for(world, kind):
        server, folder = request.getfixturevalue(f"{kind}_server"), world.home.parent
        with contextlib.closing(Front(server.port, "/api/v3" if kind == "github" else "")) as front:
            if kind == "github":
                yield Hub(OnGitHub(server, front, folder), world, folder)
            else:
                (gitea := OnGitea(server, front, folder)).adopt(world)
                yield gitea

    def tell(number, place, kills, in_a_row):
        killer = Killer(random.Random(f"{_SEED} {number}"), kills, in_a_row)
        try:
            while killer.left:
                world = next(worlds)
                if place == "home":
                    at_home(world, killer)
                else:
                    with forge_for(world, place) as forge:
                        on_a_forge(world, killer, forge)
        finally:
            request.node.user_properties.append(("kills", [[*key, n] for key, n in killer.landed.items()]))

    return tell


def _name(part):
    return f"{part[1]}-{part[0]}"


@pytest.mark.slow
@pytest.mark.unforked
@pytest.mark.parametrize("part", parts([("home", 3, 3)], size=25), ids=_name)
def test_random_moments_with_the_real_cli(kill_at_random, part):
    kill_at_random(*part)


@pytest.mark.slow
@pytest.mark.in_process
@pytest.mark.parametrize("part", parts([("home", 8, 2), ("github", 6, 2)], size=50), ids=_name)
def test_random_moments_in_process(kill_at_random, part):
    kill_at_random(*part)


@pytest.mark.parametrize("reach", sorted(set(REACHES)))
def test_a_kill_that_comes_after_the_end_does_not_count(world, reach):
    run = world.start("--version")
    wait_for(lambda: not alive([run]))
    assert not kill(run, reach)


def test_a_machine_that_dies_under_a_request_is_charged_in_full_and_the_job_goes_on(world):
    asked = threading.Event()
    world.orders(order("N-1"))
    world.script("N-1", Turn(when=asked.set, delay=300))
    run = world.start("run")
    wait_for(asked.is_set)
    assert kill(run, "machine")
    world.does("N-1", "touch made")
    night = world.run()
    assert night["jobs"]["N-1"]["outcome"] == "unchecked" and night["cost_usd"] >= 5


def test_each_boundary(worlds, tmp_path):
    story = Story(world := next(worlds), keys=("N-1",))
    boundaries = {
        "the branch is made, and not yet recorded": ("*update-ref*--stdin*", 0),
        "the agent has ended": ("*--exclude-standard*", 0),
        "the copy stands aside for the deciding check": ("*pack-objects*", 0),
        "the commit is on the branch, and not yet recorded": ("*update-ref*last-tip*", 1),
    }
    for boundary, (pattern, skip) in boundaries.items():
        assert kill_at_git(world, tmp_path / "shim", "run", pattern, skip), boundary
    story.finish_by_run()
    story.assert_landed()
    assert len(world.prompts("N-1")) == 1  # the agent that had finished was not run again
