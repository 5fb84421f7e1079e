"""Questions from jobs, and what an answer does."""

import pytest

from pm.decisions.edit import editing
from pm.errors import NightError
from tests.standing import Calendar, ending, loop
from tests.world import order


def answer(calendar, id, text):
    with editing(calendar.workspace) as editor:
        editor.put(id, "answer", text)


@pytest.mark.parametrize("outcome", ["blocked", "failed"])
def test_an_answer_buys_one_more_run_and_is_not_the_next_orders(tmp_path, outcome):
    calendar = Calendar(tmp_path)
    calendar.orders(order("N-1"))
    calendar.night(lambda key: ending(outcome, need="Which port?"))
    assert not calendar.due()
    answer(calendar, "D-1", "Port 80")
    assert "Port 80" in calendar.work(lambda key: ending("failed"))["N-1"].asked
    assert not calendar.due()
    calendar.score()
    answer(calendar, "D-1", "Port 8")
    assert "Port 8\n" in calendar.night(lambda key: ending("failed"))["N-1"].asked
    calendar.workspace.decisions.unlink()
    assert not calendar.due()

    calendar.orders(order("N-1").replace("[ ]", "[x]"))
    calendar.night()
    calendar.orders(order("N-1", "Something else"))
    assert "Port" not in calendar.night(lambda key: ending(need="Which colour?"))["N-1"].asked
    assert [decision.id for decision in calendar.decisions()] == ["D-2"]


def test_an_answer_reaches_what_needs_its_job(tmp_path):
    calendar = Calendar(tmp_path, night_orders_per_night=1)
    calendar.orders(order("N-1"), order("N-2", needs="N-1"))
    calendar.night(lambda key: ending(need="Tabs?"))
    calendar.orders(order("N-1").replace("[ ]", "[x]"), order("N-2", needs="N-1"))
    answer(calendar, "D-1", "Spaces")
    [job] = calendar.night().values()
    assert job.key == "N-2" and "Spaces" in job.asked


def test_a_question_is_asked_once_unless_its_job_is_stuck_in_spite_of_the_answer(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"))
    for need in ("Which *port*?", "which port", "Nothing.", "none"):
        calendar.night(lambda key, need=need: ending(need=need))
    answer(calendar, "D-1", "80")
    calendar.night(lambda key: ending(need="Which port?"))
    assert len(calendar.decisions()) == 1
    calendar.night(lambda key: ending("blocked", need="Which port?"))
    assert [decision.status for decision in calendar.decisions()] == ["answered", "open"]
    calendar.night()
    assert calendar.decisions()[1].status == "settled"


def test_questions_wait_while_the_file_is_broken(tmp_path):
    calendar = Calendar(tmp_path)
    calendar.orders(order("N-1"))
    calendar.workspace.decisions.write_text("## D-7 Mine\n<!-- never closed\n")
    calendar.work(lambda key: ending("blocked", blocked=True))
    with pytest.raises(NightError, match="never closed"):
        calendar.score()
    calendar.workspace.decisions.write_text("## D-7 Mine\n")
    calendar.score()
    assert [(each.id, each.job) for each in calendar.decisions()] == [("D-7", ""), ("D-8", "N-1")]


def test_old_settled_entries_move_out_and_their_answers_still_arrive(tmp_path):
    calendar = Calendar(tmp_path, loop("L-01"))
    entries = [
        f"\n## D-{n}\n- job: {'L-01' if n == 2 else ''}\n- answer: {f'a{n}' * (n > 1)}\n"
        for n in range(1, 61)
    ]
    calendar.workspace.decisions.write_text("# Mine\n" + "".join(entries))
    calendar.score()
    assert calendar.workspace.decisions.read_text() == "".join(["# Mine\n", entries[0], *entries[35:]])
    assert (calendar.workspace.nights / "decisions-settled.md").read_text().endswith("".join(entries[1:35]))
    assert "answer: a2\n" in calendar.night()["L-01"].asked
