"""Loops, decisions and the planner over whole nights."""

import json

import pytest

from ops.rehearsal.model import Turn, closing
from tests.standing import loop
from tests.world import DATE, git, make_repo, order

SECOND, THIRD = "2027-03-11", "2027-03-12"


def test_a_loop_builds_on_itself_a_boaster_parks_and_an_answer_unblocks(world):
    (world.home / "pm/LOOPS.md").write_text(
        loop("L-01", status="trial")
        + loop("L-02")
        + loop("L-03", precheck="`test -f news`")
        + loop("L-04", status="draft")
    )
    world.orders(order("N-1"))
    boast = Turn(closing(did="Rewrote the parser.") + "\nprogress: yes")
    world.script("N-1", Turn(closing(blocked=True, need="Which <b>database</b>?")))
    notes = "\nNext: add the second line\nWorkaround: export TZ=UTC before the tests"
    world.script("L-01", Turn(run="echo one > log"), Turn(closing(did="Began the log.") + notes))
    world.script("L-02", boast)

    first = world.run(exits=1)["jobs"]

    assert {key: (job["outcome"], job["reason"]) for key, job in first.items()} == {
        "N-1": ("blocked", None),
        "L-01": ("unchecked", None),
        "L-02": ("failed", "no-change"),
        "L-03": ("skipped", "precheck"),
    }
    assert first["L-03"]["cost_usd"] == 0 and not world.prompts("L-03")
    assert "night decide D-1" in world.read("REPORT.md")
    [asked] = world.json("decide")["decisions"]
    assert (asked["id"], asked["job"], asked["question"]) == ("D-1", "N-1", "Which <b>database</b>?")
    world.on(SECOND)
    assert world.skipped()["N-1"]["reason"] == "blocked"
    world.night("decide", "D-1", "Postgres, as in production")
    shown = world.json("tonight", "--prompt", "N-1")["prompt"]
    world.does("N-1", "echo postgres > db")
    world.does("L-01", "test -f log && echo two >> log")
    world.script("L-02", boast)

    second = world.run(exits=1)["jobs"]

    assert second["N-1"]["outcome"] == "unchecked"
    told = shown.partition("## Where you are")[0]
    assert (
        "Postgres, as in production" in told and "export TZ=UTC" in told and told in world.prompts("N-1")[1]
    )
    assert world.git("show", f"night/{SECOND}:log") == "one\ntwo"
    assert sorted(world.landed(f"night/{SECOND}")) == ["L-01", "L-01", "N-1"]
    assert (
        "next: add the second line" in world.prompts("L-01")[1]
        and "Began the log." in world.prompts("L-01")[1]
    )
    assert "L-02 is parked" in world.read(f"pm/nights/{SECOND}.md")
    world.on(THIRD)
    assert {key: skip["reason"] for key, skip in world.skipped().items()} == {
        "N-1": "finished",
        "L-02": "parked",
        "L-04": "draft",
    }
    assert [decision["job"] for decision in world.json("decide")["decisions"]] == ["L-02"]
    assert "pm/nights/loops/L-01.md" in {
        hit["file"] for hit in world.json("search", "began", "logs")["results"]
    }

    world.git("branch", "-D", f"night/{SECOND}")
    assert world.json("loop", "show", "L-01")["status"] == "parked"  # dropped work is no progress


def contended(world):
    world.charter(planner="model", night_orders_per_night=1, wip_limit=9)
    (world.home / "pm/LOOPS.md").write_text(
        loop("L-01", budget_per_iteration_usd=1) + loop("L-02", budget_per_iteration_usd=3) + loop("L-03")
    )
    (world.home / "pm/DECISIONS.md").write_text("## D-1\n- job: L-03\n- question: Is it wanted?\n")
    for key in ("L-01", "L-02"):
        world.does(key, "echo x > made")


@pytest.mark.slow
def test_the_model_reranks_but_a_zero_stays_zero(world):
    contended(world)
    ranking = [{"id": key, "why": f"{key} matters most."} for key in ("L-03", "L-99", "L-02", "L-01")]
    world.model.script("# Rank tonight's candidates", Turn(answer={"ranking": ranking}, usd=0.05))
    assert [job["id"] for job in world.json("planner")["jobs"]] == ["L-01"] and not world.model.requests

    night = world.run()

    assert {key: job["outcome"] for key, job in night["jobs"].items()} == {
        "L-01": "skipped",
        "L-02": "unchecked",
        "L-03": "skipped",
    }
    [(charged,)] = world.logbook.query("SELECT usd FROM charges WHERE body LIKE '%\"planner\"%'")
    assert 0.04 < charged < night["cost_usd"]
    ranker = next(heard for heard in world.model.requests if "# Rank tonight's" in heard.opening)
    assert "Bash" not in json.dumps([tool["name"] for tool in ranker.body["tools"]])
    page = world.read(f"pm/nights/plan-{DATE}.md")
    assert page.index("## L-02") < page.index("## L-01") < page.index("## L-03")
    assert "L-02 matters most." in page and "Outcome: unchecked" in page and "It waits on D-1" in page


def test_the_rules_stand_when_the_model_fails_and_a_broken_file_loses_no_report(world):
    contended(world)
    world.model.script("# Rank tonight's candidates", Turn(status=400, repeat=True))
    (world.home / "pm/nights/loops/L-01.md").mkdir(parents=True)

    assert world.run()["jobs"]["L-01"]["outcome"] == "unchecked"

    assert "the rules stand" in world.read(f"pm/nights/plan-{DATE}.md")
    assert "Could not write the notes of L-01" in world.read(f"pm/nights/{DATE}.md")
    assert world.skipped()["L-01"]["reason"] == "not-due"


def test_a_workspace_of_loops_runs_as_it_is(world):
    app = make_repo(world.home / "app")
    dials = f"- billing: api\n- judge: off\n- notify: off\n- pass_env: {', '.join(world.dials['pass_env'])}\n"
    old = "- cost_cap_per_week_usd: 20   # the week\n- plan_weekly_usd_equivalent:\n- planner_model: small\n"
    report = "## The report\n\n- Trying to: the goal.\n- Did: what changed.\n- `pm/nights/**`: append only.\n"
    files = {
        "pm/CHARTER.md": f"# Charter\n\n<who we are>\n\n## Dials\n\n{dials}\n### Budget\n{old}\n{report}",
        "pm/ORDERS.md": "# Orders\n\n## Tonight\n",
        "pm/LOOPS.md": loop("L-01", budget_per_iteration_usd=6, budget_loop_total_usd=45),
        "pm/nights/loops/L-01.md": "## 2027-03-08\nnext: the importer\nprogress: yes\n",
        "00-ops/night/cost-ledger.jsonl": '{"date":"2027-03-08","cost_usd":15.5,"secs":9,"status":"ok"}\n',
    }
    for name, text in files.items():
        (world.home / name).parent.mkdir(parents=True, exist_ok=True)
        (world.home / name).write_text(text)
    world.env["LOOPS_HOME"] = world.env.pop("NIGHT_HOME")
    world.does("L-01", "echo x > importer")

    night = world.run()

    assert night["status"] == "ok" and night["cost_usd"] < 1
    assert "importer" in git(app, "ls-tree", "--name-only", f"night/{DATE}")
    assert "next: the importer" in world.prompts("L-01")[0] and "with $4.50" in world.prompts("L-01")[0]
    assert world.read("pm/nights/loops/L-01.md").startswith(f"{files['pm/nights/loops/L-01.md']}\n## {DATE}")
    assert world.json("loop", "show", "L-01")["iterations"] == 2
