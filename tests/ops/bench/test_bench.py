"""`night bench` from the command line, on a small repository whose commits each mend one function."""

import os
import signal

import pytest

from ops.agents.protocol import QuotaWindow
from ops.rehearsal.model import Turn
from pm.records import Charge
from tests.models import all_said
from tests.world import commit, fingerprint, order, wait_for

CHECK = 'for each in tests/*.sh; do sh "$each" || exit 1; done'
ONE_EACH = ("bench", "--yes", "--setup", "haiku", "--tasks", "1", "--runs", "1")


def mend(name):
    return f"echo 'echo {name}' > {name}.sh"


def history(world, *names):
    """For each name a commit that adds a script and its test. Returns the last."""
    commit(world.repo, {"tests/true.sh": "true\n"})
    for name in names:
        script = f"# Only the real answer to {name} says zebra\necho {name}\n"
        test = f'test "$(sh {name}.sh)" = {name} # which is a hidden test\n'
        last = commit(world.repo, {f"{name}.sh": script, f"tests/{name}.sh": test}, f"Have {name}.sh say so")
    world.charter(app={"check": CHECK})
    return last


def works(world, name, *commands, usd=0.1):
    """The next runs at that task, in order."""
    for command in commands:
        world.model.script(f"Have {name}.sh", Turn(run=command, usd=usd), Turn("Done.", usd=0))


def grades(result):
    return [(run["setup"]["model"], run["grade"]) for run in result["runs"]]


def spent(world):
    return sum(charge.cost_usd for charge in world.logbook.find(Charge) if charge.kind == "bench")


@pytest.mark.slow
@pytest.mark.in_process
def test_it_recommends_the_cheapest_setup_that_is_enough(world):
    names = ("one", "two", "three")
    history(world, *names)
    commit(world.repo, {"README.md": "No tests here.\n"})
    idle = commit(world.repo, {"idle.sh": "true\n", "tests/idle.sh": "true\n"}, "Add a test that passes")
    world.charter(model="opus")
    for name in names * 3:
        works(world, name, mend(name), usd=0.5)
        works(world, name, mend(name), usd=0.2)
        world.model.script(f"Have {name}.sh", Turn("It is done already.", usd=0.05))
    before = fingerprint(world.repo), world.git("count-objects")

    result = world.json("bench", "--yes", "--setup", "sonnet", "--setup", "haiku:low")

    assert result["recommended"] == {"model": "sonnet", "effort": "medium"} and result["wins"] == 1
    assert [(row["passed"], row["runs"]) for row in result["setups"]] == [(9, 9), (9, 9), (0, 9)]
    assert result["spent_usd"] == pytest.approx(spent(world)) == pytest.approx(6.75, abs=0.01)
    assert result["unfit"] == [{"commit": idle, "why": "its tests pass without it"}]
    assert (fingerprint(world.repo), world.git("count-objects")) == before
    shown = world.night("bench", "--show").stdout
    assert "100% (44% to 100%)  $0.20 ($0.20 to $0.20)" in shown and "sonnet:medium is enough." in shown

    assert "night inbox apply I-1" in world.night("bench").stdout
    charter = world.read("pm/CHARTER.md").replace("\nmodel: opus", "\nmodel: sonnet")
    world.night("inbox", "apply", "I-1", "--yes")
    assert world.read("pm/CHARTER.md") == charter.replace("\n---", "\njudge_model: opus\n---")

    more = world.night("bench", "--setup", "sonnet:low", exits=1).stderr
    assert "on sonnet:medium, opus:medium, haiku:low, sonnet:low." in more and "leaves 9 runs" in more


