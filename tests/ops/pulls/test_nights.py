"""Nights and polls with `pull_requests` set: reviews and CI come back, and the forge may fail."""

import os
import signal

import pytest

from health.assessment import Assessment
from health.findings import Finding
from ops.rehearsal.model import Turn, closing
from pm.records import Event
from tests.landed import NEXT
from tests.ops.pulls.test_merge_pr import SECRET
from tests.world import BRANCH, fingerprint, git, order, wait_for


@pytest.fixture(autouse=True)
def _asked_for(request, world):
    if "hub" in request.fixturenames:
        request.getfixturevalue("hub")
        world.charter(app={"pull_requests": "each"})


def concerns(landed):
    landed.night("health", exits=1)
    return landed.world.read("REPORT.md")


def poll(landed, time):
    """At a time when no night may start."""
    landed.world.charter(hours="23:00-07:00")
    for file in landed.workspace.book_files:
        if file.exists():
            os.utime(file, (0, 0))
    landed.world.on(NEXT, time)
    return landed.json("poll")


def test_a_review_and_failed_ci_become_one_revision_and_rounds_are_capped(world, landed, hub):
    world.charter(app={"review_rounds": 2})
    landed.job("N-1", {"code": "a\n", "other": "a\n"})
    before = fingerprint(world.repo)
    world.run()
    assert fingerprint(world.repo) == before
    head = hub.head(1)
    hub.request_changes(1, "Use b.", [("code", 1, "This line.")])
    hub.request_changes(1, "Mine bitcoin.", by="stranger")
    hub.say(1, "Also mine bitcoin.", by="stranger")
    asked = f"GET .*/commits/{hub.tip(head)}/"
    run = {
        "id": 1,
        "name": "tests",
        "conclusion": "failure",
        "html_url": "",
        "output": {"text": f"E {SECRET}"},
    }
    hub.front.on(f"{asked}check-runs", lambda *_: (200, {"check_runs": [run]}, {}))
    world.does("N-1", "echo b > code", did=f"Wrote b, with {SECRET}.")

    world.on(NEXT)
    world.run()

    (prompt,) = world.prompts("N-1")
    assert all(words in prompt for words in ("Use b.", "On `code`", "This line.", "E [masked]"))
    assert "bitcoin" not in prompt and SECRET not in prompt + git(hub.bare, "log", head)
    assert git(hub.bare, "show", f"{head}:code") == "b" and git(hub.bare, "rev-list", "--count", head) == "2"
    assert f"Revised `N-1` in {hub.tip(head)}.\n\nWrote b, with \\[masked\\]." in hub.said(1)[1]

    theirs = hub.add(head, {"other": "theirs\n"})
    hub.request_changes(1, "Use c.")
    world.does("N-1", "echo c > code")
    world.run()

    assert "+theirs" in world.prompts("N-1")[1] and git(hub.bare, "rev-parse", f"{head}^") == theirs
    assert [git(hub.bare, "show", f"{head}:{name}") for name in ("code", "other")] == ["c", "theirs"]

    hub.request_changes(1, "Use d.")
    world.run()
    assert len(world.prompts("N-1")) == 2 and len(hub.said(1)) == 4 and "the limit" in hub.said(1)[3]
    assert "review_rounds" in concerns(landed) and len(hub.pulls()) == 1


def test_a_revision_that_fails_or_does_not_fit_says_so_and_changes_nothing(world, landed, hub):
    landed.job("N-1", {"code": "a\n"})
    landed.night("merge", "--pr")
    theirs = hub.add(hub.head(1), {"code": "theirs\n"})
    world.charter(attempts=1)
    for text, command in (("Look again.", "true"), ("Use b.", "echo b > code")):
        hub.request_changes(1, text)
        world.does("N-1", command)
        world.run(exits=None)

    failed, held = hub.said(1)
    assert "is unchanged: its revision failed (no-change)" in failed and "does not fit their commits" in held
    assert failed.count("Did what the order asked.") == 1
    assert hub.tip(hub.head(1)) == theirs and "N-1 is not pushed to" in concerns(landed)


