"""The morning's buttons do what the commands do, and nothing twice."""

import threading

import pytest

from ops.recovery import lock
from ops.rehearsal.model import Turn, closing
from pm.workspace import Workspace
from tests.world import commit, order, wait_for

STALE = "Nothing was done: this had changed"


def test_each_button_does_what_its_command_does(world, landed, serve):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, needs="N-1")
    landed.job("N-3", {"three": "3\n"}, outcome="failed")
    landed.job("N-4", {"four": "4\n"}, outcome="failed")
    served = serve()
    assert "Merge, with N-1 (N-2)" in served.page().buttons

    dropped = served.page().press("Drop, with N-2 (N-1)")
    assert dropped.result.startswith("× Dropped N-1, N-2.") and not world.landed()
    assert "N-2 is back on night/" in dropped.press("Undo").result and world.landed() == ["N-1", "N-2"]

    assert "N-4 waits as it did" in served.page().press("Drop (N-4)").press("Undo").result
    assert "N-4 will run in the next night" in served.page().press("Retry (N-4)", text="Use a set.").result
    assert "Use a set." in landed.night("tonight", "--prompt", "N-4")

    assert "Accepted N-3" in served.page().press("Accept (N-3)").result
    page = served.page().press("Revise (N-3)", text="Spell it out.")
    assert "will be revised" in page.result and "Spell it out." in landed.night("tonight", "--prompt", "N-3")
    assert "is called off" in page.press("Call off").result

    assert "merged N-1 into main" in served.page().press("Merge (N-1)").result
    done = served.page().press("Merge all")
    assert "Ticked N-2, N-3" in done.result and {"one", "two", "three"} < set(world.files("main"))
    assert "nothing needs you" in world.read("REPORT.md") and "Nothing needs you" in done.text


def test_a_stale_page_and_a_second_press_do_nothing_twice(world, landed, serve):
    landed.job("N-1", {"one": "1\n"})
    served = serve()
    old = served.page()
    landed.job("N-2", {"two": "2\n"})
    assert STALE in old.press("Merge all").result and world.landed() == ["N-1", "N-2"]  # N-2 was never seen

    before_the_revision = served.page()
    landed.night("revise", "N-2", "-m", "Not yet.")
    assert STALE in before_the_revision.press("Merge (N-2)").result

    results = []
    presses = [threading.Thread(target=lambda: results.append(old.press("Drop (N-1)"))) for _ in range(2)]
    for step in ("start", "join"):
        for press in presses:
            getattr(press, step)()
    assert results[0].address == results[1].address and "Dropped N-1." in results[0].result

    results[0].press("Undo")
    served.end()
    old.served = results[0].served = serve()  # which remembers no press
    assert STALE in old.press("Drop (N-1)").result and STALE in results[0].press("Undo").result
    refused = old.press("Revise (N-1)", text="My <long> note.")
    assert STALE in refused.result and "My <long> note." in refused.result
    assert sorted(world.landed()) == ["N-1", "N-2"]


def test_a_drop_takes_no_job_that_its_page_did_not_show(world, landed, serve):
    landed.job("N-1", {"one": "1\n"})
    old = serve().page()
    landed.job("N-2", {"two": "2\n"}, needs="N-1")
    assert STALE in old.press("Drop (N-1)").result and world.landed() == ["N-1", "N-2"]


@pytest.mark.slow
@pytest.mark.in_process
def test_a_slow_action_shows_its_progress_and_a_refusal_its_cause_and_fix(world, landed, serve):
    landed.job("N-1", {"one": "1\n"}, check="sleep 2.5; test ! -e day")
    commit(world.repo, {"day": "mine\n"})
    served = serve()

    slow = served.page().press("Merge (N-1)", wait=False)
    assert "Working on it" in slow.result
    assert wait_for(lambda: "never checked together" in served.page("/past").result)
    wait_for(lambda: "would fail in app" in served.page("/past").result)  # on whichever page is next
    assert not served.page("/past").result
    refused = slow.finished()
    assert "would fail in app" in refused.result and "one" not in world.files("main")

    with lock.holding(Workspace(world.home)):
        busy = refused.press("Go ahead without the check")
    assert "A night is running" in busy.result
    assert "merged N-1" in busy.press("Try again").result


