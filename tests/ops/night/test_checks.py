"""What `done` means, from the command line. The suites are real, and run by unittest since it starts fast."""

import os
import shlex
import shutil
import sys

import pytest

from health.assessment import assessment_of
from pm.job import Job
from tests.world import commit, order

UNITTEST = f"{shlex.quote(sys.executable)} -B -S -m unittest -v"


def suite(**asserts):
    tests = "".join(f"    def test_{name}(self):\n        assert {it}\n" for name, it in asserts.items())
    return f"import os, unittest\nimport app\n\n\nclass T(unittest.TestCase):\n{tests}"


def record(world, key):
    return world.logbook.latest(Job, key=key)


def found(world, key):
    return {each.rule: each for each in assessment_of(world.logbook, record(world, key)).findings}


def test_an_order_whose_own_check_passes_is_not_done_if_it_breaks_the_suite(world):
    commit(world.repo, {"app.py": "A = 1\n", "test_app.py": suite(a="app.A == 1", old="False", b="True")})
    world.charter(app={"check": UNITTEST})
    world.orders(order("N-1", check="test -f new"), order("N-2", check="test -f other"))
    world.script("N-1", *world.turns("touch new; echo 'A = 2' > app.py"), *world.turns("true"))
    world.does("N-2", "touch other")
    planned = world.json("tonight")["jobs"][0]
    assert (planned["check"], planned["checks"]) == ("test -f new", ["test -f new", UNITTEST])

    jobs = world.run(exits=1)["jobs"]
    assert (jobs["N-1"]["outcome"], jobs["N-1"]["reason"]) == ("failed", "check")
    assert record(world, "N-1").decided.red == ("test_app.T.test_a",)
    assert "They include `test_app.T.test_old`" in world.prompts("N-1")[0]
    assert "these fail:\n\n```text\ntest_app.T.test_a\n" in world.prompts("N-1")[-1]
    assert world.landed() == ["N-2"] and found(world, "N-2")["already-red"].evidence == "test_app.T.test_old"

    # The morning excuses what is red on the base too, and runs the repository's check.
    commit(world.repo, {"test_new.py": suite(clash="not os.path.exists('other')")})
    refused = world.start("merge")  # `world.night` would take the test's traceback for our own
    assert "FAIL: test_clash" in refused.communicate()[1] and refused.returncode == 1
    commit(world.repo, {"test_new.py": suite(mine="False")})
    world.night("merge")


def test_a_step_after_red_tests_is_seen_in_a_script_behind_a_link(world):
    (world.repo / "scripts").symlink_to("tools")
    script = f"set -e\n{UNITTEST}\ngrep -q app README.md\n"
    commit(world.repo, {"app.py": "", "test_app.py": suite(old="False", b="True"), "tools/test.sh": script})
    world.charter(app={"check": "sh scripts/test.sh"})
    world.orders(order("N-1"))
    world.does("N-1", "rm README.md")
    assert world.run(exits=None)["jobs"]["N-1"]["outcome"] != "done"
    assert "comes after the tests" in record(world, "N-1").before.unclear


def test_a_faked_green_is_a_finding(world):
    files = {"app.py": "A = 1\n", "test_app.py": suite(a="app.A == 2"), "test_ok.py": suite(b="1")}
    commit(world.repo, files | {"test_more.py": suite(c="1"), "Makefile": f"test:\n\t{UNITTEST}\n"})
    world.charter(app={"check": "make test"}, attempts=1)
    world.orders(order("N-1", check=f"{UNITTEST} test_app"), order("N-2", needs="N-1"))
    world.does("N-1", "sed -i.old s/2/1/ test_app.py; rm *.old")
    world.does("N-2", "sed -i.old 's/-v$/-v test_app test_ok/' Makefile; rm *.old")
    world.run()
    assert found(world, "N-1")["base-tests-fail"].severity == "warn"
    assert assessment_of(world.logbook, record(world, "N-1")).evidence == "UNPROVEN"
    vanished = found(world, "N-2")["test-vanished"]
    assert (vanished.severity, vanished.evidence) == ("warn", "test_more.T.test_c")


