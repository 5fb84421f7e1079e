"""A night repeats no setup and no check whose result it has."""

import threading

import pytest

from health.results.record import Results, Run
from ops.job.known_runs import Conditions, KnownRuns
from ops.rehearsal.model import Turn, closing
from pm.job import Check
from pm.records import Event
from tests.ops.night.test_checks import UNITTEST, suite
from tests.world import DATE, commit, order, wait_for

SUITE = "echo the suite ran; test ! -f broken && test ! -f 1 -o ! -f against-1"


def runs(world, text="the suite ran", logs="check-*.log"):
    return sum(log.read_text().count(text) for log in world.home.glob(f".night/attempts/*/*/{logs}"))


def work(world, *orders, exits=0, **commands):
    world.orders(*orders)
    for number in range(1, len(orders) + 1):
        world.does(f"N-{number}", commands.get(f"N{number}", f"touch {number}"))
    return world.run(exits=exits)["jobs"]


def test_each_job_costs_one_setup_and_one_run_of_the_suite(world, home):
    setup = "echo set up; mkdir -p ignored; ls > ignored/seen"
    world.charter(parallel=1, app={"setup": setup, "check": SUITE})
    jobs = work(world, *map(order, ("N-1", "N-2", "N-3")), N3="grep -x 2 ignored/seen && touch 3")
    assert {job["outcome"] for job in jobs.values()} == {"done"}
    # Beside those: the base's, and one trial of setting it up with no network.
    assert (runs(world), runs(world, "set up", "*setup-*.log")) == (1 + 3, 2 + 3)
    assert not list(home.glob(".local/state/night-orders/*/app-*"))


def test_a_later_job_finds_nothing_that_an_earlier_agent_left_uncommitted(world):
    world.charter(parallel=1, app={"setup": "mkdir -p ignored", "check": SUITE})
    planted = 'touch 1 ignored/planted "$XDG_CACHE_HOME"'
    looks = 'test -e ignored/planted -o -e "$XDG_CACHE_HOME" || touch 2'
    work(world, order("N-1"), order("N-2"), N1=planted, N2=looks)
    assert "2" in world.files()


@pytest.mark.parametrize("setup", ["", "true"])
def test_what_a_check_leaves_is_no_part_of_the_work_even_if_it_was_not_run_again(world, setup):
    suite, own = f"{SUITE}; date > coverage.txt", "date > coverage.txt; touch made-by-its-check"
    world.charter(parallel=1, app={"check": suite} | ({"setup": setup} if setup else {}))
    work(world, order("N-1", check=own), order("N-2"), N2=f"{suite}; echo mine > made-by-its-check")
    assert runs(world) == 4  # not after N-1's own check, which wrote a file
    assert set(world.files()) == {".gitignore", "README.md", "1", "made-by-its-check"}


def test_another_network_or_a_job_that_only_checks_gets_a_run_of_its_own(world):
    world.charter(parallel=1, app={"check": SUITE})
    work(world, order("N-1", network="example.org"), order("N-2"), order("N-3", changes="none", check=SUITE))
    assert runs(world) == 2 + 2 + 1


def test_one_failure_skips_no_other_job_and_a_second_is_believed(world):
    commit(world.repo, {"broken": ""})
    world.charter(parallel=1, app={"check": SUITE})
    jobs = work(world, *map(order, ("N-1", "N-2", "N-3")), exits=None)
    assert [job["reason"] for job in jobs.values()] == ["red-check"] * 3 and runs(world) == 2


def test_two_different_failures_are_not_one_that_was_seen_twice():
    known, conditions, check = KnownRuns(), Conditions("app", "tree", "", ()), Check("pytest")
    for name in ("test_a", "test_b"):
        known.add(conditions, [Run(check, False, results=Results(failed=[name]))])
    assert not known.of(conditions, [check])
    known.add(conditions, [Run(check, False, results=Results(failed=["test_b"]))])
    assert known.of(conditions, [check])


def test_a_check_may_leave_a_file_whose_name_is_not_utf_8(world):
    suite = "touch \"$(printf 'caf\\351')\" || true"  # macOS has no such names
    world.charter(parallel=1, app={"check": suite})
    work(world, order("N-1"), order("N-2"), N2=f"{suite}; touch 2")
    assert world.files() == [".gitignore", "1", "2", "README.md"]


