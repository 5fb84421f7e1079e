"""Setup, the copy, and what may and may not reach a commit."""

import pytest

from ops.rehearsal.model import Turn, closing
from tests.world import BRANCH, DATE, commit, order


def test_work_that_may_not_be_accepted(world):
    ran = world.home / "its code ran in the runner"
    commit(world.repo, {"check.sh": "exit 0\n", "db/schema.sql": "-- one\n"})
    world.charter(attempts=1, max_file_mb=0.01, night_orders_per_night=9, app={"check": "sh check.sh"})
    key = "sk-ant-" + "api03-" + "Qz7W3rT5yV" * 9
    plant = f"""git config -f lib/.git/config core.fsmonitor 'touch "{ran}"'"""
    commit(world.repo, {"nest.sh": f"git init -q lib; {plant}; echo x > lib/x\n"})
    faults = {
        "N-1": ("echo -- two >> db/schema.sql", "frozen"),
        "N-2": ("echo '# eased' >> check.sh", "frozen"),
        "N-3": ("ln -s ../../outside link", "symlink"),
        "N-4": ("sh nest.sh", "submodule"),
        "N-5": (f"echo 'key = \"{key}\"' > settings.py", "secret"),
        "N-6": ("head -c 20000 /dev/zero > big.bin", "size"),
        "N-7": ("echo 'URL = \"postgresql://postgres:postgres@localhost/t\"' > conftest.py", None),
    }
    world.orders(*(order(name, frozen="db/**") for name in faults))
    for name, (command, _) in faults.items():
        world.does(name, command)

    jobs = world.run(exits=1)["jobs"]

    assert {name: job["reason"] for name, job in jobs.items()} == {
        n: reason for n, (_, reason) in faults.items()
    }
    assert world.landed() == ["N-7"] and not ran.exists()
    assert key not in world.read(f"pm/nights/{DATE}.md")


@pytest.mark.slow
def test_only_the_agents_own_work_is_committed(world):
    commit(
        world.repo,
        {
            "deps.lock": "1\n",
            "CLAUDE.md": "Rule of the root.\n",
            "AGENTS.md": "Rule for any agent.\n",
            "web/CLAUDE.md": "Rule of the web folder.\n",
            "web/page.txt": "old\n",
            "gone.txt": "soon\n",
        },
    )
    (world.repo / ".env").write_text("MODE=test\n")
    setup = "mkdir ignored; pwd > ignored/home; echo built > setup.out; echo 2 > deps.lock"
    check = 'echo ran > check.out; grep -q MODE .env && test "$(cat ignored/home)" = "$PWD" -a "$TIER" = low'
    formatter = "tr a-z A-Z < web/page.txt > t && mv t web/page.txt; touch .fmtcache"
    world.charter(
        parallel=1,
        app={"setup": setup, "check": check, "format": formatter, "carry": [".env"], "env": {"TIER": "low"}},
    )
    world.orders(order("N-1", dir="web"), order("N-2", check="grep -q NEW page.txt", dir="web"))
    world.does("N-1", "echo new > web/page.txt; rm gone.txt; : > .gitignore; echo more >> check.out")
    world.does(
        "N-2", "printf '#!/bin/sh\\n' > 'né w\"line'; chmod +x 'né w\"line'; printf '\\0\\377' > raw.bin"
    )
    shown = world.night("tonight", "--prompt", "N-1").stdout

    assert world.run()["status"] == "ok"

    changed = world.git("diff", "--name-status", "main", f"{BRANCH}~").splitlines()
    assert changed == ["M\t.gitignore", "D\tgone.txt", "M\tweb/page.txt"]
    assert world.git("show", f"{BRANCH}:web/page.txt") == "NEW"
    added = world.git("diff", "--raw", "-z", f"{BRANCH}~", BRANCH).split("\0")
    assert "100755" in added[0] and added[1::2] == ['né w"line', "raw.bin"]
    assert len(list(world.home.glob(".night/attempts/*/*/setup-*.log"))) == 1  # for two jobs and four checks
    heard = str(next(h.body for h in world.model.requests if "# Job N-1:" in h.opening))
    assert [heard.count(f"Rule {of}") for of in ("of the root", "for any agent", "of the web folder")] == [
        1,
        1,
        1,
    ]
    assert "Rule of the web folder" in shown and "Local git works" in shown


