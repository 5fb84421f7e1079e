"""`night merge --pr`, with and without `--each`."""

import os
import subprocess
import time

from ops.git.repository import Repository
from pm.pulls.records import FirstFormat
from tests.landed import NEXT
from tests.servers import FOLDER
from tests.world import BRANCH, commit, git, order

SECRET = "ghp_" + "a1B2c3" * 6


def test_one_pull_request_follows_the_branch_and_ticks_only_once_merged(world, landed, hub):
    job = landed.job("N-1", {"code": "1\n"}, said=f"Asked @everyone. Fixes #7 with {SECRET}.")
    base = world.git("rev-parse", "main")

    result = landed.json("merge", "--pr")

    offered = {"repo": "app", "base": "main", "commit": hub.tip(BRANCH), "jobs": ["N-1"]}
    assert result == {
        "merged": [],
        "ticked": [],
        "repos": [offered | {"pull_request": hub.pull(1)["html_url"]}],
    }
    assert world.git("rev-parse", "main") == base and not world.git("diff", job.commit, hub.tip(BRANCH))
    assert "Asked `@everyone`. Fixes `#7` with \\[masked\\]." in hub.pull(1)["body"]
    assert SECRET not in git(hub.bare, "log", BRANCH)

    hub.api("PATCH", "pulls/1", {"body": "Mine.\n\n" + hub.pull(1)["body"]})
    commit(world.repo, {"day": "x\n"})
    landed.open(NEXT)
    landed.job("N-2", {"two": "2\n"})
    assert "1 commit of main that you had not pushed" in landed.night("merge", "--pr")
    landed.night("merge", "--pr", "N-1")

    (pull,) = hub.pulls()
    assert pull["title"].endswith("N-1, N-2") and pull["body"].startswith("Mine.") and "N-2" in pull["body"]
    assert hub.files(1) == ["code", "day", "two"]

    world.git("push", "-q", "origin", "main")
    hub.squash(1, code="as the maintainer likes it\n")  # which git alone cannot recognise
    assert landed.json("merge") == {"merged": [], "ticked": ["N-1", "N-2"], "repos": []}

    landed.open("2027-03-12")  # with no pull, the next night still builds on the merged work
    landed.job("N-3", {"three": "3\n"})
    assert world.git("show", "night/2027-03-12:code") == "as the maintainer likes it"
    landed.night("merge", "--pr")
    assert hub.files(2) == ["three"]


def test_work_merged_remotely_stays_under_later_nights_while_the_bases_differ(world, landed, hub):
    landed.job("N-1", {"one": "1\n"})
    landed.night("merge", "--pr")
    hub.squash(1)
    mine = commit(world.repo, {"unpushed": "x\n"})

    assert landed.json("merge")["ticked"] == ["N-1"] and world.git("rev-parse", "main") == mine
    landed.open(NEXT)
    assert {"one", "unpushed"} <= set(world.files(f"night/{NEXT}"))


def test_each_order_gets_its_own_and_a_plan_one(world, landed, hub):
    template = "## Description\n<!-- Why? -->\n\n## Testing\n\n- [ ] I signed the CLA\n"
    plan = "- [ ] T1 First\n- [ ] T2 Second\n- [ ] T3 Third\n"
    commit(world.repo, {".github/PULL_REQUEST_TEMPLATE.md": template, "PLAN.md": plan})
    world.git("push", "-q", "origin", "main")
    commit(world.repo, {"private": "x\n"})
    world.charter(app={"pull_request_labels": ["robot"]})
    world.orders(order("P-1", "The whole plan", plan="PLAN.md", issue="91"))
    landed.job("N-1", {"one": "1\n"}, issue="90")
    landed.job("P-1.T1", {"t1": "1\n"})
    landed.job("P-1.T2", {"t2": "1\n"})
    landed.job("N-2", {"two": "2\n"}, needs="N-1")
    landed.job("N-3", {"three": "3\n"}, needs="N-1, P-1.T1")

    assert len(landed.json("merge", "--pr", "--each")["repos"]) == 4

    one, planned, two, three = hub.pulls()
    assert [hub.files(n) for n in (1, 2, 3, 4)] == [["one"], ["t1", "t2"], ["two"], ["one", "t1", "three"]]
    assert one["head"]["ref"] == two["base"]["ref"] and "Stacked on #1" in two["body"]
    assert "holds the commits of #1, #2" in three["body"] and "Closes" not in three["body"]
    assert planned["title"] == "The whole plan" and "Part of #91" in planned["body"]
    said = ("## Description", "It.", "## Testing", "Judge: not judged", "- [ ] I signed", "Closes #90")
    assert sorted(said, key=one["body"].index) == list(said)
    assert [label["name"] for label in one["labels"]] == ["robot"] and not one["draft"]

    hub.front.calls.clear()
    tips = git(hub.bare, "show-ref")
    landed.open(NEXT)
    landed.night("merge", "--pr", "--each")
    assert not hub.writes() and git(hub.bare, "show-ref") == tips

    landed.job("P-1.T3", {"t3": "1\n"})
    hub.squash(1)
    assert landed.json("merge", "--pr", "--each")["ticked"] == ["N-1"]
    assert hub.pull(3)["base"]["ref"] == "main" and "Stacked" not in hub.pull(3)["body"]
    assert [hub.files(n) for n in (2, 3, 4)] == [["t1", "t2", "t3"], ["two"], ["three"]]
    assert "Closes #91" in hub.pull(2)["body"] and len(hub.pulls()) == 4


