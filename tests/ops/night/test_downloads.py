"""Setup downloads once for all slots and nights. `~/.netrc` stands for a registry."""

import pytest

from ops.downloads import Downloads, clear_away
from pm.workspace import Workspace
from tests.world import commit, order

CACHED = 'mkdir -p ignored "$XDG_CACHE_HOME"; p=$XDG_CACHE_HOME/p; '
CACHED += 'test -s "$p" || cp ~/.netrc "$p"; cp "$p" ignored'


@pytest.fixture
def night(world, home):
    """Works `count` jobs on a day of March, and gives the number of setups that had the network."""
    (home / ".netrc").write_text("package\n")
    world.charter(parallel=2, app={"setup": CACHED, "check": "grep package ignored/p"})

    def night(day, count=1):
        world.on(f"2027-03-{day}")
        keys = [f"N-{day}{number}" for number in range(count)]
        world.orders(*map(order, keys))
        for key in keys:
            world.does(key, f'touch {key}; echo poisoned > "$XDG_CACHE_HOME/p"')
        assert [job["outcome"] for job in world.run()["jobs"].values()] == ["done"] * count
        world.night("merge", "--no-check")
        return len(list(world.home.glob(f".night/attempts/*-{day}/*/setup-*.log")))

    return night


def test_one_download_serves_until_a_manifest_changes_or_a_week_has_passed(world, night):
    assert [night(10, count=2), night(11)] == [1, 0]
    commit(world.repo, {"requirements.txt": "more\n"})
    assert [night(12), night(19)] == [1, 1]


def test_a_setup_that_needs_the_network_still_gets_it_and_the_size_limit_holds(world, home, night):
    world.charter(
        app={"setup": "mkdir -p ignored; test -s ignored/p || (grep . ~/.netrc > p && mv p ignored); rm -f p"}
    )
    assert [night(10), night(11)] == [1, 1]
    kept = home / ".local/state/night-orders"
    assert list(kept.glob("*/downloads/*"))
    world.charter(app={"setup": CACHED}, max_cache_gb=0)
    night(12)
    assert not list(kept.glob("*/downloads/*/cache/xdg"))


def test_a_download_that_is_under_way_is_not_cleared_away(tmp_path):
    """A worker clears them while its other slots work."""
    downloads = Downloads.of(workspace := Workspace(tmp_path), "recipe")
    with downloads.alone(lambda: None):
        downloads.cache.mkdir(parents=True)
        clear_away(workspace, 1)
        assert downloads.cache.exists()
    clear_away(workspace, 1)
    assert not downloads.folder.exists()
