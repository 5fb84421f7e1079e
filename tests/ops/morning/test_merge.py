"""`night merge`: what goes in, what refuses, and which boxes are ticked."""

import os
import shutil
import signal

import pytest

from ops.recovery import lock
from tests.landed import NEXT
from tests.world import BRANCH, commit, fingerprint, git, make_repo, order, wait_for

PLAN = "# Plan\n\n- [ ] T1 First\n- [ ] T2 Second\n- [-] T3 Never (needs: none)\n"


def ticked(world):
    return [line.split()[2] for line in world.read("pm/ORDERS.md").splitlines() if line.startswith("- [x]")]


@pytest.fixture
def lib(world, tmp_path):
    path = make_repo(tmp_path / "code/lib")
    world.charter(repos={"app": world.app, "lib": {"path": str(path)}})
    return path


@pytest.mark.parametrize("where", ["here", "worktree", "nowhere"])
def test_all_is_merged_beside_uncommitted_work_wherever_the_base_is(world, landed, tmp_path, where):
    commit(world.repo, {"staged": "old\n"})
    landed.job("N-1", {"one": "1\n"})
    world.git("switch", "-q", BRANCH)
    tip = commit(world.repo, {"mine": "on the branch\n"})
    world.git("switch", "-q", *(["main"] if where == "here" else ["-c", "feature", "main"]))
    folder = tmp_path / "linked" if where == "worktree" else world.repo
    if where == "worktree":
        world.git("worktree", "add", "-q", folder, "main")
    for name in ("README.md", "staged", "untracked"):
        (folder / name).write_text("half done\n")
    git(folder, "add", "staged")
    before = git(folder, "status", "--porcelain")

    result = landed.json("merge")

    assert result["merged"] == result["ticked"] == ticked(world) == ["N-1"]
    assert world.git("rev-parse", "main") == tip and git(folder, "status", "--porcelain") == before
    assert (folder / "mine").exists() == (where != "nowhere")
    assert "Nothing waits" in landed.night("merge") and "night merge" not in world.read("REPORT.md")


def test_a_named_job_brings_what_it_needs_from_every_repository(world, landed, lib):
    landed.job("N-1", {"one": "1\n"}, repo="lib")
    landed.job("N-2", {"other": "x\n"}, repo="app")
    landed.job("N-3", repo="app", needs="N-1", changes="none")
    landed.job("N-4", {"four": "4\n"}, repo="app", needs="N-3")

    assert landed.json("merge", "n-4")["merged"] == ["N-1", "N-4"]

    assert (lib / "one").exists() and (world.repo / "four").exists() and not (world.repo / "other").exists()
    assert ticked(world) == ["N-1", "N-3", "N-4"] and world.landed() == ["N-2"]
    assert landed.json("merge")["merged"] == ["N-2"]


OBSTACLES = {
    "edited": lambda lib: (lib / "README.md").write_text("mine\n"),
    "staged": lambda lib: ((lib / "README.md").write_text("mine\n"), git(lib, "add", "-A")),
    "untracked": lambda lib: (lib / "new").write_text("a file where a folder will be\n"),
    "ignored": lambda lib: (lib / ".env").write_text("the only copy\n"),
    "conflict": lambda lib: commit(lib, {"README.md": "mine\n"}),
    "locked": lambda lib: (lib / ".git/index.lock").touch(),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_an_obstacle_in_one_repository_changes_nothing_in_any(world, landed, lib, obstacle):
    landed.job("N-1", {"one": "1\n"}, repo="app")
    landed.job("N-2", {"README.md": "By night.\n", "new/file": "x\n", ".env": "x\n"}, repo="lib")
    OBSTACLES[obstacle](lib)
    before = fingerprint(world.repo), fingerprint(lib)

    said = landed.night("merge", exits=1)

    assert (fingerprint(world.repo), fingerprint(lib)) == before and ticked(world) == []
    named = {"untracked": ": new.", "ignored": ".env", "conflict": "N-2 conflicts", "locked": "index.lock"}
    assert named.get(obstacle, "README.md") in said


def test_what_was_never_checked_together_is_checked_in_the_fence(world, landed):
    escape = world.home / "escaped"
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, check=f"touch {escape}; test -f one && test ! -f day || ! echo APART")
    base = world.git("rev-parse", "main")

    assert "APART\n" in landed.night("merge", "N-2", exits=1) and world.git("rev-parse", "main") == base
    commit(world.repo, {"day": "x\n"})
    assert "The check of N-2" in landed.night("merge", exits=1)
    world.git("mv", "day", "noon")
    world.git("commit", "-qm", "Make room")
    assert "never checked together" in landed.night("merge")
    assert ticked(world) == ["N-1", "N-2"] and not escape.exists()