def test_closed_means_dropped_and_dropped_means_closed(world, landed, hub):
    for key, needs in (("N-1", None), ("N-2", "N-1"), ("N-3", None), ("N-4", "N-3")):
        landed.job(key, {key: "1\n"}, needs=needs)
    landed.night("merge", "--pr", "--each")
    hub.api("PATCH", "pulls/1", {"state": "closed"})
    hub.squash(4)  # into the one under it

    assert "dropped: N-1, N-2. To undo that: night accept N-1 N-2" in landed.night("merge", "--pr", "--each")

    assert landed.landings() == ["dropped", "dropped", "pending", "pending"] and len(hub.pulls()) == 4
    assert hub.pull(2)["state"] == "closed" and "its work was dropped" in hub.said(2)[0]
    assert hub.files(3) == ["N-3", "N-4"] and "N-4" in hub.pull(3)["body"]

    hub.api("PATCH", "pulls/1", {"state": "open"})
    landed.night("accept", "N-1")
    hub.squash(3)
    result = landed.json("merge", "--pr", "--each")
    assert result["ticked"] == ["N-3", "N-4"] and result["repos"][0]["pull_request"].endswith("/1")


def test_work_that_fails_alone_is_held_back_and_holds_up_no_other(world, landed, hub):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, check="test -f one")

    said = landed.night("merge", "--pr", "--each", exits=1)

    assert "N-2 is not offered" in said and "offered N-1" in said and len(hub.pulls()) == 1
    assert "goes with --pr" in landed.night("merge", "--each", exits=2)


def test_a_pull_request_of_an_earlier_version_goes_on_and_keeps_a_colleagues_commit(world, landed, hub):
    landed.job("N-1", {"one": "1\n"})
    pushed = landed.job("N-2", {"two": "2\n"}).commit
    world.git("push", "-q", "origin", BRANCH)
    hub.api("POST", "pulls", {"head": BRANCH, "base": "main", "title": "Night of", "body": "### Old"})
    landed.logbook.remember("pull-request:app", FirstFormat(BRANCH, ["", pushed]))
    theirs = hub.add(BRANCH, {"review": "x\n"})
    landed.open(NEXT)
    landed.job("N-3", {"three": "3\n"})

    assert "Somebody else has pushed" in landed.night("merge", "--pr", "N-3")

    assert hub.files(1) == ["one", "review", "three", "two"] and hub.tip(BRANCH) != theirs
    assert git(hub.bare, "rev-parse", f"{BRANCH}^") == theirs and "### Old" not in hub.pull(1)["body"]
    assert len(hub.pulls()) == 1


def test_it_needs_only_ghs_login_and_names_what_is_missing(world, landed, hub, tmp_path):
    landed.job("N-1", {"one": "1\n"})
    world.charter(app={"forge": {"url": hub.front.url}})
    world.env |= {"PATH": f"{os.environ['PATH']}:{FOLDER / 'bin'}", "GH_CONFIG_DIR": str(tmp_path)}
    world.env |= {"GH_NO_UPDATE_NOTIFIER": "1", "DO_NOT_TRACK": "1"}
    assert "gh auth login" in landed.night("merge", "--pr", exits=1)
    assert not git(hub.bare, "branch", "--list", BRANCH)

    host = hub.front.url.removeprefix("http://")
    login = f"        owner:\n            oauth_token: {hub.token}\n    oauth_token: {hub.token}\n"
    (tmp_path / "hosts.yml").write_text(f"'{host}':\n    user: owner\n    users:\n{login}")
    (tmp_path / "config.yml").write_text('version: "1"\n')
    landed.night("merge", "--pr")
    assert hub.files(1) == ["one"]

    world.git("remote", "remove", "origin")
    assert "has no remote" in landed.night("merge", "--pr", exits=1)


