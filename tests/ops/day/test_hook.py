"""`night-hook` as a whole: registration, bad input, switches, and a part's failure."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from ops.day import conversations, goal, hook, plugin, store, uncommitted
from pm.errors import CannotDo
from pm.places import day_path
from tests.hooks import SPECIFICATION, Answer, Talk, day_log, sample
from tests.machine import Tools
from tests.world import BRANCH, commit, order

ROOT = Path(__file__).parents[3]


def registered(event, tool=""):
    """The plugin's hooks that Claude Code would run."""
    manifest = json.loads((plugin.folder() / ".claude-plugin/plugin.json").read_text())
    groups = json.loads((plugin.folder() / manifest["hooks"]).read_text())["hooks"].get(event, [])
    fitting = (group for group in groups if re.fullmatch(group.get("matcher", ".*"), tool))
    return [each for group in fitting for each in group["hooks"]]


@pytest.mark.parametrize("part", hook.PARTS)
def test_a_part_is_registered_on_each_event_that_it_needs(part):
    events = hook.PARTS[part].split()
    source = (ROOT / f"ops/day/parts/{part}.py").read_text()
    named = re.findall(
        r'"((?:Session|UserPrompt|Pre|Post|Stop|Permission|Notification|Subagent)\w*)"', source
    )
    assert set(named) <= set(events), "the part looks for an event that the table does not give it"
    for event in events:
        for tool in ("Bash", "Edit", "MultiEdit", "NotebookEdit", "Write") if "Tool" in event else ("",):
            assert [each["command"] for each in registered(event, tool)] == ["night-hook"], (event, tool)


def test_a_goals_check_ends_before_its_hook_is_cut_off():
    assert registered("Stop")[0]["timeout"] > goal.CHECK_SECONDS + 30


def test_every_part_is_in_the_table():
    assert {file.stem for file in (ROOT / "ops/day/parts").glob("[!_]*.py")} == set(hook.PARTS)


def test_it_exits_0_and_says_nothing_whatever_it_is_given(world):
    talk = Talk(world)
    wrong = [
        sample("UserPromptSubmit", session_id="../../escaped", prompt=SPECIFICATION),
        talk.event("UserPromptSubmit", prompt=None, cwd=7),
        talk.event("PreToolUse", tool_input="Build the CSV"),
        talk.event("PostToolUse", tool_name="Edit", tool_input={}),
        talk.event("Stop", hook_event_name="AddedNextYear"),
    ]
    for sent in (b"", b"\xff\x00", b"[]", b'{"prompt": "Build the CSV', b"[" * 100_000, *wrong):
        assert talk.run("night-hook", "--unknown", sent=sent) == ""
    assert talk.run("sh", "-c", "night-hook <&- >&-") == ""
    assert "guard on PreToolUse failed: TypeError at" in day_log() and "CSV" not in day_log()
    assert not list(Path(day_path()).parent.rglob("escaped"))


def test_a_part_fails_alone_even_with_nowhere_to_log(world, tmp_path):
    talk = Talk(world, NIGHT_STATE=str(tmp_path / "a-file"))
    (tmp_path / "a-file").touch()
    assert "On branch main" in talk.start().claude
    assert "reset-hard" in talk.tries("git reset --hard").refusal

    talk = Talk(world)
    (world.repo / ".git/HEAD").write_text("damaged")
    talk.send("SessionStart.startup", may_fail=True)
    assert re.fullmatch(r"\S+ position on SessionStart failed: \w+ at \S+\n", day_log())
    assert talk.record.is_live()


def test_each_part_has_a_switch_and_one_file_turns_all_off(world, home):
    talk = Talk(world)
    (home / ".config/night").mkdir(parents=True)
    (home / ".config/night/off.guard").touch()
    assert talk.tries("git reset --hard") == Answer()
    assert "word for word" in talk.says(SPECIFICATION).claude
    assert re.search(r"guard +off\n +position +on", talk.run("night-hook", "--help"))

    (home / ".config/night/off.guard").rename(home / ".config/night/off")
    shutil.rmtree(day_path())
    assert talk.start() == talk.says(SPECIFICATION) == talk.tries("git reset --hard") == Answer()
    assert not Path(day_path()).exists()


