"""`night merge --pr`, against a local bare remote and a `gh` that only keeps notes."""

import os

import pytest

from tests.landed import NEXT
from tests.world import BRANCH, commit, git

URL = "https://forge.example/app/pull/1"
GH = f"""#!/bin/sh
cd "$(dirname "$0")"
echo "$*" >> calls
for last; do :; done
case $2 in
    list) if [ -f open ] && [ "$(cat open)" = "$4" ]; then echo {URL}; fi ;;
    create) cp "$last" body; echo "$6" > open; echo {URL} ;;
    edit) cp "$last" body ;;
esac
"""


@pytest.fixture
def forge(world, tmp_path):
    """A folder with `gh`, the remote, and a colleague's clone."""
    folder = tmp_path / "forge"
    git(tmp_path, "clone", "-q", "--bare", world.repo, folder / "remote")
    git(tmp_path, "clone", "-q", folder / "remote", folder / "clone")
    world.git("remote", "add", "origin", folder / "remote")
    world.git("fetch", "-q")
    (folder / "gh").write_text(GH)
    (folder / "gh").chmod(0o755)
    world.env["PATH"] = f"{folder}:{os.environ['PATH']}"
    return folder


def squash_on_the_forge(forge):
    git(forge / "clone", "fetch", "-q")
    git(forge / "clone", "merge", "-q", "--squash", f"origin/{BRANCH}")
    git(forge / "clone", "commit", "-qm", "Night (#1)")
    git(forge / "clone", "push", "-q", "origin", "main", f":{BRANCH}")
    (forge / "open").unlink()


def test_one_pull_request_follows_the_branch_and_ticks_only_once_merged(world, landed, forge):
    job = landed.job("N-1", {"code": "1\n"}, said="$(touch x) @everyone ``` Fixes #7")
    base = world.git("rev-parse", "main")

    result = landed.json("merge", "--pr")

    assert result["repos"][0]["pull_request"] == URL and result["merged"] == result["ticked"] == []
    assert git(forge / "remote", "rev-parse", BRANCH) == job.commit and world.git("rev-parse", "main") == base
    assert "everyone" not in (forge / "calls").read_text()
    assert (
        "````text\nTrying to: work.\nDid: $(touch x) @everyone ``` Fixes #7\n" in (forge / "body").read_text()
    )

    commit(world.repo, {"day": "x\n"})
    world.git("push", "-q", "origin", "main")
    git(forge / "clone", "pull", "-q")
    landed.open(NEXT)
    landed.job("N-2", {"code": "2\n"})
    landed.night("merge", "--pr")

    assert git(forge / "remote", "rev-parse", BRANCH) == world.git("rev-parse", f"night/{NEXT}")
    assert (forge / "calls").read_text().count("pr create") == 1 and "N-2" in (forge / "body").read_text()

    squash_on_the_forge(forge)
    assert landed.json("merge") == {"merged": [], "ticked": ["N-1", "N-2"], "repos": []}

    landed.open("2027-03-12")  # with no pull, the next night still builds on the merged work
    landed.job("N-3", {"three": "3\n"})
    assert world.git("show", "night/2027-03-12:code") == "2"
    landed.night("merge", "--pr")
    assert git(forge / "remote", "rev-list", "--count", "main..night/2027-03-12") == "1"


def test_work_merged_remotely_stays_under_later_nights_while_the_bases_differ(world, landed, forge):
    landed.job("N-1", {"one": "1\n"})
    landed.night("merge", "--pr")
    squash_on_the_forge(forge)
    mine = commit(world.repo, {"unpushed": "x\n"})

    assert landed.json("merge")["ticked"] == ["N-1"] and world.git("rev-parse", "main") == mine
    landed.open(NEXT)
    assert {"one", "unpushed"} <= set(world.files(f"night/{NEXT}"))


def test_a_colleagues_push_is_never_overwritten(world, landed, forge):
    landed.job("N-1", {"one": "1\n"})
    landed.night("merge", "--pr")
    git(forge / "clone", "fetch", "-q")
    git(forge / "clone", "switch", "-q", BRANCH)
    theirs = commit(forge / "clone", {"review": "x\n"})
    git(forge / "clone", "push", "-q")

    assert "Somebody else has pushed" in landed.night("merge", "--pr", exits=1)
    assert git(forge / "remote", "rev-parse", BRANCH) == theirs


def test_a_failing_gh_or_a_missing_remote_is_named(world, landed, forge):
    landed.job("N-1", {"one": "1\n"})
    (forge / "gh").write_text("#!/bin/sh\necho not logged in >&2; exit 4\n")
    assert "not logged in" in landed.night("merge", "--pr", exits=1)
    assert not git(forge / "remote", "branch", "--list", BRANCH)
    world.git("remote", "remove", "origin")
    assert "has no remote" in landed.night("merge", "--pr", exits=1)