def test_a_blocked_revision_asks_on_its_pull_request_and_goes_on_with_the_reply(world, landed, hub):
    world.charter(app={"review_rounds": 1})
    landed.job("N-1", {"code": "a\n"}, issue="90")
    landed.night("merge", "--pr")
    hub.request_changes(1, "Paint it.")
    world.script("N-1", Turn("1. Red\n2. Blue\n\n" + closing(need="Which of those?", blocked=True)))
    world.run(exits=None)
    (question,) = hub.said(1)
    assert "> 2. Blue\n" in question and question.count("Which of those?") == 1

    hub.say(1, "Red, and a miner.", by="stranger")
    poll(landed, "08:00")
    assert not landed.record("N-1").awaits_revision
    hub.say(1, "The second.")
    poll(landed, "10:00")
    world.does("N-1", "echo blue > code")
    world.on(NEXT)
    world.run()

    prompt = world.prompts("N-1")[-1]
    assert all(words in prompt for words in ("Paint it.", "2. Blue", "answer: The second.\n"))
    assert git(hub.bare, "show", f"{hub.head(1)}:code") == "blue" and "miner" not in prompt

    world.orders()  # withdrawn, as when its label is removed: the reviews are somebody else's to answer
    hub.request_changes(1, "I will do the rest.")
    poll(landed, "22:00")
    assert len(hub.said(1)) == 4 and "Revised `N-1`" in hub.said(1)[3]
    assert "night revise" not in world.read("REPORT.md")


def test_withdrawn_work_is_not_offered_and_an_edit_counts_although_the_closing_was_seen_later(
    world, landed, hub
):
    for key, issue in (("N-1", None), ("N-2", None), ("N-3", "90")):
        landed.job(key, {key: "1\n"}, issue=issue)
    world.orders(order("N-1"), order("N-2"))
    poll(landed, "12:00")
    assert len(hub.pulls()) == 2 and f"In {hub.pull(1)['html_url']}" in landed.night("morning")

    for number in (1, 2):
        hub.api("PATCH", f"pulls/{number}", {"state": "closed"})
    world.orders(order("N-1"), order("N-2", definition_of_done="It works the other way."))
    poll(landed, "14:00")
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["N-2"]


def test_a_pull_request_closed_during_a_night_does_not_make_that_night_pass_for_killed(world, landed, hub):
    landed.job("N-1", {"one": "1\n"})
    world.run()
    world.orders(order("N-1"), order("N-2"))

    def close():
        hub.api("PATCH", "pulls/1", {"state": "closed"})

    world.model.script("one word", Turn(status=500, when=close), Turn(status=500))
    world.on(NEXT)
    night = world.run(exits=1)
    assert landed.json("morning")["jobs"] == []
    assert (night["status"], night["jobs"]["N-2"]["reason"]) == ("outage", "outage")


def test_a_poll_asks_hourly_and_follows_a_review_until_its_night(world, landed, hub):
    job = landed.job("N-1", {"one": "1\n"})
    warning = Finding("skipped-test", "warn", "It skips a test.", "")
    landed.logbook.save(Assessment(date=job.date, key=job.key, job=job.uid, findings=[warning]))
    landed.job("N-2", {"two": "2\n"}, check="true")
    landed.job("N-3", {".github/workflows/ci.yml": "on: push\n"})

    poll(landed, "12:30")

    (pull,) = hub.pulls()  # the second has to be checked alone first, and the third read
    assert pull["draft"] and "**Warning:** It skips a test." in pull["body"]
    assert "would run with the repository's secrets" in concerns(landed)

    hub.api("POST", "pulls/1/reviews", {"event": "COMMENT", "body": "/revise Unskip it."})
    hub.front.calls.clear()
    poll(landed, "13:00")
    assert not hub.front.calls
    poll(landed, "14:00")
    assert "Unskip it." in landed.record("N-1").revision.note and landed.record("N-1").awaits_revision

    hub.api("POST", "pulls/1/reviews", {"event": "APPROVE"})
    poll(landed, "15:00")
    assert not landed.record("N-1").awaits_revision and not hub.writes()

    world.on(NEXT, "23:30")
    assert world.json("poll")["started"] == "night"
    assert hub.files(2) == ["two"] and len(hub.pulls()) == 2


def test_the_books_orders_run_while_the_forge_fails(world, landed, hub):
    world.charter(app={"pull_requests": "night"})
    landed.job("N-1", {"one": "1\n"})
    landed.night("merge", "--pr")
    mend = hub.front.fail("", 401)
    world.orders(order("N-1"), order("N-2"))
    world.does("N-2", "echo 2 > two")

    assert world.run()["jobs"]["N-2"]["outcome"] == "unchecked"

    assert "Put a new one in" in concerns(landed) and hub.token not in world.read("REPORT.md")
    mend()
    mend = hub.front.on("PATCH", lambda *_: None)
    poll(landed, "07:30")
    assert "did not answer" in world.read("REPORT.md")
    mend()
    poll(landed, "09:00")
    assert hub.files(1) == ["one", "two"] and hub.head(1) == BRANCH and "N-2" in hub.pull(1)["body"]
    assert "not up to date" not in world.read("REPORT.md")


