"""Thirty simulated nights through the real scan, and real nights for what feeds it."""

import itertools
from datetime import timedelta

import pytest
from msgspec.structs import replace

from health import troubles
from health.assessment import Assessment
from health.findings import Finding
from health.troubles.signs import read_recent
from ops.rehearsal.model import closing
from pm.bench.benchmark import stored_benchmark
from pm.book.reader import read_book
from pm.inbox import items
from pm.inbox.items import Cause, Edit, Item
from pm.inbox.progress import open_items
from pm.inbox.real_work import Row, real_work
from pm.job import Attempt, Check, Checked, Job, Reason
from pm.pulls.feedback import round_for
from pm.records import Charge
from tests.ops.inbox.test_by_hand import TOKEN
from tests.pm.pulls.test_deciding import jobs, review
from tests.pm.test_bench import benchmark
from tests.standing import FIRST, Calendar, ending, loop
from tests.world import commit, order

SUITE = Check("pytest")
_uids = itertools.count()


class Nights(Calendar):
    """Four sound jobs a night, which are merged, beside whatever is planted."""

    day_log = ""

    def __init__(self, root):
        super().__init__(root, loop("L-01", budget_per_iteration_usd=2), repos={"app": {"path": "app"}})
        self.charter(repos={"app": {"path": "app", "check": "pytest"}})

    def job(self, key="", *, says="", denials=(), findings=(), red=(), flaky=(), model="sonnet", **fields):
        uid, usd = f"u{next(_uids)}", fields.pop("usd", 1)
        attempt = Attempt(records="", agent="claude", account="", model=model, denials=list(denials))
        attempt.message, attempt.seconds = f"{closing()}\n{says}", fields.pop("seconds", 0)
        usual = {"outcome": "done", "landing": "merged", "attempts": [attempt], "checks": (SUITE,)}
        usual |= {"before": Checked(True, uid, known_red=red)}
        usual |= {"decided": Checked(True, "", known_red=red, flaky=flaky)}
        usual |= {"outcome": "failed", "landing": None} if "reason" in fields else {}
        job = Job(date=self.date, key=key or uid, uid=uid, parent=key, title="", repo="app", **usual | fields)
        found = [Finding(rule, severity, "It was seen.", evidence) for rule, severity, evidence in findings]
        self.logbook.save(Assessment(date=self.date, key=job.key, job=uid, findings=found))
        self.logbook.save(
            Charge(date=self.date, at="", kind="attempt", job=uid, reserved_usd=1, cost_usd=usd)
        )
        return self.logbook.save(job)

    def play(self, count, planted=lambda nights: None, **sound):
        for _ in range(count):
            for _ in range(4):
                self.job(**sound)
            planted(self)
            book = read_book(self.workspace)
            recent = read_recent(self.logbook, book, self.date, ("sonnet", "opus"), self.day_log)
            troubles.scan(self.logbook, recent)
            self.day += 1
        return items.every(self.logbook)

    def hook_fails(self):
        self.day_log += f"{self.date}T09:00:00+0000 guard on Event{self.day} failed: KeyError at x.py:3\n"


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def varied(nights, *texts):
    return texts[nights.day % len(texts)]


PLANTED = {
    "workaround": lambda n: n.job(
        says="Workaround: " + varied(n, "Set TZ=UTC before the tests.", "set TZ=UTC before running the tests")
    ),
    "refusal": lambda n: n.job(
        denials=[varied(n, "Bash: git push -u origin", "Bash: cd /c/app-2 && git push")]
    ),
    "blocked-host": lambda n: n.job(findings=[("blocked-host", "info", "docs.example")]),
    "flaky-test": lambda n: n.job(flaky=(f"test_clock[{n.day}]",)),
    "setup": lambda n: n.job(reason=Reason.SETUP, attempts=[], before=None),
    "limit": lambda n: n.job(
        "L-01",
        reason=Reason.BUDGET,
        budget_dial="budget_per_iteration_usd",
        usd=2,
        landing="merged" if n.day % 3 == 0 else None,
    ),
    "unmerged-loop": lambda n: n.job("L-01", landing=varied(n, "pending", "dropped")),
    "ignored-warning": lambda n: n.job(findings=[("new-dependency", "warn", "")]),
    "review-note": lambda n: n.job(
        revises="x", review_notes=(varied(n, "Use pathlib, not os.path.", "please use pathlib not os.path"),)
    ),
    "weak-model": lambda n: (n.job(reason=Reason.CHECK), n.job(landing="revised")),
    "hook": Nights.hook_fails,
    "doctor": lambda n: n.logbook.remember("doctor", {"disk": (n.date, "It is full.")}),
}


