"""`night morning`, at a terminal and without one."""

import contextlib
import os
import pty
import select
import subprocess

import pytest

from health.assessment import Assessment
from health.findings import Finding
from ops.recovery import lock
from ops.rehearsal.model import closing
from pm.decisions.asking import ask_for, write_up
from pm.decisions.page import open_decisions
from tests.world import wait_for

DECISIONS = "## D-1 Which database?\n\n- Job: N-9\n\n## D-2 Which colour?\n\n- Job: N-8\n"
ASKS = "[q] quit "


class Terminal:
    def __init__(self, world):
        self.ours, theirs = pty.openpty()
        self.process = subprocess.Popen(
            ["night", "morning"], env=os.environ | world.env, stdin=theirs, stdout=theirs, stderr=theirs
        )
        os.close(theirs)
        self.screen, self.seen = b"", 0

    def shows(self, text):
        def arrived():
            with contextlib.suppress(OSError):  # it has ended
                while select.select([self.ours], [], [], 0)[0] and (more := os.read(self.ours, 65536)):
                    self.screen += more
            found = text.encode() in self.screen[self.seen :]
            assert found or b"Traceback" not in self.screen, self.screen.decode()
            return found

        wait_for(arrived, 60)
        self.seen = self.screen.index(text.encode(), self.seen) + len(text)

    def press(self, keys, after=ASKS):
        self.shows(after)
        os.write(self.ours, keys.encode())


@pytest.fixture
def terminal(world):
    opened = []
    yield lambda: opened.append(Terminal(world)) or opened[-1]
    for each in opened:
        each.process.kill()
        each.process.wait()
        os.close(each.ours)


def test_one_key_settles_each_job_and_each_decision(world, landed, terminal):
    first = landed.job("N-1", {"one": "\x1b]0;owned\x07red\n"}, said="\x1b[2JIt.")
    finding = Finding("tests-deleted", "warn", "It deleted a test.", "-def test_x")
    landed.logbook.save(Assessment(date=first.date, key="N-1", job=first.uid, findings=[finding]))
    landed.job("N-2", {"two": "2\n"})
    landed.job("N-3", {"three": "3\n"}, needs="N-2")
    landed.job("N-4", {"four": "4\n"}, outcome="failed")
    landed.job("N-5", {"five": "5\n"})
    landed.job("N-6", {"six": "6\n"})
    landed.workspace.decisions.write_text(DECISIONS)
    screen = terminal()

    screen.shows("warn: It deleted a test.")
    screen.press("zd")
    screen.shows("+\ufffd]0;owned\ufffdred")
    screen.shows(ASKS)
    assert not lock.is_held(landed.workspace)
    screen.press("m", after="")
    screen.press("x")
    screen.shows("Dropped N-2, N-3.")
    screen.press("\x1b[Ad")
    screen.shows("+4")
    assert landed.record("N-4").outcome == "failed"  # an arrow key is no `a`
    screen.press("a")
    screen.press("m")
    screen.press("n")
    screen.press("Use the old API.\n", after="A note for it: ")
    screen.press("r")
    screen.press("Call it seven.\n", after="What should change: ")
    screen.press("a")
    screen.press("Postgres.\n", after="Your answer: ")
    screen.press("p")
    screen.shows("Ticked N-1, N-4.")

    assert screen.process.wait(60) == 0 and b"\x1b" not in screen.screen
    assert landed.landings() == ["merged", "dropped", "dropped", "merged", "dropped", "pending"]
    assert landed.record("N-5").retry and landed.record("N-5").note == "Use the old API."
    assert landed.record("N-6").revision.note == "Call it seven."
    assert not open_decisions(landed.workspace) and "Postgres." in world.read("pm/DECISIONS.md")


def test_a_refusal_asks_again_and_quitting_merges_what_was_chosen(world, landed, terminal):
    for number in (1, 2, 3):
        landed.job(f"N-{number}", {"code": f"{number}\n"})
    screen = terminal()

    screen.press("x")
    screen.shows("N-2 builds on the lines of N-1")
    screen.press("m")
    screen.press("q")
    screen.shows("Ticked N-1.")

    assert screen.process.wait(60) == 0 and landed.landings() == ["merged", "pending", "pending"]