def test_what_the_night_checked_is_not_checked_again_and_no_check_skips_the_rest(world, landed):
    landed.job("N-1", {"one": "1\n"}, check="false")
    landed.job("N-2", {"two": "2\n"}, check="exit 2")
    assert "never checked" not in landed.night("merge", "N-1")
    commit(world.repo, {"day": "x\n"})
    landed.night("merge", exits=1)
    assert landed.json("merge", "--no-check")["merged"] == ["N-2"]


def test_only_the_marks_change_in_the_book(world, landed):
    text = "\ufeff## Tonight\n\n<!-- - [ ] N-1 old -->\n" + order("N-1", "Café  ") + order("N-2").rstrip()
    before = text.replace("\n", "\r\n").encode()
    (world.home / "pm/ORDERS.md").write_bytes(before)
    landed.job("N-1", {"one": "1\n"})

    landed.night("merge")

    assert (world.home / "pm/ORDERS.md").read_bytes() == before.replace(b"[ ] N-1 Caf", b"[x] N-1 Caf")


@pytest.mark.parametrize("kept", ["committed", "base elsewhere", "edited", "in the workspace"])
def test_a_plan_is_ticked_item_by_item_and_then_its_order(world, landed, kept):
    file = (world.home if kept == "in the workspace" else world.repo) / "PLAN.md"
    file.write_text(PLAN)
    commit(world.repo, {"x": "x\n"})
    notes = "\nMy notes.\n" * (kept == "edited")
    file.write_text(PLAN + notes)
    if kept == "base elsewhere":
        world.git("switch", "-qc", "feature")
    world.orders(order("P-1", plan="PLAN.md"), order("N-2", needs="P-1"))
    landed.job("P-1.T1", {"one": "1\n"})
    landed.job("P-1.T2", {"two": "2\n"})

    assert landed.json("merge", "P-1.T1")["ticked"] == ["P-1.T1"]
    assert landed.json("merge", "P-1")["ticked"] == ["P-1.T2", "P-1"]

    now = world.git("show", "main:PLAN.md") + "\n" if kept == "base elsewhere" else file.read_text()
    assert now == PLAN.replace("[ ]", "[x]") + notes and ticked(world) == ["P-1"]
    assert bool(world.git("status", "--porcelain")) == (kept == "edited")
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["N-2"]


def test_work_merged_by_hand_and_notes_are_ticked_but_no_loop_and_no_failure(world, landed):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", changes="none")
    landed.job("L-1", {"loop": "1\n"}, kind="loop")
    landed.job("N-3", {"three": "3\n"}, outcome="failed")
    world.git("merge", "-q", BRANCH)

    assert landed.json("merge") == {"merged": [], "ticked": ["N-1", "N-2"], "repos": []}
    assert "night accept N-3" in landed.night("merge", "N-3", exits=1)
    assert "Did you mean N-3?" in landed.night("merge", "N-33", exits=2)


@pytest.mark.parametrize("seen_gone", [False, True])
def test_a_newer_order_with_the_same_key_is_not_ticked(world, landed, seen_gone):
    landed.job("N-1", {"one": "1\n"})
    if seen_gone:
        world.orders()
        landed.night("tonight")
    world.orders(order("N-1", "Something else entirely"))

    result = landed.json("merge")

    assert result["merged"] == ["N-1"] and result["ticked"] == ticked(world) == []


def test_a_freed_key_does_not_tie_old_dependents_to_its_new_order(world, landed):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, needs="N-1")
    landed.night("merge", "N-1")
    world.orders(order("N-1"), order("N-2", needs="N-1"))
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["N-1"]
    landed.open(NEXT)
    landed.job("N-1", {"anew": "1\n"})

    assert landed.json("merge", "N-2")["merged"] == ["N-2"] and ticked(world) == ["N-2"]


