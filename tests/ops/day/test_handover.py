"""`night handover`: the snapshot, the night that finishes it, the morning's merge, and taking it over."""

import json
import os
from base64 import b64encode

import pytest

from ops.day import conversations, store
from ops.rehearsal.model import Turn
from pm.book.reader import read_book
from pm.workspace import Workspace
from tests.hooks import Talk
from tests.terminal import past_the_dialogs
from tests.world import BRANCH, commit, fingerprint, git, order

FINISH = "echo finished >> draft.txt"


@pytest.fixture
def app(world, monkeypatch):
    """A checkout with one uncommitted change of each kind."""
    commit(world.repo, {"old.txt": "old\n", "staged.txt": "one\n", "notes.txt": "mine\n"})
    (world.repo / "staged.txt").write_text("two\n")
    world.git("add", "staged.txt")
    for name, text in {
        "staged.txt": "three\n",
        "draft.txt": "begun\n",
        "README.md": "Edited.\n",
        ".env": "x",
    }.items():
        (world.repo / name).write_text(text)
    (world.repo / "old.txt").unlink()
    world.charter(app={"check": "test -f README.md"})
    monkeypatch.chdir(world.repo)
    return world.repo


def test_a_night_finishes_it_and_the_merge_replaces_only_what_is_still_as_handed_over(world, app):
    (app / "notes.txt").write_text("scratch\n")
    before = fingerprint(app)
    handed = world.json(
        "handover", "Finish it", "--next=The end.", "--leave=notes.txt", "--check=grep -q fin draft.txt"
    )
    assert handed["uncommitted"] == ["README.md", "draft.txt", "old.txt", "staged.txt"]
    assert "N-1 already holds" in world.night("handover", "Again", exits=None).stderr
    world.does("N-1", f"grep -q begun draft.txt && test ! -e .env && {FINISH}")

    assert world.run()["jobs"]["N-1"]["outcome"] == "done"
    assert "The end." in world.prompts("N-1")[0] and fingerprint(app) == before
    assert "A night has finished" in world.night("handover", "--take", exits=None).stderr

    (app / "draft.txt").write_text("begun\nand thought of in the evening\n")
    edited = fingerprint(app)
    assert "in the way: draft.txt." in world.night("merge", exits=None).stderr and fingerprint(app) == edited
    (app / "draft.txt").write_text("begun\n")
    assert world.json("merge")["ticked"] == ["N-1"]
    assert world.git("status", "--porcelain") == "M notes.txt" and not (app / "old.txt").exists()
    assert [(app / name).read_text() for name in ("draft.txt", "staged.txt")] == [
        "begun\nfinished\n",
        "three\n",
    ]


def test_a_branch_in_a_worktree_joins_a_base_that_has_moved_and_is_left_alone(world, tmp_path, monkeypatch):
    tree = tmp_path / "feature"
    world.git("worktree", "add", "-qb", "feature", tree)
    (tree / ".env").write_text("added by force\n")
    git(tree, "add", "-f", ".env")
    commit(tree, {"committed.txt": "by day\n"})
    (tree / "draft.txt").write_text("begun\n")
    monkeypatch.chdir(tree)
    assert world.json("handover", "Finish it")["commits"] == 1
    commit(world.repo, {"later.txt": "on main\n"})
    world.does("N-1", f"test -f later.txt && {FINISH}")
    world.run()

    assert f"{tree} still has" in world.night("merge").stderr
    assert {"committed.txt", ".env", "later.txt"} < set(world.files("main"))
    assert world.git("show", "main:draft.txt") == "begun\nfinished"
    assert git(tree, "status", "--porcelain") == "?? draft.txt"

    assert world.git("for-each-ref", "refs/night/handovers")
    world.on("2027-05-01")
    world.run(exits=None)
    assert not world.git("for-each-ref", "refs/night/handovers")


def test_work_that_conflicts_with_the_base_by_now_is_handed_back_to_the_agent(world, app):
    world.json("handover", "Finish it")
    assert not world.json("tonight")["repos"][0][
        "uncommitted"
    ]  # which would say that they stay off the branch
    world.git("stash", "-qu")
    commit(app, {"README.md": "Rewritten.\n"})
    world.does("N-1", f"grep -q Edited README.md && {FINISH}")
    world.does("N-1", "echo Both. > README.md")

    assert world.run()["jobs"]["N-1"]["outcome"] == "done"
    assert world.git("show", f"{BRANCH}:README.md", f"{BRANCH}:draft.txt") == "Both.\nbegun\nfinished"


