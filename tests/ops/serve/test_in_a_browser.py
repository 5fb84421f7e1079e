"""The served pages in Chromium, as narrow as a phone and as wide as a desktop."""

import threading
import time

import pytest
from playwright.sync_api import expect

from ops.agents.protocol import QuotaWindow
from ops.rehearsal.model import Turn, closing
from tests.served import DESKTOP, PHONE, browser, tab
from tests.world import order

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


@pytest.mark.in_process
def test_a_line_comment_reaches_the_next_prompt(world, serve):
    world.orders(order("N-1"))
    world.does("N-1", "seq 1200 | sed 's/.*/n& = &/' > long.py; echo 'short = 1' > short.py")
    world.run()
    served = serve()
    with browser() as chromium:
        for size, line, scripts in ((PHONE, 1100, True), (DESKTOP, 7, True), (PHONE, 9, False)):
            with tab(chromium, served.url, size, java_script_enabled=scripts) as page:
                page.get_by_role("link", name="Diff and evidence of N-1").click()
                expect(page.get_by_text("short = 1")).to_be_visible()
                page.locator("summary", has_text="long.py").press("Enter")
                if not scripts:
                    page.get_by_role("link", name="Show its diff").click()
                if line > 1000:
                    page.get_by_text("Show more").press("Enter")
                    expect(page.get_by_label("Comment on added line 1001", exact=True)).to_be_focused()
                    page.keyboard.press("Enter")
                    page.get_by_role("link", name="Cancel").press("Enter")
                    expect(page.get_by_label("Comment on added line 1001", exact=True)).to_be_focused()
                page.get_by_label(f"Comment on added line {line}", exact=True).click()
                page.get_by_label(f"What should change at line {line}").fill(f"Rename n{line}.")
                page.keyboard.press("Tab")
                page.keyboard.press("Enter")
                expect(page.locator("#result")).to_contain_text("N-1 will be revised")
                expect(page.locator(".comment", has_text=f"Rename n{line}.")).to_be_in_viewport()

    world.on("2027-03-11")
    world.does("N-1", "echo 'short = 2' > short.py")
    assert world.run()["jobs"]["N-1"]["revision"]
    prompt = world.prompts("N-1")[-1]
    assert "On `long.py`, line 1100" in prompt and "+n1100 = 1100\n```\n\n> Rename n1100." in prompt
    assert "Rename n7." in prompt and "Rename n9." in prompt


@pytest.mark.plan
def test_a_night_is_watched_to_its_end_across_a_lost_connection(world, serve):
    del world.env["NIGHT_NOW"]
    world.orders(order("N-1", "Lay the floor"), order("N-2", "Raise the walls", needs="N-1"))
    go_on, quota = threading.Event(), [QuotaWindow("five_hour", 42, time.time() + 9000)]
    last = Turn(closing(), when=lambda: go_on.wait(120))
    begin = threading.Event()
    first = Turn(run="echo planks > floor", usd=0.4, windows=quota, when=lambda: begin.wait(120))
    world.script("N-1", first, last)
    world.does("N-2", "echo bricks > walls")
    served = serve()
    with (
        browser() as chromium,
        tab(chromium, served.url, PHONE, color_scheme="dark") as phone,
        tab(chromium, served.url, DESKTOP) as desktop,
    ):
        for page in (phone, desktop):
            page.get_by_role("link", name="Night", exact=True).click()
            expect(page.get_by_role("heading", level=1)).to_have_text("No night has run yet")
        night = world.start("run")
        expect(phone.locator("#so-far")).to_contain_text("Its cost is not known yet")
        begin.set()
        for page in (phone, desktop):
            expect(page.locator("#running")).to_contain_text("Bash echo planks > floor")
            expect(page.locator("#running")).to_contain_text("about $0.40")
            expect(page.locator("#quota")).to_contain_text("42% used")
            expect(page.locator(".plan g.running")).to_contain_text("N-1")
        desktop.get_by_role("link", name="Follow its conversation").click()
        expect(desktop.locator("summary")).to_contain_text("echo planks > floor")
        job = desktop.context.new_page()
        job.goto(desktop.url.partition("/runs/")[0])
        desktop.go_back()

        phone.context.set_offline(True)
        expect(phone.locator("#connection")).to_contain_text("The connection is lost")
        go_on.set()
        assert night.wait(120) == 0
        phone.context.set_offline(False)
        for page in (phone, desktop):
            expect(page.get_by_role("heading", level=1)).to_have_text("The night has ended: ok")
            expect(page.locator(".plan g.unchecked")).to_have_count(2)
            expect(page.locator("#connection")).to_be_empty()
        expect(job.locator(".file.code")).to_contain_text("planks")
        assert phone.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 20, 28)"
    assert [job["outcome"] for job in world.json("status")["jobs"]] == ["unchecked"] * 2


@pytest.mark.in_process
def test_a_refresh_keeps_what_is_typed_and_another_site_can_press_nothing(world, landed, serve):
    landed.job("N-1", {"one": "1\n"})
    served = serve()
    with browser() as chromium, tab(chromium, served.url, PHONE) as page:
        page.locator("summary", has_text="Revise").click()
        page.get_by_label("What should change").fill("Half a thought")
        landed.job("N-2", {"two": "2\n"}, outcome="failed")
        page.evaluate("refresh()")
        expect(page.get_by_role("heading", level=1)).to_contain_text("1 thing needs you")
        expect(page.get_by_label("What should change")).to_have_value("Half a thought")
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("button", name="Drop (N-1)").click()
        expect(page.get_by_label("What should change")).to_have_value("Half a thought")
        assert world.landed() == ["N-1"]

        other = page.context.new_page()  # with the cookie, which knows nothing of ports
        other.goto(world.model.url)
        other.set_content(f'<form method=post action="{served.origin}/press"><button name=verb value=stop>')
        other.get_by_role("button").click()
        expect(other.locator("body")).to_contain_text("did not come from the page itself")
    assert not (world.home / "STOP").exists()