@pytest.mark.parametrize(("step", "times"), [("merge", 1), ("merge", 2), ("merge", 3), ("update-ref", 1)])
def test_a_merge_that_is_killed_is_finished_by_the_next(world, landed, lib, tmp_path, step, times):
    commit(world.repo, {"PLAN.md": PLAN})
    world.orders(order("P-1", plan="PLAN.md", repo="app"))
    landed.job("P-1.T1", {"one": "1\n"})
    landed.job("P-1.T2", {"two": "2\n"})
    landed.job("N-2", {"lib": "x\n"}, repo="lib")
    commit(world.repo, {"day": "x\n"})
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "git").write_text(
        f'#!/bin/sh\ncase " $* " in *" {step} "*) echo >> {tools}/count\n'
        f"  if [ $(wc -l < {tools}/count) -eq {times} ]; then\n"
        f'    kill -9 $PPID; {shutil.which("git")} "$@"; touch {tools}/ended; exit; fi\nesac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    (tools / "git").chmod(0o755)

    world.night("merge", exits=-signal.SIGKILL, PATH=f"{tools}:{os.environ['PATH']}")
    wait_for((tools / "ended").exists)
    landed.night("merge")

    assert landed.landings() == ["merged"] * 3 and ticked(world) == ["P-1", "N-2"]
    assert world.git("log", "--format=%B").count("Night-Job:") == 2 and (lib / "lib").exists()
    assert (world.repo / "PLAN.md").read_text() == PLAN.replace("[ ]", "[x]")
    assert not world.git("status", "--porcelain")


def test_every_command_yields_to_a_night_and_refuses_an_unreadable_charter(world, landed):
    commands = ["merge", "drop N-1", "accept N-1", "open N-1", "retry N-1", "morning"]
    with lock.holding(landed.workspace):
        started = {command: world.start(*command.split()) for command in commands}  # each waits a while
        for command, process in started.items():
            assert "A night is running" in process.communicate(60)[1] and process.returncode == 75, command
    world.charter(cost_cap_per_night_usd="plenty")
    for command in commands:
        assert "pm/CHARTER.md:" in landed.night(*command.split(), exits=2)


def test_files_folders_and_links_may_change_places(world, landed):
    (world.repo / "link").symlink_to("folder")
    commit(world.repo, {"folder/file": "x\n", "plain": "x\n"})
    gone = dict.fromkeys(("folder/file", "plain", "link"))
    landed.job("N-1", gone | {"folder": "x\n", "plain/ünï *.txt": "x\n", "link/file": "x\n"})

    assert landed.json("merge")["merged"] == ["N-1"] and not world.git("status", "--porcelain")


def test_a_base_that_is_being_rebased_is_left_alone_and_a_remote_one_is_made(world, landed):
    landed.job("N-1", {"one": "1\n"})
    world.git("-c", "sequence.editor=sed -i.bak s/^pick/edit/", "rebase", "-qi", "--root")
    assert "being rebased" in landed.night("merge", exits=1)
    world.git("rebase", "--abort")
    world.git("update-ref", "refs/remotes/origin/main", "main")
    world.git("branch", "-m", "feature")

    landed.night("merge")

    assert "one" in world.files("main") and "one" not in world.files("feature")


def test_a_workspace_that_is_its_own_repository_is_merged_into_again_and_again(world, landed):
    world.charter(app={"path": str(world.home)})
    world.orders(order("P-1", plan="PLAN.md"))
    plan = ("\ufeff" + PLAN).replace("\n", "\r\n").encode()
    (world.home / "PLAN.md").write_bytes(plan)
    git(world.home, "init", "-qb", "main")
    commit(world.home, {})
    for item in ("T1", "T2"):
        landed.job(f"P-1.{item}", {item: "x\n"})
        landed.night("merge")
    landed.job("N-2", {"two": "2\n"})
    landed.night("merge")

    assert (world.home / "PLAN.md").read_bytes() == plan.replace(b"[ ]", b"[x]")
    assert ticked(world) == ["P-1", "N-2"]


def test_neither_of_two_orders_with_one_key_is_ticked(world, landed):
    landed.job("N-1", {"one": "1\n"})
    world.orders(order("N-1"), order("N-1", "Something else"))
    assert landed.json("merge")["ticked"] == ticked(world) == []


def test_naming_jobs_ticks_no_note_that_was_not_named(world, landed):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", changes="none")
    assert landed.json("merge", "N-1")["ticked"] == ["N-1"]
    assert landed.json("merge", "N-2")["ticked"] == ["N-2"]
