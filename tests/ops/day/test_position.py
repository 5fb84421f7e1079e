"""What Claude is told as a conversation starts."""

from tests.hooks import Talk
from tests.world import commit, git, make_repo, order


def test_the_position_is_measured_and_needs_no_workspace(world, tmp_path):
    talk = Talk(world, NIGHT_HOME=str(tmp_path / "none"))
    commit(world.repo, {"on-main": ""})
    world.git("switch", "-qc", "export", "HEAD~")
    commit(world.repo, {"a": ""})
    head = commit(world.repo, {"b": ""}, "Add b")
    for name in ("README.md", "line\nbreak", *(f"new-{n}" for n in range(200))):
        (world.repo / name).write_text("changed")
    index = (world.repo / ".git/index").read_bytes()

    answer = talk.start()

    where, changed, untracked = answer.claude.splitlines()
    assert where == f'On branch export at {head[:9]} "Add b", 2 ahead of main and 1 behind.'
    assert changed == "Changed: 1 file (README.md)."
    assert untracked.startswith("Untracked: 201 files (line break, ") and untracked.endswith("193 more).")
    assert not answer.person and (world.repo / ".git/index").read_bytes() == index

    talk.cwd = tmp_path / "logins"
    assert not talk.start().claude
    git(talk.cwd, "init", "-qb", "main")
    assert talk.start().claude.startswith("On branch main, with no commit yet.")


def test_night_work_is_named_in_every_worktree_of_its_repository_alone(world, tmp_path):
    world.orders(order("N-1", check="true"))
    world.does("N-1", "echo one >one")
    world.run()
    world.git("worktree", "add", "-q", tmp_path / "linked")

    answer = Talk(world, tmp_path / "linked").start()

    assert answer.person.startswith("Night work waits in this repository: 1 to merge (N-1).")
    assert answer.claude.endswith(answer.person)
    assert "Night work" not in Talk(world, make_repo(tmp_path / "other")).start().claude


def test_instructions_over_the_budget_are_named_with_their_imports(world, tmp_path):
    talk = Talk(world, NIGHT_HOME=str(tmp_path / "none"))
    files = {
        "CLAUDE.md": "\ufeffSee @docs/style.md, but not `@unread.md`.\r\n",
        "docs/style.md": "@../CLAUDE.md\n" + "x" * 20_000,
        "unread.md": "x" * 50_000,
        ".claude/rules/sql.md": "---\npaths: ['*.sql']\n---\n" + "x" * 50_000,
    }
    commit(world.repo, files)
    assert not talk.start().person
    (tmp_path / "logins/claude/CLAUDE.md").write_text("x" * 6_000)
    warning = talk.start().person
    assert "26 KB, over the budget of 24 KB" in warning and "docs/style.md (20 KB)" in warning
    assert not talk.start("compact").person
    talk.env["NIGHT_INSTRUCTIONS_KB"] = "30"
    assert not talk.start().person
