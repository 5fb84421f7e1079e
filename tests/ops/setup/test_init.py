import json

import pytest

from ops.rehearsal.model import Turn
from pm.book.reader import read_book
from pm.book.schema import Repo
from pm.records import Charge
from pm.workspace import Workspace
from tests.world import order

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


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("package.json", '{"scripts": {\n"test": "jest" "a"}}', "line 2"),
        ("pyproject.toml", '[project]\nname\xa0= "a"\n', "line 2"),
    ],
)
def test_a_manifest_that_cannot_be_read_is_named(night, checkout, name, text, cause):
    done = night("init", "--repo", checkout(files={name: text}))
    [said] = (line for line in done.stderr.splitlines() if f"{name} cannot be read" in line)
    assert done.returncode == 0 and cause in said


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
        ("inside the fence", "n"),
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
        ("propose commands", "n"),
        ("Setup", "true"),
        ("Check", "tr a-z A-Z < README; false"),
        ("inside the fence", ""),
    )
    assert ["setup passed" in screen, "check failed" in screen, "HELLO" in screen] == [True] * 3
    assert read_book(workspace).charter.repos[0].setup == "true"


def test_try_goes_on_until_a_check_passes_and_can_fail(night, checkout, git, workspace):
    makefile = (
        "test:\n\t@echo a demo, which loads nothing\n"
        "check:\n\t@sh app.sh\n"
        "lint:\n\t@true\n"
        "format:\n\t@echo >> app.sh\n"
        "fmt:\n\t@true\n"
    )
    ci = "all:\n  script: [make lint, touch $HOME/ran]\n"
    app = checkout(files={"Makefile": makefile, "app.sh": "true\n", ".gitlab-ci.yml": ci})
    (added,) = json.loads(night("init", "--repo", app, "--try", "--json").stdout)["added"]
    (repo,) = read_book(workspace).charter.repos
    assert (added["verdict"], repo.check, repo.format) == ("proved", "make check && make lint", "make fmt")
    assert [step["ok"] for step in added["tried"] if step["step"] == "break"] == [False, True]
    assert "It rewrites app.sh" in str(added["tried"])
    assert git(app, "status", "--porcelain") == git(workspace.root, "status", "--porcelain") == ""
    assert not (app.parent / "ran").exists()


def test_try_exits_1_with_the_cause_or_with_a_check_that_cannot_fail(night, checkout):
    red = checkout("red", {"Makefile": "test:\n\t@printf 'KeyError: DB\\033[2J\\n'; seq 5000; false\n"})
    idle = checkout("idle", {"Makefile": "test:\n\t@true\n", "app.sh": "true\n"})
    done = night("init", "--repo", red, "--repo", idle, "--try")
    assert done.returncode == 1
    assert "check failed: make test\n    KeyError: DB\n  No check passed" in done.stdout
    assert "with app.sh broken, it still passes" in done.stdout


@pytest.mark.slow
def test_try_does_not_wait_for_tests_that_hang_on_the_broken_file(night, checkout):
    hangs = "test:\n\t@sh app.sh || sleep 60\n"  # it would pass, if it were left to end
    app = checkout(files={"Makefile": hangs, "app.sh": "true\n"})
    (added,) = json.loads(night("init", "--repo", app, "--try", "--json").stdout)["added"]
    assert added["verdict"] == "proved"


def test_init_and_doctor_say_when_setup_cannot_be_repeated(converse, night, checkout):
    app = checkout(files={"app.sh": "true\n"})
    screen = converse(
        ["init", "--repo", app],
        ("propose commands", "n"),
        ("Setup", 'test -z "$UV_OFFLINE"'),
        ("Check", "sh app.sh"),
        ("inside the fence", ""),
    )
    assert "fails, as it should" in screen
    assert "The setup of app cannot run again" in screen
    assert "The setup of app cannot run again" in " ".join(night("doctor", "--no-login").stdout.split())