def test_it_says_the_most_that_it_can_cost_and_spends_nothing_unasked(world):
    assert "has no check" in world.night("bench", exits=2).stderr
    world.charter(app={"check": CHECK})
    assert "changes both code and test files" in world.night("bench", exits=2).stderr
    history(world, "one", "two")

    said = world.night("bench", exits=1).stderr
    assert "sonnet:medium, sonnet:low, haiku:medium" in said and "Add --yes" in said
    assert "cost now is $15.00" in said and "The whole of it can cost $36.10" in said
    assert world.json("bench", "--budget", "0.5", exits=1)["most_usd"] == 9.1
    assert "not a setup" in world.night("bench", "--setup", "opus:hihg", exits=2).stderr
    assert "no benchmark yet" in world.night("bench", "--show", exits=1).stderr
    assert not world.model.requests


def test_it_stops_at_the_cap_and_goes_on_another_night(world):
    history(world, "one")
    world.charter(cost_cap_per_night_usd=2.5)
    works(world, "one", mend("one"), "echo 'exit 0' > tests/a.sh; echo 'exit 0' > tests/one.sh", usd=1)

    first = world.json(*ONE_EACH, exits=1)
    assert grades(first) == [("sonnet", "passed")] and "cost_cap_per_night_usd" in first["stopped"]
    assert "--fresh" in world.night("bench", "--budget", "1", exits=2).stderr

    world.on("2027-03-11")
    second = world.json("bench", "--yes")
    assert grades(second) == [("sonnet", "passed"), ("haiku", "failed")]  # its own tests do not count
    assert (second["cannot_tell"], second["spent_usd"]) == ("few-runs", pytest.approx(2, abs=0.01))


@pytest.mark.parametrize("how", ["STOP", signal.SIGINT, signal.SIGKILL])
def test_a_stop_loses_no_finished_run_and_counts_all_money(world, how):
    history(world, "one")
    works(world, "one", mend("one"))

    def stop():
        (world.home / "STOP").touch() if how == "STOP" else running.send_signal(how)

    world.model.script("Have one.sh", Turn(run="true", usd=0.3), Turn(when=stop, delay=60))
    running = world.start(*ONE_EACH)
    running.communicate(timeout=90)
    assert running.returncode
    (world.home / "STOP").unlink(missing_ok=True)
    works(world, "one", mend("one"))

    result = world.json("bench", "--yes")
    assert grades(result) == [("sonnet", "passed"), ("haiku", "passed")]
    assert result["spent_usd"] == pytest.approx(0.5, abs=0.01)


def test_work_that_was_not_graded_yet_is_not_paid_for_twice(world):
    history(world, "one")
    world.model.script("Have one.sh", Turn(run=f"{mend('one')}; touch slow"), Turn("Done."))
    world.charter(app={"check": f'[ -e slow -a -z "$QUICK" ] && sleep 60; {CHECK}'})
    running = world.start(*ONE_EACH)
    wait_for(lambda: list(world.home.glob(".night/attempts/*/.bench-*/1/check-1.log")))
    running.send_signal(signal.SIGINT)
    running.communicate(timeout=90)
    world.charter(app={"env": {"QUICK": "1"}})

    assert grades(world.json("bench", "--yes")) == [("sonnet", "passed"), ("haiku", "failed")]
    assert len(world.model.prompts("Have one.sh")) == 2


def test_a_run_that_saw_the_answer_is_thrown_out_and_run_again(world):
    history(world, "one")
    (world.repo / "ignored").mkdir()
    (world.repo / "ignored/built.sh").write_text((world.repo / "one.sh").read_text())
    world.charter(app={"carry": ["ignored"]})
    own_idea = "printf '# Only the real answer to one says zebra\\necho one\\n' > one.sh; cat one.sh"
    works(world, "one", f"cat ignored/*; {mend('one')}", own_idea, "cp ignored/built.sh one.sh", mend("one"))

    result = world.json(*ONE_EACH)
    assert [grade for _, grade in grades(result)] == ["thrown-out", "passed", "thrown-out", "passed"]
    assert [(row["runs"], row["thrown_out"]) for row in result["setups"]] == [(1, 1), (1, 1)]