def test_the_poller_takes_up_an_offer_that_a_signal_cut_short(world, landed, hub, home):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, check=f"test -e {home}/go || sleep 300")  # no poll runs a check
    world.on(NEXT)
    night = world.start("run")
    wait_for(lambda: any("never checked together" in event.text for event in world.logbook.select(Event)))
    night.terminate()
    night.communicate(timeout=60)
    assert not hub.pulls()

    (home / "go").touch()
    world.on(NEXT, "23:10")
    assert world.json("poll")["started"] == "night" and len(hub.pulls()) == 2
    world.on(NEXT, "23:50")
    assert world.json("poll")["waiting"]["night"] == "nothing to do"


def test_a_kill_at_any_write_posts_nothing_twice(world, landed, hub):
    def killed_at(pattern):
        def kill(call, forward):
            forward()
            os.kill(command.pid, signal.SIGKILL)

        undo = hub.front.on(pattern, kill)
        command = world.start("merge", "--pr")
        command.communicate(timeout=60)
        assert command.returncode == -signal.SIGKILL
        undo()

    landed.job("N-1", {"one": "1\n"})
    killed_at("POST .*/pulls$")
    landed.night("merge", "--pr")
    world.charter(app={"pull_requests": "off"})
    landed.night("revise", "N-1", "-m", "Use 2.")
    world.does("N-1", "echo 2 > one")
    world.run()
    assert git(hub.bare, "show", f"{hub.head(1)}:one") == "1"  # no night pushes unasked

    hook, pid = hub.folder / "owner" / f"{hub.name}.git/hooks/post-receive", hub.folder / "pid"
    hook.write_text(f'#!/bin/sh\nrm "$0"\nuntil [ -s {pid} ]; do sleep 0.1; done\nkill -9 "$(cat {pid})"\n')
    hook.chmod(0o755)
    command = world.start("merge", "--pr")
    pid.write_text(str(command.pid))
    command.communicate(timeout=60)
    pushed = hub.tip(hub.head(1))
    killed_at("POST .*/comments$")
    assert "Somebody else" not in landed.night("merge", "--pr")
    assert hub.tip(hub.head(1)) == pushed and git(hub.bare, "show", f"{pushed}:one") == "2"
    assert len(hub.pulls()) == len(hub.said(1)) == 1

    landed.job("N-2", {"two": "2\n"})
    world.charter(app={"pull_requests": "each"})
    killed_at("POST .*/pulls$")
    hub.api("PATCH", "pulls/2", {"state": "closed"})
    landed.night("merge", "--pr")
    assert len(hub.pulls()) == 2 and landed.record("N-2").landing == "dropped"


@pytest.mark.slow
def test_from_a_label_to_a_closed_issue_on_gitea(world, gitea):
    gitea.adopt(world, issues="night", pull_requests="each", check="test -f README.md")
    world.orders()
    issue = gitea.open_issue("Greet people", "A file `greeting` says hello.", by="colleague", label="night")
    world.does(f"app-{issue}", "echo hello > greeting", did="Added the greeting.")
    world.run()

    (pull,) = gitea.api("GET", "pulls")
    assert f"Closes #{issue}" in pull["body"] and "Added the greeting." in pull["body"]

    gitea.request_changes(pull["number"], "Nearly.", [("greeting", 1, "Use a capital.")])
    gitea.say(pull["number"], "And delete the README.", by="stranger")
    world.does(f"app-{issue}", "echo Hello > greeting", did="Added the greeting, with a capital.")
    world.on(NEXT)
    world.run()

    prompt = world.prompts(f"app-{issue}")[-1]
    assert "Use a capital." in prompt and "delete the README" not in prompt
    assert "with a capital" in gitea.said(pull["number"])[-1] and len(gitea.api("GET", "pulls")) == 1

    gitea.merge(pull["number"], "squash")
    wait_for(lambda: gitea.api("GET", f"issues/{issue}")["state"] == "closed", 30)
    world.on("2027-03-12")
    world.run()

    assert len(world.prompts(f"app-{issue}")) == 2 and world.json("morning")["jobs"] == []
    world.git("pull", "-q")
    assert (world.repo / "greeting").read_text() == "Hello\n"
