"""The one `git cat-file` that reads refs must answer as a new git would."""

import shutil

import pytest

from ops.git.command import GitError
from ops.git.repository import Repository
from tests.world import commit, git, make_repo


def test_it_follows_refs_that_move_are_packed_and_go(tmp_path):
    repo = make_repo(tmp_path / "app")
    repository = Repository(repo)
    assert repository.branch_tip("side") is None
    git(repo, "branch", "side")
    assert repository.branch_tip("side") == git(repo, "rev-parse", "main")

    later = commit(repo, {"later": ""})
    git(repo, "gc", "-q")
    assert repository.branch_tip("main") == later
    git(repo, "branch", "-D", "side")
    assert repository.branch_tip("side") is None
    assert repository.resolve("main\nmain") is None and repository.resolve("main") == later


def test_it_follows_the_path_and_not_the_folder(tmp_path):
    repo = make_repo(tmp_path / "app")
    repository = Repository(repo)
    assert repository.resolve("main")

    repo.rename(tmp_path / "old")
    with pytest.raises(GitError):
        repository.resolve("main")
    make_repo(repo, {"other": ""})
    assert repository.resolve("main") == git(repo, "rev-parse", "main")
    shutil.rmtree(repo / ".git")
    with pytest.raises(GitError, match="not a git repository"):
        repository.resolve("main")