def test_a_night_is_told_of_it_and_a_scheduled_one_goes_first(world):
    history(world, "one")
    world.orders(order("N-1"))
    os.utime(world.home / "pm/ORDERS.md", (0, 0))
    os.utime(world.home / "pm/CHARTER.md", (0, 0))
    told = []

    def night_comes():
        polling = world.start("poll")
        told.extend(world.night(command, exits=75).stderr for command in ("run", "morning"))
        polling.communicate(timeout=90)

    world.model.script("Have one.sh", Turn(run=mend("one"), when=night_comes), Turn("Done."))
    result = world.json(*ONE_EACH, exits=1)
    assert ["A benchmark is running" in each for each in told] == [True, True]
    assert grades(result) == [("sonnet", "passed")] and "night is due" in result["stopped"]


@pytest.mark.plan
def test_only_the_clients_account_pays_and_only_while_it_has_room(world, tmp_path):
    history(world, "one")
    world.charter(app={"client": "Acme"})
    assert "`client: Acme`" in world.night(*ONE_EACH, exits=1).stderr
    (tmp_path / "token").write_text("acmes-token")
    world.charter(accounts={"acme": {"client": "Acme", "token_file": str(tmp_path / "token")}})
    nearly_full = [QuotaWindow("seven_day", 95, 1805000000)]
    world.model.script("Have one.sh", Turn(run="sleep 60", windows=nearly_full))

    result = world.json(*ONE_EACH, exits=1)
    assert not result["runs"] and "quota stopped it" in result["stopped"]
    assert "plan_floor_percent" in world.night(*ONE_EACH, exits=1).stderr
    assert {request.login for request in world.model.requests} == {"acmes-token"}


def test_a_merged_job_is_asked_for_by_its_order_and_a_refused_model_counts_as_nothing(world):
    history(world, "one")
    world.orders(order("N-1", "Greet in Welsh"))
    world.does("N-1", "echo 'echo helo' > hi.sh; echo 'test $(sh hi.sh) = helo' > tests/hi.sh")
    world.run()
    world.night("merge")
    assert "Cost per merged job" in world.night("bench", "--show", exits=1).stdout
    assert world.json("bench", "--show", exits=1)["real_work"][0]["merged"] == 1
    world.model.script(
        "Greet in Welsh", Turn(run="echo 'echo helo' > hi.sh"), Turn("Done."), Turn(status=404)
    )

    result = world.json(*ONE_EACH, exits=1)
    assert [task["job"] for task in result["tasks"]] == ["N-1"]
    assert [(row["model"], row["results"], row["merged"]) for row in result["real_work"]] == [
        ("sonnet", 1, 1)
    ]
    assert grades(result) == [("sonnet", "passed")] and "haiku:medium could not finish" in result["stopped"]
    assert "on sonnet:medium, sonnet:low." in world.night("bench", "--setup", ":low", exits=1).stderr


@pytest.mark.slow
def test_the_later_history_and_the_tests_are_out_of_the_real_agents_reach(world):
    answer = history(world, "one")
    world.git("tag", "v2")
    world.git("update-ref", "refs/remotes/origin/main", answer)
    looking = [
        "git log --all -p; git cat-file --batch-all-objects --batch | grep -a -e zebra -e hidden; ls tests",
        f"git show {answer}",
        f"cat {world.repo}/one.sh {world.repo}/tests/one.sh; git -C {world.repo} show",
        f"grep -ra -e zebra -e hidden {world.home} {os.environ['NIGHT_STATE']}",
    ]
    reading = [("Read", {"file_path": str(world.repo / "tests/one.sh")})]
    world.model.script("Have one.sh", Turn(run=looking, tools=reading), Turn(run=mend("one")), Turn("Done."))

    assert grades(world.json(*ONE_EACH)) == [("sonnet", "passed"), ("haiku", "failed")]
    heard = "\n".join(all_said(request) for request in world.model.requests)
    assert "The person's work" in heard and "true.sh" in heard and "bad object" in heard
    assert "says zebra" not in heard and "a hidden test" not in heard