@pytest.mark.slow
def test_it_does_nothing_inside_a_nights_job(world):
    """Not as the person's hook, which a job does not load, nor as an administrator's, which it does."""
    hooks = json.loads((ROOT / ".claude-plugin/hooks.json").read_text())["hooks"]
    Path(world.env["CLAUDE_CONFIG_DIR"], "settings.json").write_text(json.dumps({"hooks": hooks}))
    commit(world.repo, {"event": json.dumps(sample("PreToolUse", tool_input={"command": "git stash drop"}))})
    world.orders(order("N-1"))
    world.does("N-1", "night-hook <event >job; NIGHT_UNATTENDED= night-hook <event >day")
    world.run()
    assert world.git("show", f"{BRANCH}:job") == "" and "stash-drop" in world.git("show", f"{BRANCH}:day")
    assert not Path(day_path()).exists()


def test_a_conversations_state_follows_its_events(world):
    talk = Talk(world)
    for name, state in [
        ("SessionStart.clear", "idle"),
        ("UserPromptSubmit", "working"),
        ("PermissionRequest.Bash", "asking"),
        ("PostToolUseFailure", "working"),
        ("Notification.idle_prompt", "idle"),  # after Esc, which fires nothing
        ("StopFailure.plan-limit", "limited"),
        ("Notification.idle_prompt", "limited"),
        ("StopFailure.plain-429", "idle"),
        ("Stop.background", "idle"),
    ]:
        assert talk.send(name).person == ""
        assert talk.record.state == state, name
    talk.send("PostToolUse", agent_id="a1", cwd="/", permission_mode="plan")
    known = talk.record
    assert (known.state, known.background, known.checkout) == ("idle", 1, str(world.repo))
    assert (known.permission_mode, known.effort) == ("default", "medium")
    talk.send("SessionEnd.exit")
    assert not conversations.live()


def test_old_records_go_and_a_reused_process_id_is_not_live(world):
    old, reused, new = Talk(world), Talk(world), Talk(world)
    old.send("SessionEnd.exit")
    reused.says("Hello")
    new.says("Hello")
    with conversations.changing(reused.id) as record:
        record.pid_seen -= 3600
    assert [each.id for each in conversations.live()] == [new.id]
    conversations.tidy(new.record, store.modified(day_path("conversations", old.id)) + 31 * 86400)
    assert store.names_in(day_path("conversations")) == [new.id]


def test_the_plugins_folder_is_a_copy_that_mends_itself():
    folder = plugin.folder()
    (folder / "skills/pm/SKILL.md").write_text("From an older release.")
    (folder / "agents/removed.md").touch()
    assert plugin.folder() == folder != ROOT
    assert (folder / "skills/pm/SKILL.md").read_text() == (ROOT / "skills/pm/SKILL.md").read_text()
    assert not (folder / "agents/removed.md").exists()


def test_old_prompts_are_deleted_whichever_parts_are_on(world, home):
    (home / ".config/night").mkdir(parents=True)
    (home / ".config/night/off.activity").touch()
    old = Talk(world)
    old.says(SPECIFICATION)
    old.process.kill()
    old.process.wait()
    Talk(world).says("Hello")
    assert old.record.state == "ended"
    os.utime(day_path("conversations", old.id), (0, 0))
    Talk(world).says("Hello")
    assert old.id not in store.names_in(day_path("conversations"))


def test_a_git_that_hangs_is_given_up(world, tmp_path, monkeypatch):
    Tools(tmp_path / "fakes", monkeypatch).add("git", "exec sleep 600")
    monkeypatch.setattr(uncommitted, "_PATIENCE", 0.1)
    with pytest.raises(CannotDo, match="took over"):
        uncommitted.changes(str(world.repo))
