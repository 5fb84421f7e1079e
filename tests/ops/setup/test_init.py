import json

import pytest

from ops.setup.suggest import suggest
from pm.book.reader import read_book
from pm.book.schema import Repo
from pm.workspace import Workspace

NPM = {"package-lock.json": "{}", "package.json": '{"scripts": {"test": "node t.js"}}'}


@pytest.fixture
def workspace(home):
    return Workspace(home.resolve() / "night")


def test_init_with_no_identity_signing_on_and_a_detached_head(night, checkout, git, home, workspace):
    (home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n")
    app = checkout("my café #1", NPM)
    git(app, "checkout", "-qb", "feature")
    git(app, "checkout", "-q", "--detach")
    done = night("init", "--repo", app)
    book = read_book(workspace)
    assert book.charter.repos == (
        Repo(name="my-café-1", path=app, base="main", setup="npm ci", check="npm test"),
    )
    assert (book.problems, book.orders, book.loops) == ((), (), ())
    assert "were not tried" in done.stderr
    assert "$15.00 a night and $120.00 a month" in done.stdout
    assert git(workspace.root, "rev-list", "--count", "HEAD") == "1"
    assert git(workspace.root, "status", "--porcelain") == git(app, "status", "--porcelain") == ""


def test_a_second_init_only_adds_the_repository(night, checkout, workspace):
    app, other = checkout(), checkout("work/app")
    night("init", "--repo", app)
    edited = workspace.charter.read_bytes().replace(b"\n", b"\r\n") + b"Mine.\r\n"
    workspace.charter.write_bytes(edited)
    workspace.orders.write_text("mine")
    result = json.loads(night("init", "--repo", app, "--repo", other, "--json").stdout)
    assert (result["created"], [repo["name"] for repo in result["added"]]) == ([], ["app-2"])
    entry = b"  app-2:\r\n    path: ~/work/app\r\n    base: main\r\n"
    assert entry in workspace.charter.read_bytes()
    assert workspace.charter.read_bytes().replace(entry, b"") == edited
    assert workspace.orders.read_text() == "mine"


def test_init_inside_a_repository_commits_nothing(night, checkout, git):
    app = checkout()
    assert night("init", app).returncode == 0
    assert git(app, "rev-list", "--count", "HEAD") == "1"
    assert git(app, "status", "--porcelain").splitlines() == ["?? .claude/", "?? pm/"]


def test_a_bad_repository_is_refused_before_anything_is_written(night, checkout, git, home, workspace):
    (home / "empty").mkdir()
    git(home / "empty", "init", "-q")
    odd = checkout("odd")
    git(odd, "branch", "-m", "one")
    git(odd, "branch", "two")
    for path, says in (("gone", "--repo"), ("empty", "no commit"), ("odd", "--base")):
        done = night("init", "--repo", path)
        assert (done.returncode, says in done.stderr, workspace.root.exists()) == (2, True, False)
    night("init", "--repo", odd, "--base", "two")
    assert read_book(workspace).charter.repos[0].base == "two"


def test_on_a_terminal_it_asks(converse, checkout, workspace):
    checkout(files=NPM)
    screen = converse(
        ["init"],
        ("Which repository", "~/gone"),
        ("Which repository", "~/app"),
        ("[npm ci]", "none"),
        ("[npm test]", "grep -q 'test\": ' package.json"),
        ("inside the fence", "y"),
    )
    (repo,) = read_book(workspace).charter.repos
    assert (repo.setup, repo.check) == ("", "grep -q 'test\": ' package.json")
    assert "does not exist" in screen
    assert "check passed" in screen
    assert "8 full nights" in screen


def test_a_failed_trial_shows_its_output_and_keeps_the_entry(converse, checkout, workspace):
    app = checkout()
    screen = converse(
        ["init", "--repo", app],
        ("Setup", "true"),
        ("Check", "tr a-z A-Z < README; false"),
        ("inside the fence", ""),
    )
    assert ["setup passed" in screen, "check failed" in screen, "HELLO" in screen] == [True] * 3
    assert read_book(workspace).charter.repos[0].setup == "true"


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({"uv.lock": 'name = "pytest"'}, "uv sync --frozen", "uv run --no-sync pytest -q"),
        ({"requirements.txt": ""}, "install -r requirements.txt pytest", ".venv/bin/python -m pytest -q"),
        (
            {"pyproject.toml": "[project]\noptional-dependencies = {test = []}"},
            "-e '.[test]'",
            ".venv/bin/python -m pytest -q",
        ),
        (NPM | {"pnpm-lock.yaml": ""}, "pnpm install", "pnpm test"),
        (NPM | {"yarn.lock": "", ".yarnrc.yml": ""}, "--immutable", "yarn test"),
        (NPM | {"package.json": "[", "Makefile": "all:\ncheck: all\n"}, "npm ci", "make check"),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test --offline"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        ({"pyproject.toml": "[tool.ruff]"}, "", ""),
    ],
)
def test_suggestions(files, setup, check):
    found = suggest(files.keys(), files.__getitem__)
    assert (setup in found.setup, bool(found.setup), found.check) == (True, bool(setup), check)
