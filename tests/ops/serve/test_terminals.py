"""`night serve --terminals`, with the pinned Claude Code under `night day` in tmux."""

import json
import threading
import time
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from ops.day import terminals
from ops.rehearsal.model import Turn
from pm.workspace import Workspace
from tests.hooks import day_log
from tests.machine import inbox
from tests.served import DESKTOP, PHONE, browser, tab
from tests.terminal import QUIET, past_the_dialogs
from tests.world import commit, git, kill, wait_for

pytestmark = pytest.mark.plan
expect.set_options(timeout=60_000)

ASK = {
    "question": "Which <b>database</b>?",
    "header": "DB",
    "multiSelect": False,
    "options": [
        {"label": "SQLite", "description": "a file"},
        {"label": "Postgres", "description": "a server"},
    ],
}


@pytest.fixture
def accounts(world, tmp_path):
    del world.env["NIGHT_NOW"]
    for name in ("one", "two"):
        past_the_dialogs(tmp_path / name, world.repo)
        (tmp_path / name / "settings.json").write_text('{"permissions": {"defaultMode": "default"}}')
        (tmp_path / f"{name}.token").write_text(f"made-up-{name}\n")
    own = [(name, str(tmp_path / name)) for name in ("one", "two")]
    world.charter(
        accounts=[{"id": n, "config_dir": at, "token_file": f"{at}.token", "pool": True} for n, at in own]
    )


def shows(served, text):
    """The day's page, once it has `text`."""
    give_up = time.monotonic() + 60
    while text not in (page := served.page("/day")).text:
        assert time.monotonic() < give_up, page.html
        time.sleep(0.2)
    return page


def send(page, line):
    """The CLI goes on saying for a moment that a dialog is open."""
    wait_for(lambda: "Typed into" in page.press("Send", text=line).result, 60)


def past_its_offer(served):
    """Each account is asked once, in a dialog of which no hook hears. It takes no key in its first moment."""
    page = shows(served, offer := "Make auto mode your default")
    for _ in range(30):
        page.press("Escape")
        time.sleep(1)
        if offer not in (page := served.page("/day")).text:
            break
    return shows(served, "manual mode on")


@pytest.mark.slow
def test_a_question_and_a_permission_are_answered_from_the_page(world, accounts, tmux, serve):
    asks = Turn(tools=[("AskUserQuestion", {"questions": [ASK]})])
    turns = asks, Turn(run="touch refused"), Turn(run="touch allowed"), Turn("All <i>done</i>.")
    world.model.converse("Build", *turns)
    with inbox() as (address, pushed), browser() as chromium:
        world.charter(notify=["desktop", f"json://{address}/"])
        served = serve("--terminals")
        day = tmux.start("night", "day", "--account=one", columns=80)
        with tab(chromium, served.url, PHONE) as phone, tab(chromium, served.url, DESKTOP) as desktop:
            for page in (phone, desktop):
                page.get_by_role("link", name="Day", exact=True).click()
            expect(phone.locator(".head")).to_contain_text("on one ready")
            day.shows("Make auto mode your default")
            assert "nothing was typed" in served.page("/day").press("Send", text="Hello").result
            phone.get_by_role("button", name="Escape").click()
            day.shows("manual mode on")
            day.waits_until(lambda: not day.conversation.shows_a_dialog())
            phone.get_by_label("A line for app").fill("Build it; Enter C-c")
            phone.get_by_role("button", name="Send").click()

            expect(desktop.get_by_role("group", name=ASK["question"])).to_be_visible()
            stale = served.page("/day")
            assert "nothing was typed" in stale.press("Send", text="yes").result
            wait_for(lambda: pushed)
            phone.get_by_label("Postgres").check()
            phone.get_by_role("button", name="Answer").click()

            expect(desktop.locator(".question")).to_contain_text("touch refused")
            late = stale.press("Answer", **{"typed-0": "Flat files"}).result
            assert "has been answered" in late and "Flat files" in late
            desktop.locator("summary", has_text="Say no").click()
            desktop.get_by_label("What it should do instead").fill("Not that name.")
            desktop.get_by_role("button", name="Say no").click()
            expect(desktop.locator(".question")).to_contain_text("touch allowed")
            desktop.get_by_role("button", name="Allow").click()

            expect(phone.locator(".screen")).to_contain_text("All <i>done</i>.")
            expect(phone.locator(".head")).to_contain_text("done")
        wait_for(lambda: "finished" in pushed[-1][1])

    heard = json.dumps([request.body for request in world.model.requests if request.body.get("tools")][-1])
    assert "Build it; Enter C-c" in heard and "Not that name." in heard and '=\\"Postgres\\"' in heard
    assert [name for name in ("refused", "allowed") if (world.repo / name).exists()] == ["allowed"]
    messages = {(sent["title"], sent["message"]) for sent in (json.loads(body) for _, body in pushed)}
    news = ("has a question", "has finished")
    assert messages == {(f"Night Orders: app {each}", f"{served.origin}/day") for each in news}
    assert "failed" not in day_log()