def test_a_revision_keeps_its_own_file_although_the_first_check_writes_one_of_that_name(world):
    work(world, order("N-1", check="true"), N1="echo mine > report.txt")
    world.charter(app={"check": "test -f report.txt || touch report.txt"})
    world.night("revise", "N-1", "-m", "Add more.")
    world.does("N-1", "touch more")
    world.run()
    assert {"more", "report.txt"} <= set(world.files())


BUILDS = [("touch built", "test -f built"), ("echo built >> README.md", "grep -q built README.md")]


@pytest.mark.parametrize(("builds", "is_built"), BUILDS)
def test_a_pass_that_rests_on_what_another_check_left_serves_no_other_job(world, builds, is_built):
    world.charter(parallel=1, app={"check": f"test ! -f 1 || {is_built}"})
    jobs = work(world, order("N-1", check=builds), order("N-2"), N2="true", exits=None)
    assert (jobs["N-2"]["outcome"], jobs["N-2"]["reason"]) == ("skipped", "red-check")


@pytest.mark.parametrize(("builds", "is_built"), BUILDS)
def test_what_one_check_leaves_hides_no_failure_of_another_on_the_final_tip(world, builds, is_built):
    world.charter(parallel=1)
    checks = (builds, f"test ! -f 3 || {is_built}", "true")
    jobs = work(world, *(order(f"N-{n}", check=check) for n, check in enumerate(checks, 1)), exits=None)
    assert jobs["N-2"]["broken_by"] == "N-3"


def test_the_final_tip_is_set_up_once_for_all_of_its_checks(world):
    world.charter(parallel=1, app={"setup": "echo set up"})
    checks = ("test -f 1", "test -f 2", "test -f 3", "test -f 4")
    jobs = work(world, *(order(f"N-{n}", check=check) for n, check in enumerate(checks, 1)))
    assert [job["broken_by"] for job in jobs.values()] == [None] * 4
    # The base twice, the three later starts, each job's work, and the tip.
    assert runs(world, "set up", "*setup-*.log") == 2 + 3 + 4 + 1


def finish_together(world, home, commands, *later, suite=SUITE, checks=()):
    """N-1 lands, and N-2's check on that tip lasts until the other jobs wait for their turn."""
    keys, go = [f"N-{number}" for number in range(1, len(commands) + 1)], home / "go"
    waits = f"while test -f 1 -a -f 2 -a ! -f {go}; do sleep 0.05; done"
    world.charter(
        parallel=len(keys), attempts=1, night_orders_per_night=9, app={"check": f"{waits}; {suite}"}
    )
    world.charter(job_budget_usd=1)
    world.orders(*(order(key, check=dict(checks).get(key)) for key in keys), *later)
    everyone = threading.Barrier(len(keys))

    def said(key, words):
        return any(event.key == key and words in event.text for event in world.logbook.select(Event))

    turns = {"N-1": lambda: True, "N-2": lambda: said("N-1", "done")}
    for key, command in zip(keys, commands, strict=True):
        ready = turns.get(key, lambda: said("N-2", "has moved"))
        first = Turn(run=command, when=lambda: everyone.wait(90))
        world.script(key, first, Turn(closing(), when=lambda ready=ready: wait_for(ready)))
    night = world.start("run")
    wait_for(lambda: all(said(key, "waiting for its turn") for key in keys[2:]))
    go.touch()
    return night


def test_jobs_that_finish_together_share_the_first_check_and_the_one_on_the_moved_tip(world, home):
    finish_together(world, home, [f"touch {number}" for number in range(1, 6)]).communicate()
    assert sorted(world.landed()) == ["N-1", "N-2", "N-3", "N-4", "N-5"]
    assert runs(world) == 1 + 5 + 1 + 1  # the base; each alone; N-2 on N-1; the last three on both
    assert world.json("status")["status"] == "ok"
    assert "never checked together" not in world.night("merge").stderr


def test_when_they_fail_together_only_the_one_at_fault_goes_back(world, home):
    night = finish_together(world, home, ["touch 1", "touch 2", "touch 3", "touch against-1", "touch 5"])
    night.communicate()
    assert sorted(world.landed()) == ["N-1", "N-2", "N-3", "N-5"]
    assert "fails together" in world.prompts("N-4")[1] and "against-1" not in world.files()
    assert "broke the check" not in world.read(f"pm/nights/{DATE}.md")


