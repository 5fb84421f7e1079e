"""`night loop`, `decide`, `planner` and `search`, on nights played with a fake clock."""

import pytest

from ops.recovery import lock
from pm.errors import NightError
from pm.loops.starters import starters
from tests.standing import ending, loop
from tests.world import order


def test_every_starter_is_added_and_would_run(calendar, night):
    added = night("loop", "add", "backlog", "--total", "$45", "--budget", "6", "--precheck", "test -s a#b")
    assert "At most 7 iterations a month × $6.00 = $42.00" in added
    for starter in list(starters())[1:]:
        night("loop", "add", starter)
    own = night("loop", "add", "--goal", "Tidy up.", "--cadence", "mon, thu", "--json")
    assert (own["id"], own["next_due"], own["review_by"]) == ("L-09", "2027-03-01", "2027-04-12")
    tonight = night("tonight", "--json")
    assert [job["id"] for job in tonight["jobs"]] == [f"L-0{n}" for n in (1, 2, 3, 4, 5, 7)]
    waiting = {skip["id"]: skip["reason"] for skip in tonight["skipped"]}
    assert waiting == {"L-06": "no-input", "L-08": "no-input", "L-09": "slots"}
    assert calendar.agenda().tasks[0].precheck == "test -s a#b"


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["add"], "backlog"),
        (["add", "novel"], "research"),
        (["add", "docs", "--cadence", "often"], "every-2nd-night"),
        (["add", "docs", "--review-by", "2020-01-01"], "has passed"),
        (["add", "docs", "--budget", "-1"], "not negative"),
        (["add", "docs", "--goal", "One\n- check: two"], "line break"),
        (["add", "docs", "--budget", "6", "--total", "3"], "no iteration"),
        (["park", "L-9"], "no loop L-9"),
    ],
)
def test_bad_input_writes_nothing(calendar, night, args, says):
    with pytest.raises(NightError, match=says):
        night("loop", *args)
    assert calendar.workspace.loops.read_text() == ""


def test_the_list_calls_nothing_due_that_a_night_would_skip(calendar, night):
    calendar.loops(loop("L-01"), loop("L-02", plan="PLAN.md"))
    calendar.orders("loops: off\n")
    listed = {each["id"]: each["reason"] for each in night("loop", "list", "--json")["loops"]}
    assert listed == calendar.reasons() == {"L-01": "loops-off", "L-02": "book"}


def test_parking_and_resuming(calendar, night):
    calendar.loops(loop("L-01", status="trial  # since May"))
    book = calendar.workspace.loops.read_text()
    assert night("loop", "park", "l-01", "--json")["status"] == "parked" and not calendar.due()
    assert "is due tonight" in night("loop", "resume", "L-01")
    for _ in range(2):
        calendar.night(lambda key: ending("failed", says="Next: try the lexer"))
    assert "[parked]" in night("loop", "list") and "D-1" in night("decide")
    assert "try the lexer" in night("loop", "show", "L-01")
    night("loop", "resume", "L-01")
    assert calendar.due() == ["L-01"] and "Nothing waits" in night("decide")
    assert calendar.workspace.loops.read_text() == book
    calendar.loops()
    assert night("loop", "add", "docs", "--json")["id"] == "L-02"


def test_parking_keeps_what_is_listed_under_the_status(calendar, night):
    calendar.loops(loop("L-01", status="trial\n  - since May\n  - Ann asked for it"))
    book = calendar.workspace.loops.read_text()
    night("loop", "park", "L-01")
    assert set(book.replace("trial", "parked").split("\n")) <= set(
        calendar.workspace.loops.read_text().split("\n")
    )


def test_a_promotion_is_shown_and_applied_only_with_consent(calendar, night):
    calendar.loops(loop("L-01", status="trial"))
    for _ in range(4):
        calendar.night()
    calendar.loops(loop("L-00", status="trial"), loop("L-01", status="trial"))
    book = calendar.workspace.loops.read_text()
    with pytest.raises(NightError, match="--yes"):
        night("decide", "D-1", "--apply")
    assert "not applied" in night("decide", "D-1", "yes") and calendar.workspace.loops.read_text() == book
    assert "-- status: trial\n+- status: active" in night("decide", "D-1", "--apply", "--yes")
    assert [each["status"] for each in night("loop", "list", "--json")["loops"]] == ["trial", "active"]


