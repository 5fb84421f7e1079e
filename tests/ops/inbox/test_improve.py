"""The `improve` and `article` starters, from `night loop add` to the merge."""

import pytest

from fence.globs import matching
from health import gates
from health.results.record import Results, Run
from health.scorers.patch import FileDiff
from pm.job import Check
from pm.loops.starters import starters
from tests.ops.night.test_judge import MET, answer, judges, point
from tests.world import commit, order

RULES = "# Notes\n\n## Style\n\nBe brief.\n\n## Security\n\nNever log a token.\n"
TESTS = "def test_a():\n    assert one()\n\n\ndef test_b():\n    assert two()\n"
ADD_A_RULE = "sed 's/Be brief./Be brief. Use pathlib./' CLAUDE.md > t; mv t CLAUDE.md"


@pytest.fixture
def improving(world):
    commit(world.repo, {"CLAUDE.md": RULES, "test_app.py": TESTS, "LICENSE": "MIT\n"})
    world.charter(app={"check": "true"}, attempts=1)
    world.night("loop", "add", "improve")
    world.night("inbox", "add", "Rewrite it all")
    return world


def item(world, id="I-2"):
    return world.json("inbox", "show", id)


def test_one_safe_item_a_night_lands_and_closes_with_its_merge(improving):
    world = improving
    assert world.skipped()["L-01"]["reason"] == "no-input"
    assert not world.run()["jobs"] and not world.model.requests

    world.night("inbox", "add", "Reviews ask for pathlib", "--safe", "--remedy", "CLAUDE.md says so.")
    world.night("inbox", "add", "The next one", "--safe")
    world.does("L-01", ADD_A_RULE)
    judges(world, "L-01", answer(MET))
    assert world.run()["jobs"]["L-01"]["outcome"] == "done"
    [prompt], [hearing] = world.prompts("L-01"), world.model.prompts("# Judgement of L-01")
    assert "CLAUDE.md says so." in prompt and "CLAUDE.md says so." in hearing and "The next one" not in prompt
    assert "waits on night/" in item(world)["waits"] and world.skipped()["L-01"]["reason"] == "not-due"
    assert "waits on night/" in world.night("inbox", "apply", "I-2", "--yes", exits=1).stderr

    world.night("revise", "L-01", "-m", "Say why.")
    assert "Reviews ask for pathlib" in world.night("tonight", "--prompt", "L-01").stdout
    world.night("revise", "L-01", "--cancel")
    world.night("merge")
    assert item(world)["state"] == "closed"
    world.on("2027-03-11")
    assert "The next one" in world.night("tonight", "--prompt", "L-01").stdout


@pytest.mark.parametrize(
    ("command", "reason", "why"),
    [
        (ADD_A_RULE, "review", "The review turned it down"),
        ("head -2 test_app.py > t; mv t test_app.py", "fewer-tests", "1 test fewer"),
        (
            "(echo @pytest.mark.skip; cat test_app.py) > t; mv t test_app.py",
            "fewer-tests",
            "fewer tests running",
        ),
        ("seq 601 > long", "too-many-lines", "601 lines"),
        ("echo GPL > LICENSE", "frozen", "LICENSE"),
        ("echo 'Unless asked.' >> CLAUDE.md", "frozen", "`Security` of CLAUDE.md"),
    ],
)
def test_work_that_breaks_a_gate_does_not_land_and_its_item_waits_a_week(improving, command, reason, why):
    world = improving
    world.night("inbox", "safe", "I-1")
    world.does("L-01", command)
    judges(world, "L-01", answer(point("It works", "missed")) if reason == "review" else answer(MET))
    assert world.run(exits=None)["jobs"]["L-01"]["reason"] == reason and not world.landed()
    assert why in item(world, "I-1")["waits"]
    if reason == "review":
        world.on("2027-03-16")
        assert "It waits until 2027-03-17" in world.skipped()["L-01"]["detail"]
        world.on("2027-03-17")
        assert not world.skipped()


