"""A night runs no filter, so it must store no file that git-crypt would have encrypted."""

import pytest

from tests.world import DATE, commit, order


@pytest.mark.parametrize("name", ["git-crypt", "git-crypt-team"])
def test_no_such_file_is_saved_or_landed_in_the_clear(world, name):
    commit(world.repo, {".gitattributes": f"*.key filter={name}\n", "old.key": "encrypted\n"})
    for file in ("old.key", "README.md"):
        (world.repo / file).write_text("in the clear\n")
    world.charter(attempts=1)
    world.orders(order("N-1"))
    world.does("N-1", "echo in the clear > new.key")

    job = world.run(exits=1)["jobs"]["N-1"]

    assert job["reason"] == "frozen" and "git-crypt" in job["detail"]
    assert world.git("diff", "--name-only", "main", f"refs/night/snapshots/{DATE}") == "README.md"