@pytest.mark.slow
def test_one_is_started_in_a_worktree_answered_at_its_terminal_and_moved(world, accounts, tmux, serve):
    world.model.converse("First", Turn(run="touch made"), Turn("Answer one."))
    world.model.converse("Second", Turn("Answer two."))
    served = serve("--terminals", TMUX=f"{tmux.folder}/socket,0,0", **QUIET)
    try:
        assert "on day/dark-mode" in served.page("/day").press("Start", name="Dark mode", repo="app").result
        [terminal] = wait_for(terminals.running)
        first, second = terminal.account, "two" if terminal.account == "one" else "one"
        page = past_its_offer(served)
        assert "no conversation to move yet" in page.press("Move to").result
        send(page, "First")
        send(page, "First")

        asked = shows(served, "May it use Bash") and shows(served, "Do you want to proceed")
        assert "Its screen has changed" in page.press("Enter").result
        assert "once it is between turns" in asked.press(f"Move to {second}").result
        wait_for(lambda: "Pressed Enter" in served.page("/day").press("Enter").result)
        shows(served, f"Moved from {first} to {second}. You asked for that.")
        send(past_its_offer(served), "Second")
        assert "May it use" not in shows(served, "Answer two.").text

        turns = [request for request in world.model.requests if request.body.get("tools")]
        assert [turn.login for turn in turns] == [f"made-up-{name}" for name in (first, first, second)]
        assert Path(terminal.folder, "made").exists() and not world.git("status", "--porcelain")
        refused = served.client.post(
            "/press",
            data={"verb": "remove", "repo": "app", "name": "dark-mode"},
            headers={"Origin": served.origin},
        )
        assert "still runs in dark-mode" in refused.text
    finally:
        for each in terminals.running():
            kill([*psutil.Process(each.pid).children(recursive=True), psutil.Process(each.pid)])


@pytest.mark.slow
def test_the_card_follows_two_requests_at_once_the_terminal_and_escape(
    world, accounts, tmux, serve, tmp_path
):
    files = [tmp_path / name for name in ("left.txt", "right.txt")]
    for file in files:
        file.write_text(f"Words of {file.stem}\n")
    reads = Turn(tools=[("Read", {"file_path": str(file)}) for file in files])
    ended = threading.Event()
    world.model.converse("Read", reads, Turn(run="touch begun; sleep 60"))
    world.model.converse("Mistake", Turn("Too late.", when=lambda: ended.wait(60)))
    served = serve("--terminals")
    day = tmux.start("night", "day", "--account=one")
    send(past_its_offer(served), "Read")

    both = wait_for(lambda: (page := served.page("/day")).buttons.count("Allow") == 2 and page, 60)
    for _ in files:
        assert "has your answer" in both.press("Allow").result
        both.forms.reverse()
    shows(served, "May it use Bash")
    day.shows("Do you want to proceed")
    assert all(f"Words of {file.stem}" in json.dumps(world.model.requests[-1].body) for file in files)

    day.waits_until(lambda: (world.repo / "begun").exists() or day.press("Enter") or time.sleep(0.5))
    page = shows(served, "on one working")
    assert "Allow" not in page.buttons
    page.press("Escape")
    send(shows(served, "on one interrupted"), "Mistake")

    shows(served, "on one working").press("Escape")
    page = shows(served, "on one interrupted")
    ended.set()
    wait_for(lambda: terminals.running()[0].has_a_draft())
    assert "text at its prompt already" in page.press("Send", text="Other").result
    wait_for(lambda: "Pressed" in served.page("/day").press("Clear line").result)
    send(page, "Other")
    wait_for(lambda: day.conversation.prompts[-1] == "Other")


def test_a_worktrees_branch_is_removed_only_once_git_proves_it_merged(world, serve, home):
    def worktree(name):
        folder = home / f".local/state/night-orders/worktrees/{Workspace(world.home).id}/app/{name}"
        world.git("worktree", "add", "-qb", f"day/{name}", folder)
        commit(folder, {name: "Work.\n"})
        return folder

    folders = {name: worktree(name) for name in ("merged", "squashed", "open", "dirty", "detached")}
    world.git("merge", "-q", "day/merged")
    world.git("merge", "-q", "--squash", "day/squashed")
    world.git("commit", "-qm", "Squashed")
    (folders["dirty"] / "new").write_text("Mine.\n")
    git(folders["detached"], "switch", "-q", "--detach")
    commit(folders["detached"], {"loose": "Mine.\n"})
    served = serve("--terminals")
    page = served.page("/day")

    said = {name: page.press(f"Remove ({name})").result for name in folders}

    assert "uncommitted changes" in said["dirty"] and "on no branch" in said["detached"]
    assert "day/open is kept" in said["open"]
    assert [name for name, folder in folders.items() if folder.exists()] == ["dirty", "detached"]
    left = world.git("branch", "--format=%(refname:short)", "--list", "day/*").split()
    assert left == ["day/detached", "day/dirty", "day/open"]
    assert "cannot name a branch" in served.page("/day").press("Start", name="../x", repo="app").result