@pytest.mark.parametrize("rule", PLANTED)
def test_a_planted_trouble_is_one_item_which_closes_when_it_stops(nights, rule):
    [item] = nights.play(30, PLANTED[rule])
    assert (item.id, item.cause.rule, item.state) == ("I-1", rule, "open") and "2027-03-30" in item.evidence
    assert item.safe == (rule in ("flaky-test", "review-note"))
    assert item.is_work or item.edits or rule in ("setup", "hook", "doctor")

    if rule == "doctor":  # its last word stands until it is run again
        assert nights.play(7)[0].state == "open"
        nights.logbook.remember("doctor", {})
    [item] = nights.play(7)
    assert item.state == "closed"


def test_tests_that_are_always_red_are_one_item_until_a_check_is_green(nights):
    [item] = nights.play(30, red=("test_a", "test_b"))
    assert (item.title, item.check) == ("Always red: `test_a`, `test_b`", "pytest")
    assert nights.play(1)[0].state == "closed"


def test_clean_nights_and_troubles_that_do_not_recur_give_none(nights):
    def now_and_then(n):
        word = "".join("abcdefghij"[int(digit)] for digit in f"{n.day:02}")
        n.job(says=f"Workaround: {word} needs {word}-dev", flaky=(f"test_{word}",), red=(f"test_{word}",))
        n.job(
            revises="x",
            review_notes=("Try again.", f"Rename {word} to new_{word}."),
            denials=[f"Bash: {word}"],
        )
        n.job(findings=[("test-deleted", "warn", "")], landing="dropped" if n.day == 2 else "merged")
        n.job(findings=[("not-judged", "warn", ""), ("blocked-host", "info", f"{word}.example")])
        n.job("L-01", landing="merged" if n.day % 5 == 0 else "pending")
        if n.day % 4 == 0:
            n.job(reason=Reason.TIMEOUT, seconds=10**5)
            n.job(reason=Reason.CHECK, model="haiku")

    assert nights.play(30, now_and_then) == []


def test_a_closed_item_comes_back_under_its_id_only_on_new_evidence(nights):
    [item] = nights.play(4, PLANTED["refusal"])
    items.save(nights.logbook, item.closed_on((FIRST + timedelta(days=3)).isoformat(), "No."))
    assert nights.play(2, PLANTED["refusal"])[0].state == "closed"
    [again] = nights.play(1, PLANTED["refusal"])
    assert (again.id, again.state, again.opened) == ("I-1", "open", "2027-03-07")


@pytest.mark.parametrize(("good", "bad", "proposed"), [(5, 2, False), (8, 2, False), (6, 2, True)])
def test_one_rung_up_takes_eight_results_and_over_a_fifth_bad(nights, good, bad, proposed):
    def planted(n):
        for fields in [{}] * good + [{"reason": Reason.CHECK}] * bad:
            n.job(role="implementer", **fields)

    found = nights.play(1, planted, model="opus")
    assert [item.edits for item in found] == ([(Edit("model", "opus"),)] if proposed else [])


def test_a_revision_counts_for_the_model_whose_work_it_revises(nights):
    nights.job(revises=nights.job(landing="revised", model="haiku").uid, model="opus")
    nights.job(model="haiku", role="scout", reason=Reason.CHECK)
    nights.job(model="haiku", role="scout", reason=Reason.SETUP)
    assert real_work(nights.logbook, nights.date) == [
        Row("haiku", "", results=1, bad=1, merged=1, cost_usd=2, cost_per_merged_usd=2),
        Row("haiku", "scout", results=1, bad=1, merged=0, cost_usd=1, cost_per_merged_usd=None),
    ]