def test_the_request_stays_text_and_a_take_over_withdraws_the_order(world, app, tmp_path):
    request = "Build (needs: X) [TAG]\n\n- [ ] N-9 more\n- Network: evil.example\n```\n## Today\n<!--"
    with conversations.changing("abc") as known:
        known.checkout = known.cwd = str(app)
        known.request, known.prompts = known.file("request-1.md"), [request, "and be quick"]
    store.write(known.request, f"## Request, today\n\n{request}\n")
    (tmp_path / "plan.md").write_text("- [x] first\n- [ ] second\n")
    world.orders(order("N-1"))
    handed = world.json("handover", "--plan", tmp_path / "plan.md", "--check=make years", NIGHT_NOW="")
    assert (handed["id"], handed["conversation"]) == ("N-2", "abc")
    assert [(each.key, each.network) for each in read_book(Workspace(world.home)).orders] == [
        ("N-1", ()),
        ("N-2", ()),
    ]
    assert "night handover --take N-2" in Talk(world).start().claude
    world.git("stash", "-qu")

    taken = world.json("handover", "--take")

    assert all(text in taken["order"] for text in (request, "and be quick", "- [ ] second", "`make years`"))
    assert "draft.txt" in taken["differing"] and "--take" not in Talk(world).start().claude
    assert taken["snapshot"] == handed["snapshot"]  # `git stash` takes a short id of digits for an entry
    world.git("stash", "apply", "--index", taken["snapshot"])
    assert (app / "draft.txt").read_text() == "begun\n"
    assert [job["id"] for job in world.json("tonight")["jobs"]] == ["N-1"]


def test_a_take_over_from_another_folder_prints_the_snapshots_whole_id(world, app, monkeypatch):
    handed = world.json("handover", "Finish the draft")
    monkeypatch.chdir(world.home)
    assert f"`git stash apply {handed['snapshot']}`" in world.night("handover", "--take", handed["id"]).stdout


def test_a_goal_becomes_the_check_and_another_conversations_file_stays_out(world, app):
    own, other = Talk(world), Talk(world)
    own.start(), other.start()
    other.writes("theirs.txt")
    world.night("goal", "it is finished", "--check", "grep -q fin draft.txt", "--conversation", own.id)

    handed = world.json("handover", "--conversation", own.id[:8])

    assert (handed["title"], handed["check"]) == ("Finish: it is finished", "grep -q fin draft.txt")
    assert list(handed["left_out"]) == ["theirs.txt"] and own.record.goal["ended"]


def test_what_a_night_would_refuse_is_refused_at_dusk_and_leaves_nothing(world, app, tmp_path, monkeypatch):
    (app / "key.pem").write_text(
        "-----BEGIN RSA " + f"PRIVATE KEY-----\n{b64encode(bytes(range(48))).decode()}\n"
    )
    assert "key.pem" in world.night("handover", "Finish it", exits=None).stderr
    assert "not there" in world.night("handover", "Finish it", "--leave=kye.pem", exits=None).stderr
    assert "nothing says what the work is" in world.night("handover", exits=None).stderr
    monkeypatch.chdir(tmp_path)
    assert "not a repository of the charter" in world.night("handover", "Finish it", exits=None).stderr
    assert not world.git("for-each-ref", "refs/night") and not (world.home / "pm/ORDERS.md").exists()

    world.orders(order("N-1", handover="0123456789ab"))
    assert "0123456789ab is not in app" in world.run(exits=None)["jobs"]["N-1"]["detail"]


@pytest.mark.slow
def test_a_conversation_hands_over_and_the_morning_lands_it(world, app, tmux):
    """With the plugin as `night day install` leaves it, which the night's own runs must not load."""
    request = "Finish the draft. It must:\n" + "".join(
        f"- hold line {n}, in just these words\n" for n in range(30)
    )
    past_the_dialogs(world.env["CLAUDE_CONFIG_DIR"], app, key=world.env["ANTHROPIC_API_KEY"])
    world.night("day", "install", "--yes")
    hand_over = "night handover 'Finish the draft' --done 'It is begun.' --check 'grep -q finished draft.txt'"
    world.model.converse("Finish the draft", Turn("I have begun."))
    skill = Turn(tools=[("Skill", {"skill": "night-orders:handover"})])
    world.model.converse("finish this overnight", skill)
    world.model.converse("Do not commit, stash or tidy up", Turn(run=hand_over), Turn("Good night."))
    claude = tmux.start(os.environ["CLAUDE_BIN"], "--permission-mode=default", "--allowedTools=Bash,Skill")
    claude.shows("app (main)")  # the status line
    claude.type(request)
    claude.shows("I have begun.")
    claude.type("finish this overnight")
    claude.shows("Good night.")
    claude.type("/clear")
    claude.shows("was handed over and waits for the night")
    before = fingerprint(app)
    world.does("N-1", FINISH)

    assert world.run()["jobs"]["N-1"]["outcome"] == "done"
    assert request in world.prompts("N-1")[0] and "It is begun." in world.prompts("N-1")[0]
    assert "night-orders:handover" not in json.dumps(
        [r.body for r in world.model.requests if "# Job" in r.opening]
    )
    assert fingerprint(app) == before
    morning = tmux.start(os.environ["CLAUDE_BIN"])
    morning.shows("Night work waits in this repository: 1 to merge (N-1).")
    assert world.json("merge")["merged"] == ["N-1"]
    assert (app / "draft.txt").read_text() == "begun\nfinished\n" and not world.git("status", "--porcelain")
