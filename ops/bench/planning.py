"""What `night bench` would do now, and the most that it could cost. It spends and writes nothing."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ops.agents import AGENTS
from ops.bench.history import candidates
from ops.git.repository import Repository
from ops.recovery.current import Current
from ops.spending.assigning import model_for
from pm import clock, money
from pm.bench.benchmark import RUNS_NEEDED, Benchmark, BenchTask, stored_benchmark
from pm.bench.setups import Setup, usual_setups
from pm.book.repos import repo_named
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.quota.candidates import paying_for
from pm.text import code, dollars

USUAL_TASKS = 8
USUAL_BUDGET_USD = 2
_TRIES = 5  # commits for each task that is wanted


@dataclass(frozen=True)
class Wish:
    """What the person asked for. What they left out stays as the benchmark has it."""

    repo: str = ""
    setups: tuple[str, ...] = ()
    tasks: int | None = None
    runs: int | None = None
    budget_usd: float | None = None
    fresh: bool = False


@dataclass(frozen=True)
class Plan:
    repo: Repo
    benchmark: Benchmark
    candidates: list[BenchTask]
    cap: money.Cap  # the tightest
    logins: int  # that may pay for it

    @property
    def whole_usd(self) -> float:
        """If every run that is left uses its whole budget, after a test of each login."""
        runs = self.benchmark.runs_left
        return round(runs * self.benchmark.budget_usd + self.logins * money.CANARY_USD, 6) if runs else 0

    @property
    def most_usd(self) -> float:
        return min(self.whole_usd, self.cap.room_usd)


def current_setup(charter: Charter) -> Setup:
    return Setup(model_for(charter, None, charter.agent), charter.effort)


def plan(current: Current, wish: Wish) -> Plan:
    charter, repo = current.charter, repo_named(current.charter, wish.repo)
    if not repo.check:
        raise NightError(
            f"{repo.name} has no check, so no run can be graded.", "Give it one in pm/CHARTER.md."
        )
    benchmark = _benchmark(current, repo, wish)
    for setup in benchmark.setups:
        agent = AGENTS[charter.agent]
        if why := agent.cannot(charter, model=setup.model, hosts=(), services=bool(repo.services)):
            raise NightError(f"{setup} cannot run here. {why}")
    found = list(islice(_candidates(current, repo, benchmark), _TRIES * benchmark.tasks_to_find))
    if not found and not benchmark.tasks:
        raise no_tasks(benchmark)
    benchmark.tasks_wanted = min(benchmark.tasks_wanted, len(benchmark.tasks) + len(found))
    cap = money.tightest(current.logbook, charter, clock.tonight())
    return Plan(repo, benchmark, found, cap, len(paying_for(charter, charter.agent, repo)))


def no_tasks(benchmark: Benchmark) -> NightError:
    cause = f"No recent commit of {benchmark.repo} has tests that fail before it and pass after it."
    if not benchmark.unfit:
        return NightError(cause, "A task needs a commit that changes both code and test files.")
    commit, why = next(iter(benchmark.unfit.items()))
    fix = "`night bench` tries older ones, if there are any. With --fresh it tries these again."
    return NightError(f"{cause} Of {len(benchmark.unfit)} tried, the first was {commit[:8]}: {why}.", fix)


def _benchmark(current: Current, repo: Repo, wish: Wish) -> Benchmark:
    charter, own = current.charter, current_setup(current.charter)
    stored = None if wish.fresh else stored_benchmark(current.logbook, repo.name)
    benchmark = stored or Benchmark(
        id=secrets.token_hex(3),
        repo=repo.name,
        agent=charter.agent,
        check=repo.check,
        budget_usd=wish.budget_usd or min(USUAL_BUDGET_USD, charter.job_budget_usd),
        setups=usual_setups(own, charter.model_ladder, AGENTS[charter.agent].CLI.models),
        tasks_wanted=USUAL_TASKS,
        runs_wanted=RUNS_NEEDED,
    )
    differences = {
        f"the agent {benchmark.agent}": benchmark.agent != charter.agent,
        f"the check {code(benchmark.check)}": benchmark.check != repo.check,
        f"{dollars(benchmark.budget_usd)} a run": wish.budget_usd not in (None, benchmark.budget_usd),
    }
    if began_with := next((what for what, differs in differences.items() if differs), None):
        cause = f"The benchmark of {repo.name} began with {began_with}, so new runs would not compare."
        raise NightError(cause, "Add --fresh to start again.")
    if benchmark.budget_usd < money.SMALLEST_BUDGET_USD:
        raise NightError("`job_budget_usd` leaves a run nothing to spend.", "Give --budget.")
    # One that never ran gives way to those that are named, or a mistyped model would stay for good.
    ran = {run.setup for run in benchmark.runs}
    kept = (setup for setup in benchmark.setups if setup in ran or not wish.setups)
    benchmark.setups = list(dict.fromkeys([own, *kept, *map(own.changed_to, wish.setups)]))
    if len(benchmark.setups) < 2:
        raise NightError(
            f"There is nothing to compare {own} with.", "Name another with --setup MODEL:EFFORT."
        )
    benchmark.tasks_wanted = wish.tasks or benchmark.tasks_wanted
    benchmark.runs_wanted = wish.runs or benchmark.runs_wanted
    return benchmark


def _candidates(current: Current, repo: Repo, benchmark: Benchmark) -> Iterator[BenchTask]:
    repository = Repository(repo.path)
    repository.require_workable()
    base = repository.base_commit(repo.base)
    if repository.objects.missing(*(task.commit for task in benchmark.tasks)):
        raise NightError(
            f"{repo.name} no longer has the commit of every task.", "Add --fresh to start again."
        )
    tried = {*benchmark.unfit, *(task.commit for task in benchmark.tasks)}
    return candidates(repository.objects, base, current.logbook, repo.name, tried)