@pytest.mark.parametrize(
    ("hunk", "refusal"),
    [
        ("-- cadence: nightly\n+- cadence: weekly", "several places"),
        ("-- cadence: monthly\n+- cadence: weekly", "no longer fits"),
        (" ## L-01 — The loop L-01\n+- budget: lots", "would break the book"),
        (" ## L-01 — The loop L-01\n+- network: example.com", None),
    ],
)
def test_an_agents_patch_waits_for_the_person(calendar, night, hunk, refusal):
    calendar.loops(loop("L-01"), loop("L-02", status="draft"))
    book = calendar.workspace.loops.read_text()
    calendar.night(
        lambda key: ending(says=f"```diff\n--- a/pm/LOOPS.md\n+++ b/pm/LOOPS.md\n@@ -1 +1 @@\n{hunk}\n```")
    )
    assert calendar.workspace.loops.read_text() == book and hunk in night("decide", "1")
    if refusal:
        with pytest.raises(NightError, match=refusal):
            night("decide", "D-1", "--apply", "--yes")
        assert calendar.workspace.loops.read_text() == book
    else:
        night("decide", "D-1", "--apply", "--yes")
        assert calendar.agenda().tasks[0].order.network == ("example.com",)


def test_a_parked_decision_is_not_listed_and_unblocks_nothing(calendar, night):
    calendar.orders(order("N-1"))
    calendar.night(lambda key: ending("blocked", need="Which \x1b[2Jkey?"))
    assert "\x1b" not in night("decide")
    night("decide", "D-1", "--park")
    assert not night("decide", "--json")["decisions"] and not calendar.due()
    assert "[parked]" in night("decide", "--all")
    with pytest.raises(NightError, match="no decision D-2"):
        night("decide", "D-2", "hm")
    night("decide", "D-1", "the", "blue", "one")
    assert "the blue one" in night("tonight", "--prompt", "N-1")


def test_a_simulation_is_what_the_nights_then_do_and_writes_nothing(calendar, night):
    calendar.charter(planner="rules", night_orders_per_night=2, cost_cap_rolling_7day_usd=16)
    calendar.loops(
        loop("L-01", budget_per_iteration_usd=2, budget_loop_total_usd=10),
        loop("L-02", budget_per_iteration_usd=2, cadence="every-2nd-night", review_by="2027-03-09"),
        loop("L-03", budget_per_iteration_usd=2, cadence="wed, sat"),
    )
    calendar.orders(order("N-1", budget=2), order("N-2", budget=2, needs="N-1"))
    played = night("planner", "--simulate", "14", "--json")
    assert "INTO charges" not in "".join(
        file.read_text() for file in calendar.workspace.private.glob("*.since")
    )
    assert "L-02 is expired" in night("planner", "--simulate", "14") and "passed over" in night("planner")
    assert not calendar.logbook.query("SELECT * FROM jobs") and not calendar.workspace.nights.exists()

    real = [list(calendar.night(lambda key: ending(usd=2))) for _ in range(14)]

    assert [[job["id"] for job in each["jobs"]] for each in played["nights"]] == real
    assert played["cost_usd"] == 2 * sum(map(len, real)) > 20


def test_search_follows_the_files_and_takes_no_operator(calendar, night):
    calendar.workspace.nights.mkdir()
    report = calendar.workspace.nights / "2026-01-05.md"
    report.write_text("# Night\n\n## N-1 Dates\n\nParsing two\\_digit years, NOT time-zones. Café.\n")
    for words in (["parse", "year"], ["two_digit"], ['"time-zones', "NOT"], ["cafe*"], ["(dates", "^"]):
        [hit] = night("search", *words, "--json")["results"]
        assert (hit["file"], hit["line"], hit["date"]) == ("pm/nights/2026-01-05.md", 3, "2026-01-05")
    assert not night("search", "parse", "OR", "x", "--json")["results"]
    report.write_text("Something else.\n")
    assert "Nothing holds" in night("search", "parse") and "2026-01-05.md:1" in night("search", "else")
    report.unlink()
    assert "Nothing holds" in night("search", "else") and "Nothing holds" in night("search", "'")


def test_an_answer_does_not_wait_for_a_running_night_and_leaves_the_report_true(calendar, night):
    calendar.orders(order("N-1"))
    calendar.night(lambda key: ending(need="Tabs or spaces?"))
    assert "night decide D-1" in night("health")
    with lock.holding(calendar.workspace):
        night("decide", "D-1", "Spaces")
    assert "night decide D-1" not in (calendar.workspace.root / "REPORT.md").read_text()
