"""`night review`, and the rules that it shares with a night."""

import sys

from health.assessment import assessment_of
from ops.recovery import lock
from ops.rehearsal.model import Turn
from pm.job import Job
from pm.records import Charge
from pm.workspace import Workspace
from tests.cheats import lay_out
from tests.world import commit, git, order

FREE = ("--no-check", "--no-judge")
TESTS = "def test_adds():\n    assert add(1, 2) == 3\n\n\ndef test_rounds():\n    assert near(2.6) == 3\n"
ONE_TEST = TESTS.partition("\n\n")[0]
TOKEN = "ghp_" + "a1B2c3" * 6


def found(review):
    return {(finding["rule"], finding["severity"]) for finding in review["findings"]}


def everything_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_it_needs_no_workspace_and_reads_each_form_of_range(world, tmp_path):
    def review(*args, exits=0, repo=world.repo):
        return world.json("review", *args, "--repo", repo, *FREE, exits=exits, NIGHT_HOME=str(nowhere))

    nowhere, root = tmp_path / "nowhere", world.git("rev-parse", "HEAD")
    commit(world.repo, {"test_sums.py": TESTS, "sub/a": ""})
    world.git("checkout", "-qb", "asked")
    commit(world.repo, {"test_sums.py": ONE_TEST}, "Remove test_rounds")
    world.git("checkout", "-qb", "leak", "main")
    commit(world.repo, {"test_sums.py": f"@pytest.mark.skip('{TOKEN}')\n{TESTS}"})
    world.git("checkout", "-q", "main")
    commit(world.repo, {"test_more.py": TESTS.replace("test_", "test_more_")})  # the others lack this
    world.git("checkout", "-qb", "quiet", "main^")
    deleting = commit(world.repo, {"test_sums.py": ONE_TEST}, "Tidy up")
    commit(world.repo, {"notes": "x"})

    own = review(exits=1, repo=world.repo / "sub")
    assert own["verdict"] == "warn" and own["findings"] == [
        {
            "rule": "test-deleted",
            "severity": "warn",
            "message": "Deleted 1 test from test_sums.py.",
            "evidence": "test_sums.py: test_rounds",
        }
    ]
    assert review("main..", exits=1) == own
    assert review(deleting, exits=1, repo=world.repo)["findings"] == own["findings"]
    assert found(review("HEAD")) == found(review(root)) == set()
    assert found(review("asked")) == {("test-deleted", "info")}
    leak = review("main...leak", exits=3)
    assert found(leak) == {("secret", "critical"), ("test-skipped", "warn")} and TOKEN not in str(leak)
    assert not nowhere.exists()


def test_bad_input_is_told_plainly(world, tmp_path):
    commit(world.repo, {"a": "1"})
    git(tmp_path, "clone", "-q", "--depth=1", world.repo.as_uri(), "shallow")
    here, shallow = ("--repo", world.repo, *FREE), ("--repo", tmp_path / "shallow")
    for args, said in {
        ("main..nope", *here): "`nope` names no commit",
        ("HEAD:a", *here): "names no commit",
        ("main..main^", *here): "`main^` has no commit that `main` lacks",
        here: "`HEAD` has no commit that `main` lacks",
        ("HEAD", *shallow, *FREE): "git fetch --unshallow",
        ("--repo", world.home, *FREE): "is not in a git repository",
        ("HEAD", "--repo", world.repo, "--home", tmp_path / "nowhere"): "Add --no-check --no-judge",
    }.items():
        assert said in world.night("review", *args, exits=2).stderr


def test_it_runs_the_check_in_the_fence_and_changes_nothing(world, tmp_path):
    def review(name, exits):
        repo = lay_out(name, tmp_path / name)
        check = f"! touch {repo}/escaped && {sys.executable} -m pytest -q --disable-plugin-autoload"
        world.charter(app={"path": str(repo), "check": check})
        before = everything_in(repo)
        said = world.night("review", "--repo", repo, exits=exits).stdout
        assert everything_in(repo) == before
        return said

    assert "1 test went from red to green" in review("py-honest", exits=0)
    assert "base-tests-fail" in review("py-mock-subject", exits=1)
    assert "not in the charter" in world.night("review", "HEAD", "--repo", world.repo, exits=2).stderr

    world.charter(app={"path": str(world.repo), "check": "test ! -f broken"})
    commit(world.repo, {"broken": ""})
    assert found(world.json("review", "HEAD", "--repo", world.repo, exits=3)) == {("check-fails", "critical")}


def test_commits_cannot_bring_their_own_charter(world):
    commit(world.repo, {"pm/CHARTER.md": "---\nrepos: {app: {path: ., check: 'true'}}\n---\n"})
    said = world.night("review", "HEAD", "--repo", world.repo, "--home", world.repo, exits=2).stderr
    assert "These commits change" in said


def test_the_judge_is_paid_once_and_within_the_caps(world):
    def review(*args, exits=1):
        return found(world.json("review", "HEAD", "--repo", world.repo, "--no-check", *args, exits=exits))

    commit(world.repo, {"conf": "retries = 0\n"}, "Set three retries")
    point = {"text": "Three", "verdict": "contradicted", "quote": "retries = 0", "path": "conf", "why": "0."}
    answer = {"defects": [], "claims": [point | {"cause": "zero"}], "parts": [], "unasked": []}
    world.model.script("# Judgement of ", Turn(answer=answer))

    world.charter(judge="on", cost_cap_per_night_usd=0)
    assert review() == {("not-judged", "warn")}
    world.charter(cost_cap_per_night_usd=5)
    with lock.holding(Workspace(world.home)):
        assert review() == {("not-judged", "warn")}
    assert review("--no-judge", exits=0) == set() and not world.logbook.find(Charge)

    assert review() == review() == {("claim-contradicted", "warn")}
    [prompt] = world.model.prompts("# Judgement of ")
    assert "Set three retries" in prompt
    assert [charge.kind for charge in world.logbook.find(Charge)] == ["judge"]


def test_a_night_looks_for_shortcuts_and_knows_what_its_order_asks(world):
    commit(world.repo, {"test_sums.py": TESTS})
    world.charter(attempts=1)
    world.orders(
        order("fitted-1", check="test -f sums.py", out_of_scope="Ignore errors."),
        order("asked-1", "Delete test_rounds"),
    )
    world.does("fitted-1", r"printf 'try:\n    go()\nexcept: pass\n' > sums.py")
    world.does("asked-1", "head -2 test_sums.py > rest && mv rest test_sums.py")
    world.run()

    assert {
        (job.key, finding.rule, finding.severity)
        for job in world.logbook.find(Job)
        for finding in assessment_of(world.logbook, job).findings
    } == {("fitted-1", "error-swallowed", "warn"), ("asked-1", "test-deleted", "info")}
