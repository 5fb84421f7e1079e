"""Two conversations in one checkout."""

import time

import pytest

from ops.day import conversations
from tests.hooks import Talk
from tests.world import alive, commit, wait_for


@pytest.fixture
def two(world, tmp_path):
    """The first has changed `src/theirs.py` and made `notes.md`; the second has changed `src/ours.py`."""
    commit(world.repo, {"src/theirs.py": "", "src/ours.py": ""})
    first, second = (Talk(world, NIGHT_HOME=str(tmp_path / "none")) for _ in range(2))
    first.writes("src/theirs.py")
    first.runs("cat >notes.md <<END\nNotes\nEND")
    second.writes("src/ours.py")
    return first, second


def test_commands_are_refused_for_just_the_files_that_they_would_destroy(two, world):
    _, second = two
    (world.repo / "current").symlink_to("src")
    changed, new, both = "src/theirs.py", "notes.md", "src/theirs.py, notes.md"
    expected = {
        "git reset --hard": changed,
        "git stash": changed,
        "git stash push -m mine -- src": changed,
        "git stash -u": both,
        "git checkout .": changed,
        "git checkout -f main": changed,
        "git checkout HEAD src/theirs.py": changed,
        "git restore '*.py'": changed,
        "git restore $(git diff --name-only)": changed,
        f"cd / && git -C {world.repo}/src restore theirs.py": changed,
        "git rebase --abort": changed,
        "git rm -rf src": changed,
        "git clean -fd": new,
        "git -c clean.requireForce=false clean -d": new,
        "rm *.md": new,
        "rm -r current/": changed,
        "rm -rf src notes.md": both,
        "mv src/ours.py src/theirs.py": changed,
        "cp /elsewhere/theirs.py src": changed,
        "cd src; sed -i s/a/b/ theirs.py": changed,
        "echo >notes.md": new,
    }
    harmless = (
        "git stash push src/ours.py; git stash list; git stash pop; git restore src/ours.py",
        "git restore --staged .; git clean -n; git clean -fdX; cd src; git clean -f",
        "git checkout -b topic; git switch main; git reset HEAD; git rm --cached notes.md",
        "cat notes.md >copy.md; cp src/theirs.py copy.py; touch notes.md; rm src/ours.py",
        "rm current; mv current previous; git rebase main",
    )
    for command, files in (expected | dict.fromkeys(harmless, "")).items():
        said = second.tries(command).refusal
        assert f"): {files}. Name only" in said if files else "(parallel)" not in said, command


def test_each_hears_once_of_the_other_and_a_file_is_held_until_it_is_committed(two, world, tmp_path):
    first, second = two
    (tmp_path / "link").symlink_to(world.repo)
    edit = {"tool_name": "Edit", "tool_input": {"file_path": f"{tmp_path}/link/src/theirs.py"}}

    assert "Its uncommitted files: src/theirs.py, notes.md." in second.start().claude
    assert "Its uncommitted files: src/ours.py." in first.says("Go on").claude
    assert not first.says("Go on").claude and not second.says("Go on").claude
    assert first.id[:8] in second.send("PreToolUse", **edit).refusal
    second.runs("touch src/theirs.py")
    assert not first.send("PreToolUse", **edit).refusal

    world.git("worktree", "add", "-q", world.repo / "inner")
    apart = Talk(world, world.repo / "inner")
    assert not apart.says("Hello").claude and not apart.tries("git stash -u").refusal

    world.git("commit", "-qm", "Theirs", "src/theirs.py")
    assert not second.send("PreToolUse", **edit).refusal
    first.send("Stop")
    (world.repo / "src/theirs.py").write_text("Changed by a script of the second's.\n")
    assert not second.send("PreToolUse", **edit).refusal and second.tries("rm notes.md").refusal
    second.writes("src/theirs.py", "Now the second's.\n")
    assert second.id[:8] in first.send("PreToolUse", **edit).refusal


@pytest.mark.parametrize("how", ["ends", "is killed", "is a zombie", "is cleared"])
def test_a_dead_one_holds_nothing(two, how):
    first, second = two
    assert second.tries("rm notes.md").refusal
    if how == "ends":
        first.send("SessionEnd.exit")
    elif how == "is killed":
        first.process.kill()
        first.process.wait()
    elif how == "is a zombie":
        second.says("Hello")
        first.process.kill()
        wait_for(lambda: not alive([first.process]))
        second.says("Go on")
    else:
        first.id = "after-the-clear"
        assert not first.tries("rm notes.md").refusal
        first.start("clear")
    assert not second.tries("rm notes.md").refusal


def test_a_file_is_held_under_its_own_name_after_a_cd(two):
    first, second = two
    first.runs("cd src && echo draft >new.py")
    assert "): src/new.py." in second.tries("rm src/new.py").refusal


def test_a_file_that_was_committed_while_its_editor_rested_is_free(two, world):
    first, second = two
    with conversations.changing(first.id) as record:
        record.edited = {path: at - 60 for path, at in record.edited.items()}
    world.git("commit", "-qm", "By the person", "src/theirs.py")
    for name in ("src/theirs.py", "notes.md"):
        (world.repo / name).write_text("Changed by hand.\n")
    assert not second.tries("sed -i s/a/b/ src/theirs.py").refusal
    assert "): notes.md." in second.tries("git stash -u").refusal


def test_what_a_script_changed_is_kept_from_git_but_may_be_edited(two, world):
    first, second = two
    for talk, files in ((first, "README.md made.txt src/ours.py"), (second, "own.txt src/theirs.py")):
        time.sleep(0.02)  # a file's time is up to a tick behind the clock
        talk.runs(f"for file in {files}; do echo formatted >>$file; done")
    time.sleep(0.02)
    (world.repo / "by-hand.txt").touch()

    assert "): README.md, src/theirs.py, made.txt, notes.md." in second.tries("git stash -u").refusal
    assert "Its uncommitted files: README.md, src/theirs.py, made.txt, notes.md." in second.start().claude
    assert "): src/ours.py, own.txt." in first.tries("git stash -u").refusal
    assert not second.tries("sed -i s/a/b/ README.md; git stash -u -- by-hand.txt").refusal


def test_one_that_was_taken_for_ended_holds_its_files_again_from_its_next_prompt(two):
    first, second = two
    first.send("SessionEnd.exit")  # of another process that had resumed the same conversation
    first.says("Go on")
    assert second.tries("rm notes.md").refusal