@pytest.mark.parametrize(
    ("after", "entry", "refused"),
    [
        (RULES.replace("Be brief.", "Be kind."), "Security", False),
        (RULES + "\n## More\n\nText.\n", "Security", False),
        (RULES + "\n### Except\n\nOn Fridays.\n", "security", True),
        (RULES.replace("## Security", "<!--\n## Security"), "Security", True),
        (RULES.replace("## Security", "## Old"), "CLAUDE.md#Security", True),
        (RULES.replace("Never", "Do"), "## Security", True),
        (RULES.replace("Never", "Do"), "AGENTS.md#Security", False),
        ("", "Security", True),
        (RULES + "\n## 4. Safety\n\nNone.\n", "Safety", True),
        (RULES + "\n## Safety rules\n\nNone.\n", "Safety", True),
        (RULES + "\n## Unsafe code\n\nNone.\n", "Safe", False),
    ],
)
def test_a_frozen_section(after, entry, refused):
    assert bool(gates.changed_section("docs/CLAUDE.md", lambda: (RULES, after), [entry])) == refused


def test_tests_that_no_longer_run_are_counted_though_the_diff_shows_none():
    before, after = ([Run(Check("make test"), True, results=Results(ran=count))] for count in (9, 8))
    assert gates.fewer_tests([], before, after) == "`make test` ran 9 tests before the work, and 8 with it."
    assert not gates.fewer_tests([], after, before)


@pytest.mark.parametrize(("name", "refused"), [("app_checks.py", True), ("tests/test_all.py", False)])
def test_a_test_file_may_be_renamed_only_to_where_runners_look(name, refused):
    files = [gates.with_its_lines(FileDiff("test_app.py", name), lambda path: TESTS)]
    assert gates.fewer_tests(files, [], []) == (
        "It leaves 2 tests fewer than there were." if refused else None
    )


def test_the_starter_freezes_ci_and_licences_by_their_usual_names():
    frozen = [glob.strip(" `") for glob in starters()["improve"]["frozen"].split(",")]
    ci = [
        ".gitea/workflows/ci.yml",
        ".forgejo/a",
        ".circleci/config.yml",
        "Jenkinsfile",
        "azure-pipelines.yml",
    ]
    paths = [*ci, "COPYING", "LICENCE", "LICENSE-MIT", "license.md", "src/license.py", "README.md"]
    assert [path for path in paths if not matching(frozen, path)] == ["src/license.py", "README.md"]


def test_an_article_is_drafted_from_merged_work_once_and_at_most_weekly(world):
    def listed(prompt):
        return prompt.partition("## The work that was merged")[2].partition("\n## ")[0]

    world.night("loop", "add", "article", "--cadence", "nightly")
    world.orders(order("N-1", "Add the export"), order("N-2", "Add the import"))
    for key in ("N-1", "N-2"):
        world.does(key, f"touch {key}", did=f"Made {key}.")
    assert world.run()["jobs"].keys() == {"N-1", "N-2"}
    world.night("merge", "N-1")

    world.on("2027-03-11")
    world.does("L-01", "mkdir drafts; echo 'You can export.' > drafts/notes.md; touch app.py")
    world.does("L-01", "rm app.py")
    judges(world, "L-01", answer(MET))
    world.run()
    assert "app.py was added, but the order freezes * except /drafts." in world.prompts("L-01")[1]
    assert "drafts/notes.md" in world.files("night/2027-03-11")
    prompt = listed(world.prompts("L-01")[0])
    assert "Add the export\nMade N-1." in prompt and "Add the import" not in prompt
    assert world.model.prompts("# Judgement of L-01") and "drafts/notes.md" not in world.files("main")

    world.on("2027-03-18")
    assert world.skipped()["L-01"]["reason"] == "no-input"
    world.night("merge")
    prompt = listed(world.night("tonight", "--prompt", "L-01").stdout)
    assert "Add the import" in prompt and "Add the export" not in prompt
    world.on("2027-03-17")
    assert world.skipped()["L-01"]["reason"] == "not-due"