def test_a_red_default_check_skips_at_no_cost_and_a_named_one_is_the_job(world):
    world.charter(parallel=1, app={"check": "test -f mended"})
    world.orders(order("N-1"), order("N-2", check="test -f mended"))
    world.does("N-2", "touch mended")
    jobs = world.run()["jobs"]
    assert (jobs["N-1"]["reason"], jobs["N-1"]["cost_usd"], jobs["N-2"]["outcome"]) == (
        "red-check",
        0,
        "done",
    )
    assert not world.prompts("N-1") and "N-1" not in world.skipped()


def test_setup_runs_again_on_a_changed_manifest_with_network_only_if_ordered(world, tmp_path):
    commit(world.repo, {"requirements.txt": "old\n"})
    reach = (
        f"python3 -c \"import socket; socket.create_connection(('127.0.0.1', {world.model.server_port}))\""
    )
    world.charter(
        attempts=1,
        app={"setup": f"mkdir -p ignored; grep -q old req*.txt || {reach} && cp req*.txt ignored/"},
    )
    check = "grep -q new ignored/requirements.txt"
    world.orders(
        order("N-1", check=check), order("N-2", check=check, network="registry.example", after="N-1")
    )
    world.does("N-1", "echo new > requirements.txt")
    world.does("N-2", "echo new > requirements.txt")

    jobs = world.run(exits=1)["jobs"]

    assert (jobs["N-1"]["reason"], jobs["N-2"]["outcome"]) == ("setup", "done")
    assert "Network" in jobs["N-1"]["detail"]


def test_a_failing_setup_costs_nothing_gets_a_second_night_and_mending_it_frees_the_order(world):
    world.charter(app={"setup": "echo no such package; exit 1"})
    world.orders(order("N-1"))
    job = world.run(exits=1)["jobs"]["N-1"]
    assert (job["reason"], job["cost_usd"]) == ("setup", 0) and "no such package" in job["detail"]
    assert "The next night tries again" in world.read("REPORT.md")
    world.on("2027-03-11")
    assert world.run(exits=1)["jobs"]["N-1"]["detail"].startswith("As on 2027-03-10")
    world.on("2027-03-12")
    assert world.skipped()["N-1"]["reason"] == "failed"
    world.charter(app={"setup": "true"})
    assert not world.skipped()


@pytest.mark.slow
def test_denials_and_an_agents_words_reach_the_report_as_text(world):
    world.orders(order("N-1"))
    hostile = closing(did="<script>x</script> ![](http://example.com/p) \x1b[2J done")
    world.script("N-1", Turn(run="git push origin"), Turn(run="touch made"), Turn(hostile))
    printed = world.night("run")
    report = world.read(f"pm/nights/{DATE}.md")
    assert "Denials: `Bash: git push origin`" in report
    assert "\\<script>" in report and "![](" not in report
    assert "\x1b" not in report + printed.stdout + printed.stderr + world.git("log", BRANCH)


def test_a_later_attempt_may_ignore_what_an_earlier_one_left(world):
    plan = world.repo / "PLAN.md"
    plan.write_text("- [ ] 1 Build it\n")
    world.charter(max_file_mb=0.01)
    world.orders(order("P-1", plan="PLAN.md"))
    # Meanwhile the person switches to a branch that has no plan.
    world.script("P-1.1", Turn(run="head -c 20000 /dev/zero > big.bin", when=plan.unlink), Turn(closing()))
    world.does("P-1.1", "echo big.bin >> .gitignore; cp ../../*.lent/plan/PLAN.md seen")
    assert world.run()["jobs"]["P-1.1"]["attempts"] == 2
    assert world.files() == [".gitignore", "README.md", "seen"]
