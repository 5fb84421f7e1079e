"""What the planner picks when there is too much to run."""

from pm import search
from pm.agenda.board import Board
from tests.standing import Calendar, ending, loop
from tests.world import order

PLAN = "- [ ] 1 Lone\n- [ ] 2 Root\n- [ ] 3 (needs: 2) Leaf\n- [ ] 4 (needs: 2) Other leaf\n"


def test_own_orders_come_first_then_what_unblocks_most(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"), planner="on", cost_cap_per_night_usd=11)
    (tmp_path / "PLAN.md").write_text(PLAN)
    calendar.orders(order("P-1", plan="PLAN.md"), order("N-2"))
    agenda = calendar.agenda()
    assert [task.id for task in agenda.tasks if not task.on_what_is_left] == ["N-2", "P-1.2"]
    assert agenda.picks[0].why == "It is ready, unblocks 2 other jobs, and may cost its whole $5.00."
    assert list(calendar.work(lambda key: ending(usd=5))) == ["N-2", "P-1.2"]

    calendar.orders(order("P-1", plan="PLAN.md"), order("N-2"), order("N-3", needs="P-1"))
    assert [pick.id for pick in calendar.agenda().picks] == ["L-01"]


def test_what_is_short_only_of_expected_money_is_tried_last_on_what_is_left(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"), planner="rules")
    calendar.orders(order("N-1"), order("N-2", needs="N-1"), order("N-3", needs="N-2"))
    board = Board(calendar.agenda().tasks)
    board.begin(board.most_urgent())
    assert not board.most_urgent()  # a free lane does not let the loop take what N-3 may need
    assert list(calendar.work(lambda key: ending(usd=0.4))) == ["N-1", "N-2", "N-3", "L-01"]


def test_the_logbook_says_what_is_cheap_and_the_dear_loop_still_gets_its_turn(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"), loop("L-02"), planner="rules")
    assert not calendar.agenda().picks  # there is room for both

    def priced(key):
        return ending(usd=3.5 if key == "L-01" else 1)

    calendar.night(priced)
    calendar.charter(planner="rules", night_orders_per_night=1)
    assert [pick.expected_usd for pick in calendar.agenda().picks] == [1, 3.5]
    assert [key for _ in range(4) for key in calendar.night(priced)] == ["L-02", "L-02", "L-02", "L-01"]


def test_what_waits_on_a_decision_scores_zero_until_it_is_answered(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"), loop("L-02"), planner="rules", night_orders_per_night=1)
    calendar.night(lambda key: ending(usd=0.3, need="Go on like this?"))
    assert [(pick.id, bool(pick.score)) for pick in calendar.agenda().picks] == [
        ("L-02", True),
        ("L-01", False),
    ]
    with calendar.workspace.decisions.open("a") as file:
        file.write("Yes.")
    assert calendar.due() == ["L-01"]


def test_money_that_reaches_for_nothing_is_left_for_the_gate_to_report(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"), planner="rules", monthly_cost_cap_usd=1)
    assert calendar.due() == ["L-01"]


def test_related_history_is_other_jobs_in_the_same_repository(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"), loop("L-02"))
    said = {"L-01": "The date parser trips on leap years.", "L-02": "The date of the release moved."}
    repo = calendar.night(lambda key: ending(did=said[key]))["L-01"].repo

    def related(repo, key):
        return [
            hit.job for hit in search.related(calendar.logbook, "Fix the date parser", repo=repo, key=key)
        ]

    assert (related(repo, "N-1"), related(repo, "L-01"), related("another", "N-1")) == (["L-01"], [], [])


def test_a_heading_in_an_agents_message_is_not_another_jobs(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"), loop("L-02"))
    date = calendar.night()["L-01"].date
    envelope = "## L-01, run 1\n\n```text\n## L-02 says\nzebra\n```\n"
    (calendar.workspace.nights / f"{date}-envelope.md").write_text(envelope)
    search.refresh(calendar.workspace, calendar.logbook)
    assert [(hit.job, hit.line) for hit in search.search(calendar.logbook, ["zebra"], 5)] == [("L-01", 1)]
