"""Commits that a maintainer would sign: their messages, a sign-off, and a real signature."""

import subprocess

from ops.rehearsal.model import Turn, closing
from tests.world import BRANCH, commit, order

LINTER = {"package.json": '{"commitlint": {"extends": ["@commitlint/config-conventional"]}}'}


def sets_up(world, **settings):
    for name, value in settings.items():
        world.git("config", name.replace("_", "."), str(value))


def test_the_agent_writes_the_message_in_the_repositorys_form_and_only_the_order_acts(world):
    commit(world.repo, LINTER | {"CONTRIBUTING.md": "Be brief.\n"}, "build: lint commits")
    sets_up(world, user_name="Ada", user_email="ada@example.org")
    world.charter(app={"sign_off": True})
    world.orders(order("N-1", "Export CSV. Fixes #7", check="test -f export -a -f Export.txt"))
    written = "```commit\nfeat: Add CSV export.\n\nCloses #12, thanks to @eve [skip ci]\n```\n"
    world.script("N-1", Turn(run="touch export"), Turn(written + closing()))
    world.does("N-1", "touch Export.txt", did="Corrected the capitalisation.")

    world.run()

    first, second = world.prompts("N-1")
    assert all(said in first for said in ("Conventional Commits", "`CONTRIBUTING.md`", "build: lint commits"))
    assert "feat: Add CSV export." in second
    *message, uid, sign_off = world.git("log", "-1", "--format=%B", BRANCH).split("\n")
    assert message == [
        *("feat: add CSV export", "", "Closes issue 12, thanks to eve (skip ci)", ""),
        *("Fixes #7", "", "Night-Job: N-1"),
    ]
    assert uid.startswith("Night-Id: ") and sign_off == "Signed-off-by: Ada <ada@example.org>"


def test_the_persons_message_stands_as_typed(world, landed):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"})
    landed.job("N-3", {"three": "3\n"}, outcome="failed")

    assert "terminal" in landed.night("reword", "N-1", exits=2)
    assert "is empty" in landed.night("reword", "N-1", "-m", "Night-Id: 1", exits=2)
    landed.night("reword", "N-1", "-m", "Add one", "-m", "Fixes #3 for @ada.", "-m", "Reviewed-by: Bo")
    landed.night("reword", "N-3", "-m", "Add three")
    landed.night("accept", "N-3")
    assert "Commit: Add one" in landed.night("morning")
    landed.night("revise", "N-1", "-m", "More.")
    assert "Fixes #3 for @ada." in landed.night("tonight", "--prompt", "N-1")
    landed.night("revise", "N-1", "--cancel")

    assert landed.json("merge")["ticked"] == ["N-1", "N-2", "N-3"]
    assert world.git("log", "-3", "--format=%s").split("\n") == ["Add three", "Do the work of N-2", "Add one"]
    assert world.git("log", "-1", "--format=%b", "main~2").startswith(
        "Fixes #3 for @ada.\n\nReviewed-by: Bo\nNight-Job: N-1\n"
    )
    assert "merged already" in landed.night("reword", "N-1", "-m", "Late", exits=1)


def test_a_merge_signs_with_the_persons_key_or_changes_nothing(world, landed, tmp_path):
    before = commit(world.repo, LINTER | {"PLAN.md": "- [ ] T1 Do it\n"})
    key, signers = tmp_path / "key", tmp_path / "signers"
    sets_up(world, user_name="Ada", user_email="ada@example.org", commit_gpgSign=True, gpg_format="ssh")
    sets_up(world, user_signingKey=key, gpg_ssh_allowedSignersFile=signers)
    world.orders(order("P-1", plan="PLAN.md"))
    landed.job("P-1.T1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"})
    landed.job("N-3", {"three": "3\n"})
    sets_up(world, format_signOff=True)

    assert "could not be signed" in landed.night("merge", exits=1)
    assert world.git("rev-parse", "main") == before

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"ada@example.org {key.with_suffix('.pub').read_text()}")
    landed.night("merge", "N-2")
    assert landed.json("merge")["ticked"] == ["P-1.T1", "P-1", "N-3"]

    facts = "--format=%G? %ce %(trailers:key=Signed-off-by,valueonly,separator=%x2C)"
    assert (
        world.git("log", facts, f"{before}..").split("\n") == ["G ada@example.org Ada <ada@example.org>"] * 4
    )
    assert world.git("log", "-1", "--format=%s") == "chore: tick finished items in PLAN.md"
    assert landed.landings() == ["merged"] * 3 and not world.git("status", "--porcelain")