@pytest.mark.slow
def test_an_agent_proposes_what_the_rules_cannot_and_is_paid_for(converse, world, checkout, monkeypatch):
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    app = checkout(files={"app.sh": "true\n"})
    answer = {"setup": "", "check": "sh app.sh", "format": ""}
    world.model.script("# Propose", Turn(run="echo false >> app.sh; ls"), Turn(answer=answer, usd=0.02))
    screen = converse(
        ["init", "--repo", app],
        ("propose commands", "y"),
        ("Try these", "y"),
        ("Setup", ""),
        ("[sh app.sh]", ""),
    )
    assert screen.index("    sh app.sh") < screen.index("Try these") < screen.index("fails, as it should")
    assert read_book(Workspace(world.home)).charter.repos[-1].check == "sh app.sh"
    assert [charge.kind for charge in world.logbook.select(Charge)] == ["proposal"]
    assert (app / "app.sh").read_text() == "true\n"


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_agents_python_is_the_projects_and_its_state_is_thrown_away(world, agent):
    python = "mkdir -p .venv/bin && echo 'echo ours' > .venv/bin/python && chmod +x .venv/bin/python"
    world.charter(agent=agent, app={"setup": python})
    world.orders(order("N-1", check="grep -x ours said", attempts=1))
    world.does("N-1", 'mkdir -p "$XDG_STATE_HOME/tool" "$PDM_LOG_DIR" && python > said')
    assert world.run()["jobs"]["N-1"]["outcome"] == "done"


def test_a_check_with_a_failing_test_is_proved_by_a_further_one(night, checkout):
    tests = (
        "import unittest\nclass T(unittest.TestCase):\n"
        "    def test_red(self): self.fail()\n"
        "    def test_app(self): import app\n"
    )
    makefile = "test:\n\t@python3 -m unittest -v\n"
    app = checkout(files={"Makefile": makefile, "test_app.py": tests, "app.py": "x = 1\n"})
    done = night("init", "--repo", app, "--try")
    assert (done.returncode, "but for 1 failing test" in done.stdout) == (0, True), done.stdout


def test_a_check_that_fails_on_any_commit_but_the_base_is_not_proved(night, checkout, git, workspace):
    app = checkout(files={"Makefile": "test:\n\t@git describe --tags --exact-match\n", "app.sh": "true\n"})
    git(app, "tag", "v1")
    done = night("init", "--repo", app, "--try")
    assert (done.returncode, "on a commit that changes nothing" in done.stdout) == (1, True), done.stdout
    assert night("init", "--repo", app, "--try").returncode == 1
    workspace.charter.write_text(workspace.charter.read_text().replace("make test", "sh app.sh"))
    assert night("init", "--repo", app, "--try").returncode == 0


def test_a_failure_names_a_submodule_that_is_not_checked_out(night, checkout, git):
    app = checkout(files={"Makefile": "test:\n\t@cat cases/one\n", ".gitmodules": ""})
    git(app, "update-index", "--add", "--cacheinfo", f"160000,{git(app, 'rev-parse', 'HEAD')},cases")
    git(app, "commit", "-qm", "Add a submodule")
    done = night("init", "--repo", app, "--try")
    assert (done.returncode, "The submodule cases is empty" in done.stdout) == (1, True), done.stdout


def test_a_service_that_does_not_start_is_not_blamed_on_the_check(night, checkout, workspace):
    app = checkout()
    service = "{db: {start: exit 3, ready: 'false'}}"
    workspace.charter.parent.mkdir(parents=True, exist_ok=True)
    workspace.charter.write_text(
        f"---\nrepos:\n  app: {{path: {app}, check: 'true', services: {service}}}\n---\n"
    )
    done = night("init", "--repo", app, "--try")
    assert (done.returncode, "setup failed" in done.stdout) == (1, True), done.stdout + done.stderr
    assert "No job can start there" in done.stdout and "Mend `check`" not in done.stdout