@pytest.mark.parametrize(
    "notes",
    [
        ("Please add a test for the parser.", "Please add a docstring for the parser."),
        ("Use pathlib for paths.", "Do not use pathlib for paths."),
        ("This does not work", "This still does not work"),
        ("Thanks, a few small things below.",) * 2,
    ],
)
def test_notes_that_differ_or_ask_for_nothing_give_none(nights, notes):
    assert nights.play(2, lambda n: n.job(revises="x", review_notes=(varied(n, *notes),))) == []


def test_one_review_counts_once_however_many_jobs_it_touches(nights):
    def reviewed(n):
        both = jobs("A", "B")
        asked = round_for(both, [review(n.day, body="Use pathlib everywhere.", paths=("A", "B"))], [], "c")
        for job in both:
            job.ask_revision("u", asked.notes[job.id], asked.said, asked.name)
            n.job(revises="x", review_notes=job.revision.said, review=job.revision.review)

    assert nights.play(1, reviewed) == []
    assert [item.cause.subject for item in nights.play(1, reviewed)] == ["Use pathlib everywhere."]


def test_a_token_is_in_no_item(nights):
    def planted(n):
        n.job(says=f"Workaround: {'Go on. ' * 13}export GH_TOKEN={TOKEN}", denials=[f"Bash: login {TOKEN}"])
        n.day_log += f"{n.date}T09:00:00+0000 guard on Stop failed: KeyError {TOKEN}\n"

    found = nights.play(3, planted)
    assert len(found) == 3 and "ghp_" not in str(found)


@pytest.mark.parametrize(
    ("landing", "commits", "flaky"), [("merged", "abcd", 1), ("merged", "aaaa", 0), ("dropped", "abcd", 0)]
)
def test_a_test_that_is_red_before_the_work_and_green_after_it_again_and_again(
    nights, landing, commits, flaky
):
    def planted(n):
        for start in varied(n, commits[:2], commits[2:]):
            n.job(before=Checked(True, start, known_red=("test_clock",)), landing=landing)

    assert nights.play(1, planted) == []
    assert [item.cause for item in nights.play(1, planted)] == [Cause("flaky-test", "app", "test_clock")][
        :flaky
    ]


@pytest.mark.parametrize("dial", ["job_budget_usd", "timeout_minutes"])
def test_a_limit_is_blamed_only_while_it_would_still_stop_those_jobs(nights, dial):
    reason = Reason.BUDGET if dial == "job_budget_usd" else Reason.TIMEOUT
    stopped = {"reason": reason, "budget_dial": "job_budget_usd", "usd": 2, "seconds": 120, "model": "haiku"}
    nights.charter(repos={"app": {"path": "app"}}, **{dial: 2})
    [item] = nights.play(1, **stopped)
    assert item.edits == (Edit(dial, 3),)
    nights.charter(repos={"app": {"path": "app"}}, **{dial: 8})
    assert nights.play(1)[0].state == "closed"


def test_an_orders_own_budget_is_no_standing_limit(nights):
    nights.loops()
    nights.orders(order("N-1", budget=9), order("N-2"))
    assert [job.budget_dial for job in nights.work().values()] == ["", "job_budget_usd"]
    assert nights.play(1, reason=Reason.BUDGET, usd=9, model="haiku") == []


def test_a_higher_budget_leaves_each_loop_its_iterations(nights):
    own = loop("L-01", budget_per_iteration_usd=0.35, budget_loop_total_usd=7)
    nights.loops(own, loop("L-02", budget_loop_total_usd=10))
    nights.charter(repos={"app": {"path": "app"}}, job_budget_usd=1)

    def planted(n):
        n.job("L-01", reason=Reason.BUDGET, budget_dial="budget_per_iteration_usd", model="haiku")
        n.job(reason=Reason.BUDGET, budget_dial="job_budget_usd", model="haiku")

    assert [item.edits for item in nights.play(3, planted)] == [
        (Edit("budget_per_iteration_usd", 0.52, "L-01"), Edit("budget_loop_total_usd", 10.4, "L-01")),
        (Edit("job_budget_usd", 1.5), Edit("budget_loop_total_usd", 15, "L-02")),
    ]


