"""The steps of a random walk, and what must hold after each.

Each piece of work is a file with a name of its own, so git alone says where that work is.
"""

import copy
import json
import os
import random
import re
import shlex
import subprocess
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta
from unittest import mock

from ops.recovery.current import reading
from ops.rehearsal.model import Turn, closing
from pm.workspace import Workspace
from tests.ops.faults.harness import kill, kill_at_git
from tests.ops.records import scenes
from tests.world import DATE, commit, order, wait_for

UNMERGED = ("pending", "undone", "lost")
REFUSED = ("failed", "blocked")
# The only steps that may put work in these states.
CAUSES = {"dropped": ("drop", "retry"), "undone": ("reset",), "lost": ("rewrite_history",)}
KEEP_A_REVISION = ("revise", "new_date", "time passing", "mistype_or_mend", "edit", "commit", "answer")
TYPOS = {
    "an open fence": lambda text: f"\n```\n{text}",
    "a lost box": lambda text: re.sub(r"\[.\] ", "", text),
    "a wrong id": lambda text: text.replace("] N-", "] M-"),
    "a cut": lambda text: "",
}


@dataclass
class Order:
    key: str
    title: str
    needs: str | None = None
    checked: bool = False
    shares_lines: bool = False  # with the others that do
    edits: int = 0
    ticked: bool = False
    may_run: bool | None = True  # by what the person has done; None where a tick may have freed its key
    pieces: int = 0  # how often an agent has begun it
    under_way: bool = False
    state: str = "new"  # its latest job's landing, else its outcome
    date: str = DATE
    branch: str | None = None
    rounds: int = 0  # how often a revision of it has been asked for
    revising: bool = False  # one waits
    note: str = ""  # the last, which the revision writes into the file
    revised: bool = False  # that one has been accepted

    @property
    def file(self):
        return f"{self.key}.{self.pieces}.work"

    @property
    def text(self):
        check = f"test ! -f {self.key}.wrong" if self.checked else None
        done = f"It works, take {self.edits}."
        text = order(self.key, self.title, definition_of_done=done, needs=self.needs, check=check)
        return text.replace("[ ]", "[x]") if self.ticked else text


