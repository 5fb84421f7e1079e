"""What a person and the poller do with four orders while a `Killer` is about, and what must hold afterwards.

A story is a row of scenarios in one world, so that each is the next one's preparation.
"""

import contextlib
import os
import sqlite3
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import psutil

from pm.job import Job
from pm.records import Charge, Run
from tests.ops.faults.harness import NOTE, RESPONSE_USD, job_of
from tests.world import alive, fingerprint, git, order, wait_for

_NEEDS = {"N-2": "N-1", "N-3": "N-1", "N-4": "N-2, N-3"}
_BUDGET_USD = 2
_CAPS = ("cost_cap_per_night_usd", "cost_cap_rolling_7day_usd", "monthly_cost_cap_usd")
# Killing git itself as it writes the checkout leaves what git leaves: a lock, which the next merge names.
_ATTENDED = ("command",)
_IN_A_NIGHT = {"model request": 3, "logged step": 15, "git call": 100, "ref moved": 5}
_ON_A_FORGE = {"forge read": 20, "forge write": 2, "git call": 100, "ref moved": 5}


def at_home(world, killer):
    """A night, a note on one job, the night that revises it, and the merge."""
    story, chance = Story(world), killer.chance
    killer.watch(world.model)
    polled = chance.random() < 0.5
    story.night(killer, "polled night" if polled else "night", polled)
    story.assert_landed()
    if not killer.left:
        return

    key = chance.choice(story.keys)
    revise = ["revise", key, "-m", NOTE]

    def unasked():
        return not any(job.awaits_revision for job in world.logbook.select(Job))

    killer.kill_often("revise", world, lambda: revise, {"git call": 6}, unfinished=unasked, most=1)
    world.night(*revise)
    story.revised = [key]
    story.night(killer, "revision", not polled)
    story.assert_landed()
    story.merge(killer)


def on_a_forge(world, killer, forge):
    """A night whose work becomes pull requests, a review, its revision, and their merging on the forge."""
    story, chance = Story(world, keys=("N-1", "N-2", "N-3")), killer.chance
    killer.watch(world.model, forge.front)
    if chance.random() < 0.5:
        story.finish_by_run()
        offer = ["merge", "--pr", "--each"]
        killer.kill_often(
            "merge --pr", world, lambda: offer, _ON_A_FORGE, unfinished=lambda: len(_pulls(forge)) < 3
        )
        world.night(*offer)
        world.charter(app={"pull_requests": "each"})
    else:
        world.charter(app={"pull_requests": "each"})
        story.night(killer, "pull requests", chance.random() < 0.5, _IN_A_NIGHT | _ON_A_FORGE)
    story.assert_landed()
    pulls = story.assert_offered(forge)
    if not killer.left:
        return

    story.revised = [chance.choice(story.keys)]
    forge.request_changes(pulls[story.revised[0]]["number"], NOTE)
    story.wait(minutes=60)  # the poller asks hourly
    story.night(killer, "review", chance.random() < 0.5, _IN_A_NIGHT | _ON_A_FORGE)
    story.assert_landed()
    story.assert_offered(forge)
    if not killer.left:
        return

    def unnoticed():
        return story.landings()["N-1"] != "merged" or any(p["base"]["ref"] != "main" for p in _pulls(forge))

    def hourly_poll():
        story.wait(minutes=61)
        return ["poll"]

    number = pulls["N-1"]["number"]
    forge.squash(number) if forge.kind == "github" else forge.merge(number, "squash")
    killer.kill_often("merged there", world, hourly_poll, _ON_A_FORGE, unfinished=unnoticed)
    story.finish_by_polls()
    assert story.landings() == {"N-1": "merged", "N-2": "pending", "N-3": "pending"} and not unnoticed()
    story.assert_offered(forge)
    story.assert_untouched()


def _pulls(forge):
    return forge.api("GET", "pulls?state=all")