def test_an_item_stays_open_while_it_waits_and_when_its_merge_is_undone(nights):
    nights.play(2, PLANTED["review-note"])
    nights.play(3)
    nights.job("L-01", given=("I-1",), reason=Reason.CHECK)
    assert nights.play(7)[0].state == "open"
    mended = nights.job("L-01", given=("I-1",))
    assert nights.play(1)[0].state == "closed"
    mended.undo()
    nights.logbook.save(mended)
    assert "undone" in open_items(nights.logbook, nights.date)[0].waits
    assert nights.play(1)[0].state == "open"


@pytest.mark.parametrize("change", [{"safe": False}, {"state": "closed"}])
def test_interrupted_work_goes_on_only_while_its_item_is_open_and_safe(nights, change):
    def add(name):
        item = Item(title=name, cause=Cause("by-hand", "app", name), remedy="", is_work=True, safe=True)
        return items.add(nights.logbook, item, nights.date)

    def night():
        return nights.night(lambda key: ending("interrupted", reason="stop")).get("L-01")

    nights.loops(loop("L-01", works_on="inbox"))
    item, begun = add("One"), night()
    assert night().uid == begun.uid
    items.save(nights.logbook, replace(item, **change))
    assert not night()
    add("Two")
    other = night()
    assert other.given == ("I-2",) and other.uid != begun.uid


def test_items_and_the_benchmark_follow_a_repository_that_is_renamed(nights):
    nights.play(2, PLANTED["review-note"])
    benchmark("3", "3").save(nights.logbook)
    nights.logbook.rename_repo("app", "shop")
    assert (
        items.every(nights.logbook)[0].cause.repo == stored_benchmark(nights.logbook, "shop").repo == "shop"
    )


def by_rule(world):
    return {item["rule"]: item for item in world.json("inbox")["items"]}


def test_revisions_doctor_and_the_hooks_feed_the_scan_after_a_night(world):
    world.orders(order("N-1"), order("N-2"))
    for key in ("N-1", "N-2"):
        world.does(key, f"touch {key}")
    world.run()
    for key, note in (("N-1", "Keep the tests sorted."), ("N-2", "keep the tests sorted, please")):
        world.night("revise", key, "-m", note)
        world.does(key, f"echo sorted > {key}")
    world.night("doctor", "--no-login", "--no-trial", exits=1, CLAUDE_BIN="/nowhere")
    for _ in range(3):
        world.start(program="night-hook").communicate()  # with no event to read
    world.on("2027-03-11")
    world.run()

    found = by_rule(world)
    assert found.keys() == {"review-note", "doctor", "hook"} and found["review-note"]["safe"]
    assert "has 3 items, 3 of them new." in world.read("REPORT.md")
    assert "No change to the book" in world.night("inbox", "apply", found["hook"]["id"], exits=1).stderr


def test_a_quiet_rule_is_only_noted_and_sends_no_work_back(world):
    commit(world.repo, {"test_a.py": "def test_a():\n    assert one()\ndef test_b():\n    assert two()\n"})
    world.charter(quiet_rules=["test-deleted"])
    world.orders(order("N-1"))
    world.does("N-1", "head -2 test_a.py > rest; mv rest test_a.py")
    world.run()
    found = world.json("health")["findings"]
    assert [each["severity"] for each in found if each["rule"] == "test-deleted"] == ["info"]
    assert len(world.prompts("N-1")) == 1


@pytest.mark.slow
def test_a_host_that_the_real_sandbox_blocks_is_noted(world):
    world.orders(order("N-1"))
    world.does("N-1", "touch work; curl -sS -m 5 https://Packages.invalid/x")
    world.run()
    found = world.json("health")["findings"]
    assert [each["evidence"] for each in found if each["rule"] == "blocked-host"] == ["packages.invalid"]
