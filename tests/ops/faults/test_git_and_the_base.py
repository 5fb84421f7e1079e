"""Git fails at the worst moment, or the person's base moves on under work that is not merged yet."""

import shutil

from pm.job import Job
from tests.machine import Tools
from tests.world import BRANCH, commit, order


def test_a_git_error_after_the_branch_has_moved_lands_nothing_twice(world, home, monkeypatch):
    git, failed = shutil.which("git"), home / "failed"
    Tools(home / "tools", monkeypatch).add(
        "git",
        f"""case "$*" in *update-ref*last-tip*)
            if [ ! -e {failed} ] && {git} -C {world.repo} cat-file -e {BRANCH}:made 2>/dev/null; then
                touch {failed}; echo 'fatal: Input/output error' >&2; exit 128
            fi
        esac
        exec {git} "$@"
        """,
    )
    world.orders(order("N-1", check="test -f made"))
    world.does("N-1", "touch made")
    world.night("run", exits=None)
    assert failed.exists()

    assert world.run()["jobs"]["N-1"]["outcome"] == "done"
    assert world.landed() == ["N-1"] and len(world.prompts("N-1")) == 1


def test_a_branch_that_is_behind_its_base_is_set_up_with_its_own_dependencies(world, home):
    """`~/.netrc` stands for a registry: only a setup on the person's own commit can reach it."""
    (home / ".netrc").write_text("old\nnew\n")
    install = "mkdir -p ignored; grep -f requirements.txt ~/.netrc > ignored/installed"
    world.charter(app={"setup": f"cmp requirements.txt ignored/installed || {{ {install}; }}"})
    for key, wanted in (("N-1", "old"), ("N-2", "new")):
        commit(world.repo, {"requirements.txt": f"{wanted}\n"})
        world.orders(order(key, check=f"test -f {key} && grep old ignored/installed"))
        world.does(key, f"touch {key}")
        assert world.run()["jobs"][key]["outcome"] == "done"
    assert world.landed() == ["N-1", "N-2"]
    assert f"main has moved since {BRANCH} was opened" in world.read("REPORT.md")


def test_no_job_is_blamed_for_a_check_that_the_base_broke(world):
    for date, key, check in (("2027-03-10", "N-1", "test ! -f day"), ("2027-03-11", "N-2", None)):
        world.on(date)
        world.orders(order(key, check=check))
        world.does(key, f"touch {key}")
        world.run()
        commit(world.repo, {"day": date})
    assert {job.key: job.broken_by for job in world.logbook.select(Job)} == {"N-1": "main", "N-2": None}
