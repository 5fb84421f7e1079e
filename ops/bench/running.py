"""Working through a benchmark under the lock. Every step is stored, so the next command goes on from it."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

import msgspec

from ops import stamps
from ops.bench.attempt import attempt, grade
from ops.bench.grader import Grader, Unfit
from ops.bench.planning import Plan, no_tasks
from ops.git.repository import Repository
from ops.job.local import LocalCopy
from ops.job.try_repository import trial
from ops.machine import power, signals
from ops.probe import require_proved
from ops.recovery.current import Current
from ops.spending import sources
from ops.spending.assigning import Assignment
from ops.spending.login_proof import prove_login
from ops.spending.payer import Payer
from pm import clock
from pm.bench.benchmark import BenchRun, BenchTask
from pm.bench.setups import Setup
from pm.book.schema import Account
from pm.errors import CannotDo
from pm.job import Failed, Interrupted, Reason
from pm.quota.holds import GATE_LIFTS, benches, lift
from pm.quota.roster import NoAccount
from pm.tasks import without_an_order
from pm.text import dollars, duration, one_line


class Runner:
    def __init__(self, current: Current, plan: Plan, agreed_usd: float, tell: Callable[[str], None]) -> None:
        self._current, self._plan, self._benchmark, self._tell = current, plan, plan.benchmark, tell
        self._began = clock.now().replace(microsecond=0)
        self._signalled = threading.Event()
        self._payer = Payer(
            current.workspace, current.logbook, current.charter, clock.tonight(), tell, self._reason_to_stop
        )
        self._agreed_usd = agreed_usd
        self._room_at_first = self._payer.purse.tightest().room_usd
        self._proved: set[str] = set()  # accounts

    def run(self) -> str:
        """Why it stopped before the end, if it did."""
        if not self._benchmark.runs_left:
            self._save()
            return ""
        try:
            self._require_go()
            require_proved(self._current.workspace, self._current.charter, self._benchmark.agent)
            sources.snapshot(self._current.logbook, self._current.charter)
            with signals.catch(self._signalled.set), power.awake(), self._copy() as copy:
                self._benchmark.dates = sorted({*self._benchmark.dates, self._payer.date})
                self._save()
                while self._step(copy):
                    self._save()
        except Interrupted as stop:
            if stop.reason == Reason.STOP:
                return "STOP is set. Lift it with `night resume`."
            return "It was interrupted."
        except (CannotDo, NoAccount, Failed) as stop:
            return str(stop)
        return ""

    def _step(self, copy: LocalCopy) -> bool:
        """False when nothing is left to do."""
        benchmark = self._benchmark
        if ungraded := next((run for run in benchmark.runs if run.grade == "ungraded"), None):
            task = next(task for task in benchmark.tasks if task.commit == ungraded.task)
            grade(replace(copy, base=task.parent), task, ungraded)
            self._report(ungraded)
        elif missing := next(benchmark.missing(), None):
            task, setup = missing
            self._require_go()
            account = self._account(setup)
            self._require_money()
            self._tell(f"{task.commit[:8]} {setup}: running, with {benchmark.runs_left - 1} more to go")
            run = attempt(self._payer, benchmark, replace(copy, base=task.parent), task, setup, account)
            benchmark.runs.append(run)
            if run.grade != "ungraded":
                self._report(run)
        elif benchmark.tasks_to_find and self._plan.candidates:
            self._require_go()
            self._try(copy, self._plan.candidates.pop(0))
        elif benchmark.tasks_to_find:
            if not benchmark.tasks:
                raise no_tasks(benchmark)
            benchmark.tasks_wanted = len(benchmark.tasks)
        else:
            return False
        return True

    def _try(self, copy: LocalCopy, task: BenchTask) -> None:
        name = f"{task.commit[:8]} {one_line(task.title, 60)}"
        try:
            self._benchmark.tasks.append(Grader(replace(copy, base=task.parent), task).proved())
            self._tell(f"{name}: task {len(self._benchmark.tasks)} of {self._benchmark.tasks_wanted}")
        except Unfit as why:
            self._benchmark.unfit[task.commit] = str(why).removesuffix(".")
            self._tell(f"{name}: no task, since {why}")

    def _report(self, run: BenchRun) -> None:
        figures = f"{dollars(run.cost_usd)}, {duration(run.seconds)}"
        self._tell(f"{run.task[:8]} {run.setup}: {run.grade} ({figures}){f': {run.why}' if run.why else ''}")

    def _save(self) -> None:
        self._benchmark.save(self._current.logbook)

    def _require_go(self) -> None:
        if held := self._current.blockers():
            raise CannotDo(str(held[0]))
        if reason := self._reason_to_stop():
            raise Interrupted(reason)
        if self._a_night_waits():
            raise CannotDo("A scheduled night is due, and goes first.")

    def _a_night_waits(self) -> bool:
        """Whether the poller has come meanwhile, with work that it could have started."""
        names = ("polled", "window", "concluded")
        polled, owed, concluded = (stamps.read_time(self._current.workspace, name) for name in names)
        return bool(polled and polled >= self._began and owed and (not concluded or concluded < owed))

    def _require_money(self) -> None:
        """Never a part of a run's budget: with less than the others had, a run would not compare."""
        cap, usd = self._payer.purse.tightest(), self._benchmark.budget_usd
        if not self._payer.purse.hold("bench", usd, others_running=True):
            cause = f"{cap}, which leaves less than one run's {dollars(usd)}."
            raise CannotDo(cause, f"Wait, or raise `{cap.dial}`.")
        if self._room_at_first - cap.room_usd + usd > self._agreed_usd + 1e-6:
            raise CannotDo(f"Another run could pass the {dollars(self._agreed_usd)} that you agreed to.")

    def _account(self, setup: Setup) -> Account:
        """One that may pay for this repository and has room. As in a night, each login is tested first."""
        payer, agent = self._payer, self._benchmark.agent
        task, roster = without_an_order("bench", self._plan.repo), payer.roster().unbenched()
        for account in roster.options(agent, task, setup.model):
            if account.id not in self._proved and not roster.hold(account.id, setup.model):
                self._require_money()
                self._proved.add(account.id)
                lift(payer.logbook, benches(payer.logbook, account.id, GATE_LIFTS))  # the fence is proved
                prove_login(payer, Assignment(account, setup.model))
                self._require_go()
        return payer.roster().choose(agent, task, setup.model)

    def _reason_to_stop(self) -> Reason | None:
        if self._signalled.is_set():
            return Reason.SIGNAL
        return Reason.STOP if self._current.workspace.stop_file.exists() else None

    @contextlib.contextmanager
    def _copy(self) -> Iterator[LocalCopy]:
        """With no host to fetch the answer from, and with new objects kept out of the repository."""
        repo, offline = self._plan.repo, msgspec.structs.replace(self._current.charter, network=())
        with trial(self._current.workspace, offline, repo) as tried:
            objects = Repository(repo.path).borrowed(tried.copy.folder.with_name("objects"))
            yield replace(tried.copy, objects=objects, sealed=True, patient=True, watch=self._reason_to_stop)
