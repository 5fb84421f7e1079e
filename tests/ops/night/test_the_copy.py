"""The copy is the repository as the person knows it."""

import tracemalloc

import pytest

from fence.intake import Change, refusals
from ops.git.added_lines import added_lines
from ops.git.files import Files
from ops.git.ignored import look_written
from ops.git.repository import Repository
from tests.world import BRANCH, DATE, commit, git, make_repo, order

KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA7Qz3W" * 3 + "\n"


def test_refs_ignore_rules_and_moves(world, home, tmp_path):
    large = "".join(f"row {number}\n" for number in range(3000))
    attributes = "*.txt filter=lfs-disabled\n"
    commit(world.repo, {"a.pem": KEY, "b.pem": f"b\n{KEY}", "large.txt": large, ".gitattributes": attributes})
    world.git("tag", "-am", "One", "v1.0")
    world.git("switch", "-qc", "private")
    private = commit(world.repo, {"private": "mine\n"})
    world.git("tag", "v9")
    world.git("switch", "-q", "main")
    git(tmp_path, "clone", "-q", world.repo, "clone")
    world.repo = tmp_path / "clone"
    commit(world.repo, {"unpushed": ""})
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("*.swp\n")
    knows = (
        "git describe | grep ^v1.0- && git diff --name-only origin/HEAD | grep unpushed"
        f" && git merge-base main HEAD && ! git cat-file -e {private} && git fsck"
    )
    world.charter(attempts=1, max_file_mb=0.01, app={"path": str(world.repo), "check": knows})
    world.orders(order("N-1"), order("N-2"))
    moves = "mkdir d; mv a.pem d/key.pem; mv b.pem large.txt d; echo more | tee -a d/b.pem d/large.txt"
    world.does("N-1", f"{moves}; touch x.swp; git for-each-ref --format='%(refname:short)' > refs")
    world.does("N-2", "rm -f large.txt d/large.txt; mkdir e f; seq 4000 | tee e/large.txt > f/large.txt")

    jobs = world.run(exits=1)["jobs"]

    assert (jobs["N-1"]["outcome"], jobs["N-2"]["reason"]) == ("done", "size"), jobs
    assert "x.swp" not in world.files() and "d/key.pem" in world.files()
    refs = world.git("show", f"{BRANCH}:refs").split()
    assert {"main", "origin/main", "v1.0"} <= set(refs) and not {"v9", "origin/private"} & set(refs)


def test_a_source_file_that_an_ignore_rule_caught_is_told_kept_and_named(world):
    commit(world.repo, {".gitignore": "lib/\ndist/\n", "web/package.json": "{}"})
    world.charter(attempts=2)
    world.orders(order("N-1"))
    world.does("N-1", "mkdir web/lib web/dist; echo mine > web/lib/api.ts; echo built > web/dist/app.js")
    world.does("N-1", "echo import > web/page.ts")
    world.run()
    assert "web/lib/api.ts" in world.prompts("N-1")[1] and "app.js" not in world.prompts("N-1")[1]
    assert "web/lib/api.ts" in world.read("REPORT.md") and "web/lib/api.ts" not in world.files()
    assert world.read(f".night/attempts/{DATE}/N-1/ignored/web/lib/api.ts") == "mine\n"


@pytest.mark.parametrize(
    ("ignored", "written"),
    [
        (["web/lib/api.ts"], True),
        (["web/src/build/index.ts"], True),
        (["app/data/models.py"], True),
        (["web/lib/api.ts", "web/lib/schema.json"], True),
        (["ios/lib/View.m"], True),
        (["build/lib/app/main.py"], False),
        (["web/dist/bundle.js"], False),
        (["web/.next/server/page.js"], False),
        (["web/lib/index.js", "web/lib/index.d.ts"], False),
        (["app/api_pb2.py", "app/_version.py", "app/run.log"], False),
        ([f"web/lib/{number}/client.ts" for number in range(30)], False),
    ],
)
def test_source_is_told_from_output(ignored, written):
    kept = ["app/main.py", "web/package.json", "web/src/index.ts"]
    assert look_written(ignored, kept) == (ignored if written else [])


def test_only_growth_counts_against_what_is_taken(tmp_path):
    repo = make_repo(tmp_path / "repo", {"edited": "x" * 5000, "moved": "y" * 5000})
    files = Files(objects := Repository(repo).objects, tmp_path / "copy", tmp_path / "index")
    files.clone(start := git(repo, "rev-parse", "HEAD"))
    (files.folder / "edited").write_text("x" * 5001)
    (files.folder / "moved").rename(files.folder / "there")
    assert set(objects.listing(files.take(start, lambda path: False, 1000).tree)) == {"edited", "there"}
    (files.folder / "new").write_text("z" * 6000)
    assert files.take(start, lambda path: False, 1000).too_big == ["new"]


def test_a_large_file_is_compared_without_being_held(tmp_path):
    rows = [f"{number:0400}" for number in range(50_000)]
    repo = make_repo(tmp_path / "repo", {"old": "\n".join(rows)})
    commit(repo, {"new": "\r\n".join(["first", *rows[:999], rows[-1], "second", *rows[999:], "third"])})
    tracemalloc.start()
    added = list(
        added_lines(
            Repository(repo).objects, git(repo, "rev-parse", "HEAD:old"), git(repo, "rev-parse", "HEAD:new")
        )
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert added == ["first", "second", "third"] and peak < 10 * 2**20


def test_a_key_is_found_where_two_searches_meet(monkeypatch):
    monkeypatch.setattr("fence.intake._SEARCHED_AT_ONCE", 10)
    change = Change("a", "A", "100644", 1, iter(KEY.splitlines()))
    limits = {"max_file_bytes": 9, "max_total_bytes": 9}
    (found,) = refusals([change], frozen=[], checks=[], links={}, secret_allowlist=[], **limits)
    assert found.reason == "secret"