def test_from_a_fork_beside_a_colleagues_branch_of_the_same_name(world, landed, gitea):
    """The person is `colleague`, whose `origin` is a fork. The owner has a night branch of their own."""
    gitea.adopt(world)
    gitea.api("POST", "forks", {}, by="colleague")
    gitea.api("POST", "contents/theirs", {"content": "eAo=", "new_branch": BRANCH})
    gitea.api("POST", "pulls", {"head": BRANCH, "base": "main", "title": "Theirs", "body": "Theirs."})
    world.git("remote", "add", "upstream", gitea.remote())
    world.git("remote", "set-url", "origin", gitea.remote("colleague"))
    (gitea.folder / "token").write_text(gitea.server.tokens["colleague"])
    landed.job("N-1", {"one": "1\n"})

    landed.night("merge", "--pr")

    theirs, ours = gitea.api("GET", "pulls/1"), gitea.api("GET", "pulls/2")
    assert (theirs["title"], theirs["body"]) == ("Theirs", "Theirs.")
    assert (ours["head"]["repo"]["owner"]["login"], ours["head"]["ref"]) == ("colleague", BRANCH)

    gitea.merge(2, "squash")
    assert landed.json("merge")["ticked"] == ["N-1"]
    world.charter(fetch="on")  # the fork's base lacks the merge, which must not look undone
    world.orders(order("N-2"))
    world.does("N-2", "cp one two")
    world.run()
    assert landed.record("N-1").landing == "merged" and "two" in world.files()


def test_what_is_pushed_is_signed_and_a_colleagues_commit_stays(world, landed, hub, tmp_path):
    def signed():
        commits = git(hub.bare, "rev-list", "--reverse", f"main..{BRANCH}").split()
        return ["gpgsig" in git(hub.bare, "cat-file", "commit", each) for each in commits]

    key = tmp_path / "key"
    for name, value in (("commit.gpgSign", "true"), ("gpg.format", "ssh"), ("user.signingKey", key)):
        world.git("config", name, value)
    landed.job("N-1", {"one": "1\n"})
    assert "could not be signed" in landed.night("merge", "--pr", exits=1) and not hub.pulls()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)

    landed.night("merge", "--pr")
    assert signed() == [True]
    hub.add(BRANCH, {"theirs": "1\n"})
    landed.job("N-2", {"two": "2\n"})
    landed.night("merge", "--pr")

    assert signed() == [True, False, True]


def test_the_served_page_opens_a_pull_request_once(landed, hub, serve):
    landed.job("N-1", {"code": "1\n"})
    served = serve()
    old = served.page()

    said = old.press("Open a pull request (N-1)").result
    old.press("Open a pull request")

    [pull] = hub.pulls()
    assert f"offered N-1 in {pull['html_url']}" in said and pull["html_url"] in served.page("/jobs/1").text
    assert "Open a pull request (N-1)" not in served.page().buttons


def test_a_git_lock_that_a_killed_command_left_on_a_ref_of_ours_stops_nothing(world, landed, hub):
    landed.job("N-1", {"code": "1\n"})
    ours, theirs = (
        world.repo / f".git/refs/{ref}.lock" for ref in (f"night/forge/ours/{BRANCH}", "heads/mine")
    )
    ours.parent.mkdir(parents=True)
    ours.touch()
    theirs.touch()
    landed.night("merge", "--pr")
    assert hub.files(1) == ["code"] and theirs.exists()


def test_a_git_that_is_at_work_on_a_ref_of_ours_keeps_its_lock(world, landed, monkeypatch):
    landed.job("N-1", {"code": "1\n"})
    (lock := world.repo / f".git/refs/heads/{BRANCH}.lock").touch()
    monkeypatch.setattr(time, "sleep", lambda seconds: os.utime(lock, (1, 1)))  # as if taken anew meanwhile
    Repository(world.repo).unlock_our_refs()
    assert lock.exists()