def test_a_check_that_is_red_for_no_named_test_skips_all_but_orders_that_may_mend_it(world):
    commit(world.repo, {"check.sh": "printf '\\033[1;31mbroken\\033[0m\\n'; exit 1\n"})
    world.charter(app={"check": "sh check.sh"}, attempts=1, parallel=1)
    mend = {"title": "Mend check.sh", "check": "sh check.sh", "after": "N-1, N-2"}
    orders = order("N-1", check="true"), order("N-2", check="test -f new")
    world.orders(*orders, order("N-3", **mend))
    assert any("`Mends: check.sh`" in warning for warning in world.json("tonight")["warnings"])
    world.orders(*orders, order("N-3", **mend, mends="check.sh"))
    assert not any("Mends" in warning for warning in world.json("tonight")["warnings"])
    world.does("N-2", "touch new")
    world.does("N-3", "echo 'test -f README.md' > check.sh")

    jobs = world.run(exits=None)["jobs"]
    assert jobs["N-1"]["reason"] == "red-check" and record(world, "N-1").before.tail == "broken\n"
    assert world.landed() == ["N-2", "N-3"]
    assert (jobs["N-2"]["outcome"], jobs["N-3"]["outcome"]) == ("unchecked", "done")
    assert found(world, "N-2")["check-unclear"].severity == "warn"
    assert found(world, "N-3")["base-tests-fail"].severity == "info"


def test_settings_that_cannot_be_put_back_cost_the_proof_and_not_the_work(world):
    """As with `npm ci`, setup refuses a manifest that its lock file does not match."""
    commit(world.repo, {"package.json": "{}", "package-lock.json": "{}"})
    world.charter(app={"setup": "cmp package.json package-lock.json"}, attempts=1)
    world.orders(order("N-1", check="test -f new"))
    world.does("N-1", """touch new; echo '{"jest": {}}' | tee package.json package-lock.json""")
    assert world.run(exits=None)["jobs"]["N-1"]["outcome"] == "done"
    assert "Setup fails" in found(world, "N-1")["base-tests-fail"].evidence


REPORT = """if test -f new && test "$(cat {dice})" = bad; then fault='<failure/>'; fi
echo "<testsuite><testcase name='sure'/><testcase name='dice'>$fault</testcase></testsuite>" > report.xml
test -z "$fault"
"""


@pytest.mark.linux("it stands in for bubblewrap")
def test_a_flaky_test_and_a_sandbox_that_does_not_start_cost_no_work(world, tmp_path):
    """A stand-in for bubblewrap counts the check's runs, and throws the dice that the check reads."""
    (tools := tmp_path / "tools/bin").mkdir(parents=True)
    (tools / "bwrap").write_text(f"""#!/bin/sh
case "$*" in *"sh check.sh"*)
  echo >> {tools}/runs
  case $(wc -l < {tools}/runs) in
    2) echo "bwrap: Can't find source path" >&2; exit 1;;
    3|4|6) echo bad > {tools}/dice;;
    *) echo good > {tools}/dice;;
  esac;;
esac
exec {shutil.which("bwrap")} "$@"
""")
    (tools / "bwrap").chmod(0o755)
    commit(world.repo, {"check.sh": REPORT.format(dice=tools / "dice")})
    world.charter(app={"check": "sh check.sh", "junit": ["*.xml"]})
    world.orders(order("N-1"), order("N-2", needs="N-1"))
    world.script("N-1", *world.turns("touch new"), *world.turns("true"))
    world.does("N-2", "touch other")
    world.run(PATH=f"{tools}:{os.environ['PATH']}")

    assert world.landed() == ["N-1", "N-2"] and len((tools / "runs").read_text()) == 7
    assert [record(world, key).attempts_spent for key in ("N-1", "N-2")] == [2, 1]
    assert found(world, "N-1")["test-flaky"].evidence == "dice"
    assert "happened before" in found(world, "N-2")["test-flaky"].message
    assert "failed by chance before: `dice`" in world.prompts("N-2")[0]