class Walk:
    def __init__(self, world, seed, thorough):
        self.world, self.seed, self.thorough, self.chance = world, seed, thorough, random.Random(seed)
        self.orders = [
            Order("N-1", "Lay the floor", shares_lines=True),
            Order("N-2", "Raise four walls", needs="N-1"),
            Order("N-3", "Dig a well", checked=True),
            Order("N-4", "Thatch it", needs="N-2", checked=True),
            Order("N-5", "Plant some beans", shares_lines=True),
        ]
        self.now = datetime.fromisoformat(f"{DATE}T13:00")
        self.typo = None  # the order that has one, and which
        self.unseen = False  # orders were hidden, and no night has seen them back
        self.ran_mistyped = False  # a job has an id that its order may no longer have
        self.earlier_bases = []
        self.begun = []  # the keys that an agent was given in this step
        self.hold = None  # which of the model's next requests gets no answer, and the event that says so
        self.tried = set()
        world.model.next_turn = self._answer
        caps = ("cost_cap_per_night_usd", "cost_cap_rolling_7day_usd", "monthly_cost_cap_usd")
        world.charter(parallel=1, attempts=1, job_budget_usd=100, **dict.fromkeys(caps, 9000))
        self._write_book()
        self._wait(hours=0)
        world.night("run", NIGHT_PROBE="1")  # makes the logbook
        self._look("start")

    def step(self):
        """Take one step that is possible now, and check everything."""
        weights = {
            self.run: 8 if self.tonight else 1,
            self.poll: 3 if self.tonight else 1,
            self.cut_the_power: 4 if self.tonight else 0,
            self.kill_a_command: 2,
            self.new_date: 2,
            self.mistype_or_mend: 5 if self.typo else 2,
            self.tick_or_untick: 2,
            self.edit: 2,
            self.change_a_dial: 1,
            self.commit: 1,
            self.merge: 6,
            self.merge_by_hand: 4,
            self.reset: 8,
            self.drop: 3,
            self.accept: 3,
            self.retry: 4,
            self.answer: 4,
            self.revise: 6,
            self.rewrite_history: 1,
        }
        self.begun, did = [], None
        while not did:
            [step] = self.chance.choices(list(weights), list(weights.values()))
            did = step()
        print(f"{self.now:%F %R} {step.__name__}: {did}")
        self._look(step.__name__)

    # The steps. Each says what it did, or nothing if it is not possible now.

    def run(self):
        status = self.world.run(exits=None)["status"]
        self.unseen &= bool(self.typo)
        self._assert_ran_as_forecast()
        return f"{status} {self.begun}"

    def poll(self):
        self._wait(hours=2.1)  # longer than the poller ever backs off
        self._look("time passing")
        tick = self.world.json("poll")
        self._assert_ran_as_forecast()
        return f"{tick['status']} {self.begun}"

    def cut_the_power(self):
        held, command = threading.Event(), self.chance.choice(["run", "poll"])
        self._wait(hours=2.1)
        self.hold = self.chance.randrange(min(4, 2 * len(self.tonight))), held
        process = self.world.start(command)
        wait_for(lambda: held.is_set() or process.poll() is not None)
        kill(process, "machine")
        self.hold = None
        return f"{command} {self.begun}"

    def kill_a_command(self):
        command, calls = self.chance.choice([("run", 70), ("merge", 30)])
        skip, before = self.chance.randrange(calls), self.world.git("rev-parse", "main")
        killed = kill_at_git(self.world, self.world.home.parent / "shim", command, "*", skip)
        self._assert_merged_only_what_was_pending(before)
        return f"{command} after {skip + 1} git calls: {killed} {self.begun}"

    def new_date(self):
        self._wait(hours=self.chance.choice([24, 48]))
        return "later"

    def mistype_or_mend(self):
        typo = None if self.typo else (self._any().key, self.chance.choice(list(TYPOS)))
        # Gone, and then back under another key than its job has, it would be a new order.
        if typo and (self.unseen if typo[1] == "a wrong id" else self.ran_mistyped):
            return None
        self.typo, self.unseen = typo, self.unseen or bool(typo and typo[1] != "a wrong id")
        self._write_book()
        return self.typo or "mended"

    def tick_or_untick(self):
        if each := self._any(lambda each: not (each.ticked and each.state == "merged")):
            each.ticked = not each.ticked
            self._write_book()
            return each.key, each.ticked
        return None

    def edit(self):
        # Found missing after its merge, and then edited, it would be a new order. A reset may be unseen too.
        if not (each := self._any(lambda each: not (self.unseen and each.state in ("merged", "undone")))):
            return None
        each.edits += 1
        each.may_run = True if each.state in (*REFUSED, "dropped") else each.may_run
        self._write_book()
        return each.key

    def change_a_dial(self):
        self.world.charter(app={"env": {"ROUND": str(self.chance.random())}})
        for each in self.orders:  # it may be what a refused job lacked
            each.may_run = each.may_run or None if each.state in REFUSED else each.may_run
        return "env"

    def commit(self):
        name = self.chance.choice(["README.md", "README.md", "shared.txt"])
        commit(self.world.repo, {name: f"The person's own, {self.chance.random()}\n"})
        return name

    def merge(self):
        before = self.world.git("rev-parse", "main")
        did = self._follow_advice("merge")
        self._assert_merged_only_what_was_pending(before)
        return did

    def merge_by_hand(self):
        if not (branches := self._night_branches()):
            return None
        branch, before = branches[-1], self.world.git("rev-parse", "main")
        how = self.chance.choice(
            [
                f"git merge --no-edit {branch}",
                f"git merge --no-edit --no-ff {branch}",
                f"git merge --squash {branch} && git commit --no-edit",
                f"git cherry-pick $(git rev-list --reverse main..{branch} | head -1)",
            ]
        )
        as_the_person = 'git() { command git -c user.name=person -c user.email=person "$@"; }; '
        if subprocess.run(
            as_the_person + how, shell=True, cwd=self.world.repo, capture_output=True
        ).returncode:
            self.world.git("reset", "-q", "--hard")
        if self.world.git("rev-parse", "main") != before:
            self.earlier_bases.append(before)
            return how
        return None

    def reset(self):
        if self.earlier_bases:
            return self.world.git("reset", "--hard", self.earlier_bases.pop())
        return None

    def drop(self):
        unseen_edit = self.typo and any(each.edits for each in self.orders)  # it may pass for a later one
        return self._follow_advice("drop", "dropped", may_run=None if unseen_edit else False)

    def accept(self):
        return self._follow_advice("accept")

    def retry(self):
        return self._follow_advice("retry", "retried", may_run=True)

    def revise(self):
        if not (jobs := [job for job in self.morning["jobs"] if job["revisable"]]):
            return None
        key = self.chance.choice(jobs)["id"]
        each = self._named(key)
        each.rounds += 1
        each.note, each.revising = f"Round {each.rounds}.", True
        self.world.night("revise", key, "-m", each.note)
        return key

    def answer(self):
        if not (decisions := self.morning["decisions"]):
            return None
        decision, answer = self.chance.choice(decisions), self.chance.choice(["Oak", "Oak", "--park"])
        self.world.night("decide", decision["id"], answer)
        each = self._named(decision["job"])
        if each.state in REFUSED and not each.may_run:  # a failed job hears a late answer too
            latest = each.state == "blocked" and decision["question"].startswith(f"Is {each.file}")
            each.may_run = True if latest and answer == "Oak" else None
        return decision["id"], answer

    def rewrite_history(self):
        how = self.chance.choice(["the base alone", "every branch", "a new clone"])
        if how == "a new clone":
            scenes.clone_again(self.world.repo)
        else:
            scenes.rewrite_history(self.world.repo, keep_night_branches=how == "every branch")
        self.earlier_bases.clear()
        return how

    # What must hold.

    def _look(self, step):
        world, before = self.world, scenes.stored(self.world)
        self.forecast = world.json("tonight", exits=None if self.typo else 0)
        self.morning, self.health = world.json("morning"), scenes.health(world)
        self.tonight = [self._named(job["id"]).key for job in self.forecast["jobs"]]
        nights = {date: world.json("status", "--date", date) for date in self._dates_to_ask()}
        assert scenes.stored(world) == before, "a read changed something"
        assert "running" not in json.dumps([nights, self.forecast["skipped"], self.health["status"]])

        book = world.read("pm/ORDERS.md")
        for each in self.orders:
            each.ticked |= bool(re.search(rf"\[x\] \S+ {each.title}", book))
            self._note_state(each, step, nights)
        print("   ", {each.key: each.state for each in self.orders}, "tonight:", self.tonight)
        base = world.files("main")
        for each in self.orders:
            self._assert_agrees_with_git(each, base)
            self._assert_runs_only_when_due(each)
            self._assert_asked_about_while_it_waits(each)
        self._assert_commands_work()

    def _note_state(self, each, step, nights):
        jobs = [
            (date, job)
            for date, night in sorted(nights.items())
            for job in night["jobs"]
            if job["id"][1:] == each.key[1:] and job["outcome"] != "skipped"
        ]
        if each.rounds:  # a night's status shows a revision, whether or not it took the first work's place
            jobs = [self._note_revision(each, step)]
        if jobs:
            date, job = jobs[-1]
            state = job["landing"] or job["outcome"]
            assert state == each.state or step in CAUSES.get(state, [step]), f"{each.key} became {state}"
            if state != "interrupted" and each.under_way:
                each.under_way, each.may_run = False, False
            each.state, each.date, each.branch = state, date, job["branch"]
        if each.state in ("pending", "merged") and each.may_run:
            each.may_run = False
        if each.state == "pending" and not each.ticked and each.may_run is None:
            each.may_run = False  # unmerged work has its key again, whatever an earlier tick freed
        if each.ticked and each.state not in UNMERGED:
            each.may_run = each.may_run or None
        if each.note and each.state in REFUSED:  # a revision hears answers, and asks questions of its own
            each.may_run = None

    def _note_revision(self, each, step):
        """The job that stands, with its date."""
        with mock.patch.dict(os.environ, self.world.env):
            logbook = reading(Workspace(self.world.home)).logbook
        standing = (logbook.last_started(f"{letter}{each.key[1:]}") for letter in "NM")
        job = max(filter(None, standing), key=lambda job: job.id)
        waits = job.awaits_revision
        # No command had seen the merge, or the reset, that ended it.
        back = (step, each.state) in (("reset", "merged"), ("merge_by_hand", "undone"))
        assert waits == each.revising or back or (not waits and step not in KEEP_A_REVISION), (each, step)
        each.revising, each.revised = waits, bool(each.note) and job.note.endswith(each.note) and job.accepted
        each.revised &= bool(job.revises)
        return job.date, {"landing": job.landing, "outcome": job.outcome, "branch": job.branch}

    def _assert_agrees_with_git(self, each, base):
        assert (each.file in base) == (each.state == "merged"), each
        if each.state == "pending":
            assert each.file in self.world.files(each.branch), each
            assert (
                self.world.git("log", "--format=%H", f"main..{each.branch}", "--", each.file).count("\n") == 0
            )
        if each.note and each.state in ("pending", "merged"):
            where = each.branch if each.state == "pending" else "main"
            assert (each.note in self.world.git("show", f"{where}:{each.file}")) == each.revised, each

    def _assert_runs_only_when_due(self, each):
        needed = self._named(each.needs) if each.needs else None
        met = not needed or needed.key in self.tonight or needed.state in ("pending", "merged")
        if each.revising and not each.ticked and each.state == "pending" and met and not self.typo:
            assert each.key in self.tonight, (each, self.forecast["skipped"])
        elif each.revising and each.key in self.tonight:
            assert not each.ticked, each
        elif each.key in self.tonight:
            assert each.may_run is not False and each.state not in UNMERGED and not each.ticked, each
            assert met or (needed.ticked and needed.state not in ("undone", "lost")), each
        elif met and not self.typo:
            assert not each.may_run or each.ticked, (each, self.forecast["skipped"])

    def _assert_asked_about_while_it_waits(self, each):
        offered = [
            job["landing"] or job["outcome"] for job in self.morning["jobs"] if job["title"] == each.title
        ]
        needed = any(self._named(key) is each for need in self.health["needs_you"] for key in need["jobs"])
        if each.revising and each.key in self.tonight:
            assert each.state not in offered, each
        if each.revising or (each.state == "pending" and any(other.revising for other in self.orders)):
            return
        refused = each.state in REFUSED and each.may_run is False and not self.typo
        if refused or each.state in UNMERGED:
            assert each.state in offered, each
        if refused or each.state in ("undone", "lost"):
            assert needed and self.health["verdict"] != "ok", each
        if each.state == "pending":
            assert self.health["needs_you"], each
        if each.state in ("merged", "dropped") or (each.state in REFUSED and each.key in self.tonight):
            assert each.state not in offered, each

    def _assert_ran_as_forecast(self):
        """But for jobs whose `Needs` failed on the way; and on nothing that the person turned away."""
        assert set(self.begun) <= set(self.tonight), (self.begun, self.tonight)
        for key in set(self.tonight) - set(self.begun):
            each = self._named(key)
            assert each.needs in self.tonight or each.under_way or each.revising, key
        turned_away = {e.file for e in self.orders if e.state in ("dropped", "undone") and not e.under_way}
        for branch in self._night_branches()[-1:] if self.begun else ():
            assert not turned_away.intersection(self.world.files(branch))

    def _assert_merged_only_what_was_pending(self, before):
        if self.world.git("rev-parse", "main") != before:
            self.earlier_bases.append(before)
            had, has = set(self.world.files(before)), set(self.world.files("main"))
            pending = {each.file for each in self.orders if each.state == "pending"}
            assert had <= has and {name for name in has - had if name.endswith(".work")} <= pending

    def _assert_commands_work(self):
        """Each verb once for jobs in these states; if `thorough`, each command whenever a ref has moved."""
        self.printed = scenes.commands_in(self.world, self.health, self.morning)
        refs = self.world.git("for-each-ref") if self.thorough else ""
        for command in self.printed:
            if command == "night tonight" and self.typo:  # it is offered for after the typo is mended
                continue
            verb, states = command.split()[1], [e.state for e in self.orders if e.key[1:] in command]
            if (case := (command if self.thorough else verb, refs, *states)) not in self.tried:
                self.tried.add(case)
                orders, begun = copy.deepcopy(self.orders), list(self.begun)
                scenes.assert_commands_work(self.world, [command])
                self.orders, self.begun = orders, begun

    # The agent, and small helpers.

    def _answer(self, heard):
        if not (job := re.search(r"# Job (\S+):", heard.opening)):
            return Turn("Ready.")
        each = self._named(job[1])
        self.ran_mistyped |= job[1] != each.key
        revises = "## This is a revision" in heard.opening
        if not (each.under_way or revises):
            each.under_way, each.pieces, each.note = True, each.pieces + 1, ""
        self.begun += [] if each.key in self.begun else [each.key]
        if self.hold:
            left, held = self.hold
            self.hold = left - 1, held
            if not left:
                return Turn(when=held.set, delay=300)
        luck = random.Random(f"{self.seed} {each.file}{each.note}").random()
        if not heard.prompt:
            blocked = luck < 0.15
            return Turn(closing(need=f"Is {each.file} of oak?" if blocked else "nothing", blocked=blocked))
        commands = [f"echo {each.file} > {each.file}"]
        if revises:
            commands = [f"echo {each.note} >> {each.file}"]
        if each.shares_lines:
            commands.append(f"grep -qs {each.file} shared.txt || echo {each.file} >> shared.txt")
        if each.checked:
            commands.append(f"touch {each.key}.wrong" if luck > 0.6 else f"rm -f {each.key}.wrong")
        return Turn(run="; ".join(commands))

    def _follow_advice(self, verb, result=None, may_run=None):
        if not (commands := [each for each in self.printed if each.split()[1] == verb]):
            return None
        command = self.chance.choice(commands)
        said = self.world.json(*shlex.split(command)[1:])
        for key in said[result] if result else ():
            self._named(key).may_run = may_run
        return command

    def _write_book(self):
        key, typo = self.typo or (None, None)
        self.world.orders(*(TYPOS[typo](each.text) if each.key == key else each.text for each in self.orders))

    def _wait(self, hours):
        self.now += timedelta(hours=hours)
        self.world.on(f"{self.now:%F}", f"{self.now:%R}")

    def _dates_to_ask(self):
        return {self.forecast["date"], *(each.date for each in self.orders)}

    def _night_branches(self):
        branches = scenes.refs(self.world.repo, "refs/heads/night/")
        return [branch for branch in branches if re.search(r"/[\d.-]+$", branch)]

    def _named(self, key):
        """Also under a mistyped id."""
        return next(each for each in self.orders if each.key[1:] == key[1:])

    def _any(self, fits=lambda each: True):
        fitting = list(filter(fits, self.orders))
        return self.chance.choice(fitting) if fitting else None
