"""Repositories as people have them: each works, or is refused at dusk with the cause."""

import os
import shutil
import subprocess

from tests.world import BRANCH, DATE, commit, fingerprint, git, make_repo, order


def use(world, path):
    world.repo = path
    world.charter(attempts=1, app={"path": str(path)})


def test_a_sparse_linked_worktree_of_a_shallow_clone_with_autocrlf(world, tmp_path):
    commit(world.repo, {"kept/a.txt": "one\ntwo\n", "kept/same.txt": "same\n", "hidden/b.txt": "b\n"})
    clone, linked = tmp_path / "clone", tmp_path / "linked"
    git(tmp_path, "clone", "-q", "--depth=1", "-c", "core.autocrlf=true", f"file://{world.repo}", clone)
    git(clone, "worktree", "add", "-qb", "feature", linked)
    git(linked, "sparse-checkout", "set", "--sparse-index", "kept")
    os.utime(linked / "kept/same.txt", (1, 1))
    use(world, linked)
    assert b"\r\n" in (linked / "kept/a.txt").read_bytes()
    world.orders(order("N-1", check="test -f hidden/c.txt && git log --oneline"))
    world.does(
        "N-1", "mv hidden/b.txt hidden/c.txt; echo three >> kept/a.txt; touch \"$(printf 'caf\\351\\nx')\""
    )
    assert not world.json("tonight")["repos"][0]["uncommitted"]
    (linked / "kept/a.txt").write_bytes(b"mine\r\n")
    before = fingerprint(clone), fingerprint(linked)

    assert world.run()["jobs"]["N-1"]["outcome"] == "done"

    assert (fingerprint(clone), fingerprint(linked)) == before
    assert world.git("diff", "--name-status", "-M", "main", BRANCH).splitlines() == [
        'A\t"caf\\351\\nx"',
        "R100\thidden/b.txt\thidden/c.txt",
        "M\tkept/a.txt",
    ]
    assert world.git("cat-file", "-s", f"{BRANCH}:kept/a.txt") == str(len("one\ntwo\nthree\n"))
    assert world.git("diff", "--name-only", "main", f"refs/night/snapshots/{DATE}") == "kept/a.txt"
    world.git("fsck", "--strict")


def test_submodules_are_there_to_use_but_not_to_edit_even_in_mid_merge(world, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.sh": "echo from the library\n"})
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor/lib")
    commit(world.repo, {})
    world.git("switch", "-qc", "other")
    commit(world.repo, {"README.md": "theirs\n"})
    world.git("switch", "-q", "main")
    commit(world.repo, {"README.md": "ours\n"})
    subprocess.run(
        ["git", "-c", "user.name=a", "-c", "user.email=a@b", "merge", "other"],
        cwd=world.repo,
        capture_output=True,
    )
    assert "UU README.md" in world.git("status", "--short")
    world.charter(
        attempts=1, app={"check": "grep -q library vendor/lib/lib.sh", "setup": "test -f vendor/lib/lib.sh"}
    )
    world.orders(order("N-1"), order("N-2"))
    world.does("N-1", "sh vendor/lib/lib.sh > said; git status --short > status")
    world.does("N-2", "echo exit 0 > vendor/lib/lib.sh; touch mine")
    before = fingerprint(world.repo)

    jobs = world.run(exits=1)["jobs"]

    assert (jobs["N-1"]["outcome"], jobs["N-2"]["reason"]) == ("done", "submodule"), jobs
    assert world.git("diff", "--name-only", "main", BRANCH).split() == ["said", "status"]
    assert "vendor" not in world.git("show", f"{BRANCH}:status") and fingerprint(world.repo) == before


def test_lfs_is_refused_unless_pointers_will_do(world):
    world.git("lfs", "install", "--local")
    world.git("lfs", "track", "*.png")
    commit(world.repo, {"logo.png": "pixels"})
    world.orders(order("N-1"), order("N-2"))
    assert "lfs_pointers" in world.skipped(exits=2)["N-1"]["detail"]

    world.charter(attempts=1, app={"lfs_pointers": "yes"})
    world.does("N-1", "cp logo.png seen")
    world.does("N-2", "echo raw > icon.png")
    jobs = world.run(exits=1)["jobs"]
    assert "oid sha256:" in world.git("show", f"{BRANCH}:seen") and "LFS" in jobs["N-2"]["detail"]


def test_a_partial_clone_is_refused(world, tmp_path):
    world.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", f"file://{world.repo}", "partial")
    use(world, tmp_path / "partial")
    world.orders(order("N-1"))
    assert "partial clone" in world.skipped(exits=2)["N-1"]["detail"]


def test_a_server_builds_on_what_it_fetched_and_moves_no_other_ref(world, tmp_path):
    origin = world.repo
    git(tmp_path, "clone", "-q", origin, "server")
    use(world, tmp_path / "server")
    newer = commit(origin, {"news": "pushed from the laptop\n"})
    world.charter(fetch="yes")
    world.orders(order("N-1"))
    world.does("N-1", "cp news read")
    before = fingerprint(world.repo)
    world.run()
    assert world.git("rev-parse", f"{BRANCH}~") == newer and fingerprint(world.repo) == before


def test_with_no_repository_listed_the_workspace_is_the_one(world):
    git(world.home, "init", "-qb", "main")
    world.charter(repos={})
    world.orders(order("N-1"))
    commit(world.home, {"notes.md": "Mine.\n"})
    world.repo = world.home
    world.does("N-1", "echo More. >> notes.md")
    assert world.run()["status"] == "ok" and world.landed() == ["N-1"]
    assert world.read("notes.md") == "Mine.\n"


def test_a_repository_with_sha256_names(world):
    shutil.rmtree(world.repo / ".git")
    world.git("init", "-qb", "main", "--object-format=sha256")
    commit(world.repo, {})
    world.orders(order("N-1"))
    world.does("N-1", "touch made")

    world.run()

    assert "made" in world.files()