def test_with_no_terminal_it_prints_what_waits_and_changes_nothing(world, landed):
    assert "Nothing waits" in landed.night("morning")
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"}, outcome="failed")
    landed.workspace.decisions.write_text(DECISIONS)

    said = world.night("morning").stdout

    for command in ("night merge N-1", "night accept N-2", "night retry N-2", "night decide D-1"):
        assert command in said
    listed = landed.json("morning")
    assert [each["id"] for each in listed["jobs"] + listed["decisions"]] == ["N-1", "N-2", "D-1", "D-2"]
    assert landed.landings() == ["pending", None]


OPTIONS = "Two ways:\n\n1. Keep the old flag.\n2. Remove it. Fixes #4\n"


def test_a_question_is_answered_beside_its_options_and_the_answer_reaches_the_work(world, landed, terminal):
    for key, outcome in (("N-1", None), ("N-2", "blocked"), ("N-3", None)):
        job = landed.job(key, {key: "1\n"}, outcome=outcome, check="true")
        job.attempts[0].message = OPTIONS + closing(need="Which of the options above?", blocked=bool(outcome))
        ask_for(landed.logbook, landed.logbook.save(job))
    write_up(landed.workspace, landed.logbook)
    landed.night("merge", "N-3", "--no-check")
    assert "│ 2. Remove it." in landed.night("decide") and "Keep the old flag" in world.read("REPORT.md")
    assert landed.night("morning").count("Keep the old flag") == 3  # once with each question
    assert "has no answer" in landed.night("decide", "D-3", "--follow-up", exits=1)
    world.git("config", "core.editor", "sh -c 'echo Keep the flag > $0'")
    screen = terminal()

    screen.shows("It asks, as D-1:\r\n  │ Two ways:")
    screen.press("e")
    screen.shows("N-1: Keep the flag")
    screen.press("w")
    screen.press("The first.\n", after="Your answer: ")
    screen.press("r")
    screen.shows("N-1 will be revised")
    screen.press("w")
    screen.press("The second.\n", after="Your answer: ")
    screen.shows("N-2 will start over with your answer")
    screen.press("s")
    screen.shows("D-3  N-3\r\n  │ Two ways:")
    screen.press("a")
    screen.press("Neither.\n", after="Your answer: ")
    screen.press("f")
    screen.shows("N-4, at pm/ORDERS.md")

    assert screen.process.wait(60) == 0
    for key, answer in (("N-1", "The first."), ("N-2", "The second."), ("N-4", "Neither.")):
        prompt = landed.night("tonight", "--prompt", key)
        assert prompt.index("1. Keep the old flag.") < prompt.index("options above?") < prompt.index(answer)
    assert "N-4, at" in landed.night("decide", "D-3", "--follow-up")
    assert "night revise N-2" in landed.night("decide", "D-2", "The first, after all.")
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["N-1", "N-2", "N-4"]


def test_starting_over_is_not_offered_under_a_ticked_box(world, landed, terminal):
    landed.job("N-1", {"one": "one\n"})
    landed.job("N-2", {"two": "two\n"})
    book = landed.workspace.orders
    book.write_text(book.read_text().replace("[ ] N-1", "[x] N-1"))
    screen = terminal()

    screen.press("s")
    assert b"[n]" not in screen.screen[: screen.seen]
    screen.shows("[n] start over")


def test_starting_over_is_offered_only_for_a_loops_latest_iteration(world, landed, terminal):
    loop = "## L-01 Tidy\n- goal: Tidy.\n- status: active\n- cadence: nightly\n- review_by: 2027-06-01\n"
    (world.home / "pm/LOOPS.md").write_text(loop)
    landed.job("L-01", {"one": "one\n"})
    landed.open("2027-03-11")
    landed.job("L-01", {"two": "two\n"})
    screen = terminal()

    screen.press("s")
    assert b"[n]" not in screen.screen[: screen.seen]
    screen.shows("[n] start over")


def test_starting_over_runs_again_the_dependents_whose_orders_are_open(world, landed, terminal):
    landed.job("N-1", {"one": "one\n"})
    landed.job("N-2", {"two": "two\n"}, needs="N-1")
    landed.job("N-3", {"three": "three\n"}, needs="N-1")
    book = landed.workspace.orders
    book.write_text(book.read_text().replace("[ ] N-2", "[x] N-2"))
    screen = terminal()

    screen.press("n")
    screen.press("\n", after="A note for it")
    screen.shows("N-2 is dropped with it")
    screen.shows("N-1, N-3 will run")
    assert screen.process.wait(60) == 0
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["N-1", "N-3"]
