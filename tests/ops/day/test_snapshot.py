"""Each kind of uncommitted change goes into a snapshot, and gives way to the finished work."""

import subprocess

import pytest

from ops.git import snapshot
from ops.git.base_branch import Advance
from ops.git.objects import ChangedPath
from ops.git.repository import Repository
from pm.errors import CannotDo
from tests.world import commit, fingerprint, git, make_repo

FILES = {"a": "a\n", "dir/b": "b\n"}


def changed(tmp_path, command):
    repo = make_repo(tmp_path / "app", FILES)
    subprocess.run(command, shell=True, check=True, cwd=repo)
    return repo, snapshot.take(Repository(repo), leave={}, max_bytes=100)


def finished(repository, taken, *paths):
    """The snapshot as a job's commit, with `paths` written by its agent."""
    objects = repository.objects
    entries = [ChangedPath(path, None, objects.store(b"finished\n"), "100644") for path in ("done", *paths)]
    return objects.commit(objects.with_entries(taken.commit, entries), repository.resolve("HEAD"), "Done")


@pytest.mark.parametrize(
    ("command", "rewritten"),
    [
        ("rm a; mkdir a; echo x > a/new", "a/new"),
        ("rm -r dir; echo x > dir", "dir"),
        ("git mv a 'é *\n'; chmod +x dir/b; ln -s dir link", "dir/b"),
        ("echo x > new; git add -N new; git rm -q --cached a", "new"),
        ("git config core.autocrlf true; printf 'x\\r\\n' > a", "a"),
    ],
)
def test_the_checkout_ends_clean_at_the_finished_work(tmp_path, command, rewritten):
    repo, taken = changed(tmp_path, command)
    before, repository = fingerprint(repo), Repository(repo)
    advance = Advance(repository, "main", new := finished(repository, taken, rewritten), [taken.commit])
    assert fingerprint(repo) == before

    advance.make()

    assert git(repo, "rev-parse", "HEAD") == new and not git(repo, "status", "--porcelain")
    assert (repo / rewritten).read_text() == "finished\n"


@pytest.mark.parametrize("later", ["echo later > a; git add a; echo x > a", "echo later > new/more"])
def test_what_no_snapshot_holds_is_never_replaced(tmp_path, later):
    repo, taken = changed(tmp_path, "echo x > a; mkdir new; echo x > new/file")
    subprocess.run(later, shell=True, check=True, cwd=repo)
    before, repository = fingerprint(repo), Repository(repo)
    with pytest.raises(CannotDo, match="in the way"):
        Advance(repository, "main", finished(repository, taken, "a", "new/more"), [taken.commit])
    assert fingerprint(repo) == before


def test_what_a_job_could_not_commit_is_left_out_by_name(tmp_path):
    _, taken = changed(tmp_path, "git init -q inner; head -c 101 /dev/zero > big; echo x > small")
    assert (taken.uncommitted, set(taken.left_out)) == (["small"], {"inner/", "big"})


def test_a_submodule_and_a_file_that_git_no_longer_tracks_stay_as_they_are(tmp_path):
    library = make_repo(tmp_path / "library")
    repo = make_repo(tmp_path / "app", FILES)
    for name in ("bumped", "edited", "untouched"):
        git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, name)
    commit(repo, {".gitignore": "/a\n"})
    commit(repo / "bumped", {"new": "new\n"})
    script = "git add bumped; touch edited/new; git rm -q --cached a; echo private >a"
    subprocess.run(script, shell=True, check=True, cwd=repo)
    repository = Repository(repo)

    taken = snapshot.take(repository, leave={}, max_bytes=100)

    assert git(repo, "diff", "--name-status", "HEAD", taken.commit) == "D\ta"
    assert set(taken.left_out) == {"bumped", "edited"}
    Advance(repository, "main", finished(repository, taken), [taken.commit]).make()
    assert git(repo, "status", "--porcelain") == "M  bumped\n M edited"
    assert (repo / "a").read_text() == "private\n"