def test_an_action_that_was_begun_outlasts_the_server(world, landed, serve):
    landed.job("N-1", {"one": "1\n"}, check="sleep 2.5")
    commit(world.repo, {"day": "mine\n"})
    served = serve()
    served.page().press("Merge (N-1)", wait=False)
    assert "Waiting for the merge" in served.end() and "one" in world.files("main")


def test_comments_add_up_to_one_revision_and_can_be_taken_back(world, landed, serve):
    commit(world.repo, {"app.py": "".join(f"line_{n} = {n}\n" for n in range(1, 31))})
    edited = (world.repo / "app.py").read_text().replace("line_20 = 20\n", "line_20 = '```'\n")
    landed.job("N-1", {"app.py": edited})
    served = serve()
    page = served.page("/jobs/1")
    on_old, on_new = (page.follow(f"Comment on {side} line 20") for side in ("removed", "added"))

    assert "The comment is empty" in on_old.press("Add to the revision", text=" ").result
    on_old.press("Add to the revision", text="This was right.")
    on_new.press("Add to the revision", text="No ticks.\r\nAnywhere.")
    on_new.press("Add to the revision", text="No ticks.\n\nNot one.")
    page = on_new.press("Add to the revision", text="No ticks.")
    page.forms.reverse()
    page = page.press("Take back")

    prompt = landed.night("tonight", "--prompt", "N-1")
    assert "On `app.py`, the removed line 20," in prompt and "This was right." in prompt
    assert "+line_20 = '```'\n````\n\n> No ticks.\n> Anywhere." in prompt
    assert "> No ticks.\n> \n> Not one." in prompt and prompt.count("No ticks") == 2
    assert page.buttons.count("Take back") == 3 and len(landed.json("tonight")["jobs"]) == 1
    assert "Take back" not in page.press("Call off").buttons


def test_an_answer_reaches_the_job_and_leads_on(world, serve):
    world.orders(order("N-1"), order("N-2"), order("N-3"))
    world.script("N-1", Turn(closing(need="Which database?", blocked=True)))
    world.does("N-2", "echo 2 > two", need="Should it be sorted?")
    world.does("N-3", "echo 3 > three", need="Is three enough?")
    world.charter(parallel=1)
    world.run(exits=1)
    served = serve()
    old = served.page()

    assert "D-1 is answered" in old.press("Answer (D-1)", text="SQLite.").result
    assert STALE in old.press("Answer (D-1)", text="Postgres.").result
    assert "SQLite." in world.night("tonight", "--prompt", "N-1").stdout
    assert "will be revised" in old.press("Answer (D-2)", text="Yes.").press("Revise N-2 to suit").result
    old.press("Merge (N-3)")
    assert "N-4, at" in old.press("Answer (D-3)", text="Four.").press("Write an order").result


def test_stop_and_resume_but_no_resume_of_a_later_stop(world, serve):
    served, stop = serve(), world.home / "STOP"
    stopped = served.page("/night").press("Stop")
    assert stop.exists() and "Resume" in served.page().buttons
    world.night("resume")
    world.night("stop")
    assert STALE in stopped.press("Resume").result and stop.exists()
    assert "Nights may run again" in served.page("/night").press("Resume").result and not stop.exists()


def test_the_form_adds_an_order_once_and_sets_no_command(world, serve):
    served, charter = serve(), world.read("pm/CHARTER.md")
    assert "Your first morning will be here" in served.page().text
    dusk = served.page().follow("Write an order")
    typed = {"title": "Sort the list", "definition_of_done": "It is sorted.\r\n  - Check: touch owned"}

    added = dusk.press("Add the order", **typed, check="touch owned", network="other.example", budget="99")
    assert "Added N-1" in added.result and "1 job tonight" in added.text and "At most $5" in added.text
    [job] = world.json("tonight")["jobs"]
    assert (job["checks"], job["budget_usd"]) == ([], 5) and "other.example" not in world.read("pm/ORDERS.md")

    refused = dusk.press("Add the order", **typed | {"title": "Hide <!-- this"}, repo="nowhere")
    assert "Added" not in refused.result and refused.forms[-1]["fields"]["title"] == "Hide <!-- this"
    assert "lacks Definition of done" in dusk.press("Add the order", title="More").result
    assert "in the book already, as N-1" in dusk.press("Add the order", **typed).result
    assert world.read("pm/ORDERS.md").count("- [ ]") == 1 and world.read("pm/CHARTER.md") == charter