class Story:
    def __init__(self, world, keys=("N-1", "N-2", "N-3", "N-4")):
        self.world, self.keys, self.revised = world, keys, []
        world.orders(
            *(
                order(key, needs=_NEEDS.get(key), check=f"test -f {key}.txt -a -f ignored/ready")
                for key in keys
            )
        )
        # With a listed price, a run that dies with its machine is charged from its transcript.
        world.charter(
            model="claude-sonnet-5-5",
            job_budget_usd=_BUDGET_USD,
            keep_awake="off",
            min_battery_percent=0,
            app={"setup": "mkdir ignored; touch ignored/ready"},
            **dict.fromkeys(_CAPS, 10**6),
        )
        (world.repo / "README.md").write_text("The person is in the middle of something.\n")
        self.checkout = fingerprint(world.repo)

    def wait(self, minutes):
        later = datetime.fromisoformat(self.world.env["NIGHT_NOW"]) + timedelta(minutes=minutes)
        self.world.env["NIGHT_NOW"] = later.isoformat()

    def night(self, killer, scenario, polled, signs=_IN_A_NIGHT):
        """Some starts are of the other kind, so that each has to take up what the other left."""

        def command():
            self.wait(minutes=10)
            self._top_up()
            return ["poll" if polled == (killer.chance.random() < 0.8) else "run"]

        killer.kill_often(scenario, self.world, command, signs)
        self._top_up()
        self.finish_by_polls() if polled else self.finish_by_run()

    def _top_up(self):
        """A run that dies before its first response is charged all of its job's budget, which bears one such.

        After a second the job would rightly fail for money, so the person gives it more.
        """
        unknown = defaultdict(list)
        for charge in self.world.logbook.select(Charge):
            if charge.kind == "attempt" and (charge.basis == "unknown" or charge.cost_usd is None):
                unknown[charge.key].append(charge.reserved_usd)
        needed = max((sum(each) + _BUDGET_USD for each in unknown.values() if len(each) > 1), default=0)
        if needed > self.world.dials["job_budget_usd"]:
            self.world.charter(job_budget_usd=needed)

    def finish_by_run(self):
        night = self.world.run()
        assert night["status"] in ("ok", "idle"), night

    def finish_by_polls(self):
        """With nobody's help. It may back off for two hours after a run that was cut short."""
        for _ in range(6):
            self.wait(minutes=61)
            tick = self.world.json("poll")
            if tick["waiting"].get("night") == "nothing to do":
                return
        raise AssertionError(f"The poller never comes to rest: {tick}")

    def merge(self, killer):
        world, signs = self.world, {"git call": 40, "ref moved": 4}

        def unticked():
            return "[ ]" in world.read("pm/ORDERS.md")

        killer.kill_often("merge", world, lambda: ["merge"], signs, unfinished=unticked, reaches=_ATTENDED)
        world.night("merge")
        merged = world.git("log", "--format=%(trailers:key=Night-Job,valueonly)", "main").split()
        assert sorted(merged) == list(self.keys) and self._files(world.files("main")) == self._work(
            *self.keys
        )
        assert set(self.landings().values()) == {"merged"} and not unticked()
        assert world.git("status", "--short") == "M README.md"
        assert (world.repo / "README.md").read_bytes() == self.checkout["README.md"][0]
        self.assert_sound()

    def landings(self):
        return {job.key: job.landing for job in self.world.logbook.select(Job) if job.accepted}

    def _work(self, *keys):
        return {f"{key}.txt" for key in keys} | {f"{key}.revised" for key in keys if key in self.revised}

    @staticmethod
    def _files(names):
        return set(names) - {"README.md", ".gitignore"}

    def assert_landed(self):
        """Each job's work is on the one night branch, once, and no agent that had finished ran again."""
        world, jobs = self.world, self.world.logbook.select(Job)
        [branch] = world.git("branch", "--list", "--format=%(refname:short)", "night/*").split()
        assert sorted(world.landed(branch)) == list(self.keys)
        assert self._files(world.files(branch)) == self._work(*self.keys)
        live = sorted((job.key, job.outcome, job.landing) for job in jobs if job.live)
        assert live == [(key, "done", "pending") for key in self.keys]
        finished = {(job.key, a.records) for job in jobs for a in job.attempts if a.ending == "completed"}
        assert sorted(key for key, _ in finished) == sorted([*self.keys, *self.revised])
        assert not any(job.awaits_revision or job.outcome == "running" for job in jobs)
        self.assert_untouched()

    def assert_offered(self, forge):
        """One pull request for each order, with its work, and one comment for each revision. Returns them."""
        pulls = {pull["title"].split()[-1]: pull for pull in _pulls(forge)}
        assert sorted(pulls) == list(self.keys) and len(_pulls(forge)) == len(self.keys)
        mirror = self.world.home.parent / "mirror"
        git(mirror.parent, "init", "-q", "--bare", mirror)
        git(
            mirror,
            "fetch",
            "-qp",
            self.world.git("remote", "get-url", "origin"),
            "+refs/heads/*:refs/heads/*",
        )
        for key, pull in pulls.items():
            said = forge.said(pull["number"])
            assert ["Revised" in each for each in said] == ([True] if key in self.revised else []), said
            if self.landings()[key] == "pending":
                commits = f"{pull['base']['ref']}..{pull['head']['ref']}"
                changed = git(mirror, "log", "--format=", "--name-only", commits).split()
                assert pull["state"] == "open" and sorted(changed) == sorted(self._work(key)), commits
        return pulls

    def assert_untouched(self):
        assert fingerprint(self.world.repo) == self.checkout
        self.assert_sound()

    def assert_sound(self):
        world = self.world
        self._assert_paid()
        assert not world.logbook.find(Run, open=True) and not list((world.repo / ".git").rglob("*.lock"))
        wait_for(lambda: not self._orphans(), 10)
        world.git("fsck", "--strict")
        with contextlib.closing(sqlite3.connect(world.logbook.path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    def _assert_paid(self):
        """Job by job: at least each response that was acted on, and at most each that was asked for."""
        requests, charges = self.world.model.requests, self.world.logbook.select(Charge)
        assert all(charge.cost_usd is not None for charge in charges)
        answered = {(job_of(h), h.session, len(h.body["messages"])) for h in requests if not h.prompt}
        least = Counter([*(key for key, *_ in answered), *self.keys, *self.revised])  # and each last word
        most = Counter(map(job_of, requests))
        for key in self.keys:
            own = [charge for charge in charges if charge.key == key]
            known = sum(charge.cost_usd for charge in own if charge.basis != "unknown")
            assert sum(charge.cost_usd for charge in own) >= RESPONSE_USD * least[key] * 0.99, own
            assert known <= RESPONSE_USD * most[key] * 1.01, own

    def _orphans(self):
        folders = (self.world.home.parent, Path(os.environ["NIGHT_STATE"]))
        return alive(
            process
            for process in psutil.process_iter(["cwd"])
            if any(Path(process.info["cwd"] or "/").is_relative_to(folder) for folder in folders)
        )
