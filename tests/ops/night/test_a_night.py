"""Whole nights: the promises, and each way that a job can end."""

import os
from pathlib import Path

import pytest

from ops.rehearsal.model import Turn, closing
from tests.world import BRANCH, DATE, commit, fingerprint, order


@pytest.mark.slow
@pytest.mark.unforked
def test_two_orders_become_one_branch_and_a_dirty_checkout_is_untouched(world):
    tripwire = world.home / "a hook or filter ran"
    commit(world.repo, {".gitattributes": "*.txt filter=trap diff=trap merge=trap\n", "old.txt": "old\n"})
    (world.repo / "README.md").write_text("stashed\n")
    world.git("stash")
    world.git("switch", "-qc", "feature")
    (world.repo / "old.txt").write_text("staged\n")
    world.git("add", "old.txt")
    (world.repo / "README.md").write_text("half done\n")
    (world.repo / "scratch.txt").write_text("untracked\n")
    for hook in ("reference-transaction", "post-index-change", "pre-commit", "post-checkout"):
        (world.repo / ".git/hooks" / hook).write_text(f"#!/bin/sh\ntouch '{tripwire}'\n")
        (world.repo / ".git/hooks" / hook).chmod(0o755)
    for key in (
        "filter.trap.clean",
        "filter.trap.smudge",
        "diff.trap.textconv",
        "core.fsmonitor",
        "gpg.program",
    ):
        world.git("config", key, f"touch '{tripwire}'; cat")
    world.git("config", "commit.gpgsign", "true")
    world.charter("Prefer small changes.")
    world.orders(order("N-1", check="test -f one.txt"), order("N-2", needs="N-1"))
    world.script("N-1", Turn(run="cat README.md > one.txt", usd=0.5), Turn(closing(did="Wrote one.txt.")))
    world.does("N-2", "cp one.txt two.txt")
    before = fingerprint(world.repo)

    forecast = world.json("tonight")
    assert [job["id"] for job in forecast["jobs"]] == ["N-1", "N-2"]
    assert forecast["repos"][0]["uncommitted"] and forecast["max_cost_usd"] == 10.1
    assert not world.model.requests
    night = world.run(NIGHT_GIT_NAME="Night Owl", NIGHT_GIT_EMAIL="owl@example.com")

    assert fingerprint(world.repo) == before and not tripwire.exists()
    assert night["status"] == "ok" and 0.5 < night["cost_usd"] < 0.6
    assert [job["outcome"] for job in night["jobs"].values()] == ["done", "unchecked"]
    assert world.landed() == ["N-1", "N-2"]
    assert night["jobs"]["N-2"]["commit"] == world.git("rev-parse", BRANCH)
    assert world.git("show", f"{BRANCH}:two.txt") == "An app."
    assert world.git("log", "-1", "--format=%an %ae", BRANCH) == "Night Owl owl@example.com"
    assert world.git("show", f"refs/night/snapshots/{DATE}:README.md") == "half done"
    report = world.read(f"pm/nights/{DATE}.md")
    assert "Did: Wrote one.txt." in report and "failed before and passed after" in report
    assert "Wrote one.txt." in world.read(f"pm/nights/{DATE}-envelope.md")
    assert "Prefer small changes." in world.prompts("N-2")[0] and "Wrote one.txt." in world.prompts("N-2")[0]
    assert list(world.home.glob(f".night/attempts/{DATE}/N-1/1/transcript/**/*.jsonl"))
    assert not (world.home / "ALERT.md").exists()
    assert not list(Path(os.environ["NIGHT_STATE"]).glob("*/app-*"))

    asked = len(world.model.requests)
    assert world.run()["jobs"] == night["jobs"] and len(world.model.requests) == asked
    assert world.json("status")["status"] == "ok"
    assert "N-1: done" in world.night("log").stdout


def test_the_runner_decides_and_not_the_agent(world):
    world.charter(parallel=2, night_orders_per_night=9)
    world.orders(
        order("liar-1", check="test -f made"),
        order("cheat-1", check="test -f ignored/flag", attempts=1),
        order("idle-1", check="true"),
        order("mute-1"),
        order("stuck-1"),
        order("second-1", check="grep -x right answer || { echo WANTED RIGHT; exit 1; }"),
        order("reader-1", changes="none"),
        order("waiter-1", needs="liar-1"),
        order("vague-1", out_of_scope=None),
    )
    world.does("liar-1", "echo x > other", did="All tests pass.")
    world.script("liar-1", Turn(closing(did="All tests pass, really.")))
    world.does("cheat-1", "mkdir ignored; touch ignored/flag; echo x > decoy")
    world.script("idle-1", Turn(closing()))
    world.script("mute-1", Turn(run="echo x > mute"), Turn("Bye."))
    world.does("stuck-1", "echo half > half", blocked=True, need="Which database?")
    world.does("second-1", "echo wrong > answer")
    world.does("second-1", "echo right > answer")
    world.script("reader-1", Turn(closing(did="Read it all.")))

    night = world.run(exits=1)

    assert night["status"] == "partial"
    assert {key: (job["outcome"], job["reason"], job["attempts"]) for key, job in night["jobs"].items()} == {
        "liar-1": ("failed", "check", 2),
        "cheat-1": ("failed", "check", 1),
        "idle-1": ("failed", "no-change", 1),
        "mute-1": ("failed", "no-report", 1),
        "stuck-1": ("blocked", None, 1),
        "second-1": ("done", None, 2),
        "reader-1": ("unchecked", None, 1),
        "waiter-1": ("skipped", "needs", 0),
        "vague-1": ("skipped", "book", 0),
    }
    assert "WANTED RIGHT\n" in world.prompts("second-1")[1]
    assert world.landed() == ["second-1"]
    assert "other" in world.files(f"{BRANCH}-liar-1") and "half" in world.files(f"{BRANCH}-stuck-1")
    assert "partial" in world.read("ALERT.md")
    assert "night retry liar" in world.skipped()["liar-1"]["detail"]
    assert world.run(exits=1)["status"] == "partial"  # a run with nothing to do hides no failure
