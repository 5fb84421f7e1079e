"""Two conversations in one checkout."""

import pytest

from tests.hooks import Talk
from tests.world import commit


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
        "git rm -rf src": changed,
        "git clean -fd": new,
        "git -c clean.requireForce=false clean -d": new,
        "rm *.md": new,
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


@pytest.mark.parametrize("how", ["ends", "is killed", "is cleared"])
def test_a_dead_one_holds_nothing(two, how):
    first, second = two
    assert second.tries("rm notes.md").refusal
    if how == "ends":
        first.send("SessionEnd.exit")
    elif how == "is killed":
        first.process.kill()  # and stays a zombie
    else:
        first.id = "after-the-clear"
        assert not first.tries("rm notes.md").refusal
        first.start("clear")
    assert not second.tries("rm notes.md").refusal