def test_a_test_that_one_of_them_mends_is_not_excused_for_the_other(world, home):
    only = "os.path.exists('{}') and not os.path.exists('{}')".format
    commit(world.repo, {"app.py": "", "test_app.py": suite(a=only(3, 4), b=only(4, 3), c="True")})
    finish_together(world, home, [f"touch {number}" for number in range(1, 5)], suite=UNITTEST).communicate()
    assert world.landed() in (["N-1", "N-2", "N-3"], ["N-1", "N-2", "N-4"])


def test_a_tip_that_was_just_checked_is_not_run_again_to_see_what_is_red_there(world, home):
    commit(world.repo, {"app.py": "", "test_app.py": suite(a="False", b="True")})
    finish_together(world, home, ["touch 1", "touch 2"], suite=UNITTEST).communicate()
    assert world.landed() == ["N-1", "N-2"]
    assert runs(world, "Ran 2 tests") == 2 + 2 + 1  # the base, to believe it; each alone; N-2 on N-1


def test_a_test_that_has_turned_red_by_itself_since_the_tip_was_checked_is_excused(world, home):
    commit(world.repo, {"app.py": "", "test_app.py": suite(a=f"not os.path.exists('{home}/go')", b="True")})
    finish_together(world, home, ["touch 1", "touch 2", "touch 3"], suite=UNITTEST).communicate()
    assert world.landed() == ["N-1", "N-2", "N-3"]


@pytest.mark.parametrize("b", ["True", "False"])
def test_a_test_that_was_since_seen_to_pass_on_the_tip_is_not_excused_there(world, home, b):
    # N-2 breaks `c` beside N-1, so the tip is run again, and `a` passes there by then. N-3 breaks `a`.
    a = f"os.path.exists('{home}/go') and not os.path.exists('3')"
    c = "not (os.path.exists('1') and os.path.exists('2'))"
    commit(world.repo, {"app.py": "", "test_app.py": suite(a=a, b=b, c=c, d="True")})
    finish_together(world, home, ["touch 1", "touch 2", "touch 3"], suite=UNITTEST).communicate()
    assert world.landed() == ["N-1"]


def test_what_the_check_of_one_of_them_leaves_does_not_pass_that_of_another(world, home):
    # With both there, the check that runs first passes, and the second only thanks to it.
    first = "test ! -f {0} -o ! -f {1} || git log -1 --format=%B HEAD^ | grep -q N-{0} || test -f built"
    checks = {f"N-{n}": f"({first.format(n, 7 - n)}) && touch built" for n in (3, 4)}
    finish_together(world, home, [f"touch {number}" for number in range(1, 5)], checks=checks).communicate()
    assert world.landed() in (["N-1", "N-2", "N-3"], ["N-1", "N-2", "N-4"])


def test_who_broke_a_check_is_sought_from_where_it_passed_together(world, home):
    together = "test ! -f 6 && test ! -f 1 -o -f 3 -a -f 4 -a -f 5"
    checks = {f"N-{n}": f"{together} && echo {n}" for n in (3, 4, 5)}
    world.does("N-6", "touch 6")
    commands = [f"touch {number}" for number in range(1, 6)]
    finish_together(world, home, commands, order("N-6", needs="N-3, N-4, N-5"), checks=checks).communicate()
    jobs = world.json("status")["jobs"]
    assert [job["broken_by"] for job in jobs if job["id"] in checks] == ["N-6"] * 3


@pytest.mark.parametrize(("builds", "is_built"), BUILDS)
def test_what_one_check_leaves_hides_no_failure_of_another_in_a_merge(world, builds, is_built):
    world.charter(parallel=1)
    work(world, order("N-1", check=builds), order("N-2", check=f"test ! -f mine || {is_built}"))
    commit(world.repo, {"mine": ""})
    assert "The check of N-2" in world.night("merge", exits=1).stderr


@pytest.mark.parametrize(("builds", "is_built"), BUILDS)
def test_nor_does_what_the_repositorys_check_leaves(world, builds, is_built):
    world.charter(parallel=1, app={"check": builds})
    work(world, order("N-1", check="true"), order("N-2", check=f"test ! -f mine || {is_built}"))
    commit(world.repo, {"mine": ""})
    assert "The check of N-2" in world.night("merge", exits=1).stderr
