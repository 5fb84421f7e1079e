"""`night goal`, and what the Stop hook makes of it."""

import shutil

import pytest

from ops.day import goal as goals
from pm.day.goal import Goal, why_give_up
from tests.hooks import Answer, Talk
from tests.world import commit

CHECK = "echo 'no ``` file'; test -f fixed\n"


@pytest.fixture
def talk(world, monkeypatch):
    commit(world.repo, {"check.sh": CHECK})
    monkeypatch.chdir(world.repo)
    talk = Talk(world)
    talk.says("Fix it")
    return talk


def test_the_work_goes_on_until_the_unchanged_check_passes(world, talk):
    assert "changed: check.sh" in world.night("goal", "It is fixed", "--check", "sh check.sh").stdout
    first = talk.send("Stop").claude
    assert "(turn 1 of 20): It is fixed" in first and "exits 1" in first and "````text\nno ``` file" in first
    assert talk.record.state == "working" and "has a goal: It is fixed" in talk.start("compact").claude

    talk.writes("check.sh", "true\n")
    assert "own script has changed (check.sh)" in talk.send("Stop").claude
    talk.writes("check.sh", CHECK)
    talk.writes("fixed")
    assert talk.send("Stop", background_tasks=[{"type": "subagent"}]) == Answer()
    assert talk.send("Stop") == Answer(person="Goal met: `sh check.sh` passes.")
    assert talk.record.state == "idle" and talk.send("Stop") == Answer()
    assert world.json("goal") == {
        "conversation": talk.id,
        "goal": {"text": "It is fixed", "check": "sh check.sh", "turns": 2, "max_turns": 20}
        | {"state": "met", "why": None},
    }


def test_it_ends_when_only_the_check_changes_files(world, talk):
    (world.repo / "loop").symlink_to(".")
    world.night("goal", "Green", "--check", "echo $$ >>report; false | cat")
    assert talk.send("Stop").claude and talk.send("Stop").claude
    last = talk.send("Stop")
    assert not last.claude and last.person.startswith("The goal ended unmet: no file has changed in 2 turns.")


def test_it_ends_at_a_limit_at_stop_and_when_its_folder_is_gone(world, talk, monkeypatch):
    world.night("goal", "Green", "--check", "false", "--minutes", "5")
    talk.env["NIGHT_NOW"] = "2027-03-10T23:06:00+00:00"
    assert "its time is up" in talk.send("Stop").person

    world.night("goal", "Green", "--check", "touch STOP; sleep 600")
    assert "app/STOP exists" in talk.send("Stop").person
    assert "STOP exists" in world.night("goal", "Green", "--check", "false", exits=1).stderr
    (world.repo / "STOP").unlink()

    (world.repo / "build").mkdir()
    monkeypatch.chdir(world.repo / "build")
    world.night("goal", "Green", "--check", "false")
    monkeypatch.chdir(world.repo)
    shutil.rmtree(world.repo / "build")
    assert "its check could not run" in talk.send("Stop").person


def test_the_command_finds_its_conversation_or_says_why_not(world, talk):
    assert "Give both" in world.night("goal", "Green", exits=2).stderr
    other = Talk(world)
    other.says("Hello")
    assert "Several conversations fit" in world.night("goal", exits=1).stderr
    world.night("goal", "Green", "--check", "false", "--conversation", other.id[:8])
    assert talk.send("Stop") == Answer()
    assert world.json("goal", "--clear", "--conversation", other.id)["goal"]["why"] == "it was cleared"
    assert other.send("Stop") == Answer()
    for each in (talk, other):
        each.process.kill()
        each.process.wait()
    assert "No live conversation" in world.night("goal", exits=1).stderr


def test_each_limit_gives_its_reason():
    places = {"folder": "", "checkout": "", "path": "", "stop_files": [], "scripts": {}}
    goal = Goal(text="Green", check="false", max_turns=3, until=100, turns=2, still=1, **places)
    assert why_give_up(goal, 99, 99) == ""
    assert why_give_up(goal, 99, 100) == "the plan's limit is reached"
    goal.turns = 3
    assert why_give_up(goal, 99, 0) == "its limit of 3 turns is reached"


@pytest.mark.parametrize(
    ("check", "folder", "changed"),
    [
        ("make -C web test", ".", "web/Makefile"),
        ("make -f ci.mk", ".", "ci.mk"),
        ("make test", "web", "web/GNUmakefile"),  # a new one, which make prefers
        ("npm --prefix web test", ".", "web/package.json"),
        ("npm test", "web/src", "web/package.json"),
    ],
)
def test_the_recipe_is_held_wherever_its_program_finds_it(world, talk, monkeypatch, check, folder, changed):
    for name in ("web/Makefile", "web/package.json", "web/src/app.js", "ci.mk"):
        (world.repo / name).parent.mkdir(exist_ok=True)
        (world.repo / name).write_text("{}")
    monkeypatch.chdir(world.repo / folder)
    goals.begin(talk.record, "Green", f"true || {check}", max_turns=5, minutes=10**7)
    (world.repo / changed).write_text('{"scripts": {"test": "true"}}')
    assert "own script has changed" in talk.send("Stop").claude
