"""`night bench`: which model and effort is enough for a repository, by replaying its own commits."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ops import desk
from ops.bench.planning import Wish, current_setup, plan
from ops.bench.running import Runner
from ops.recovery.current import Current, locked
from pm import clock
from pm.bench.benchmark import Benchmark
from pm.bench.proposal import propose
from pm.bench.setups import Setup
from pm.bench.table import Row, table
from pm.bench.verdict import Verdict, verdict
from pm.inbox import real_work
from pm.inbox.items import Item
from pm.workspace import Workspace


@dataclass(frozen=True)
class Standing:
    """What a benchmark shows so far."""

    benchmark: Benchmark
    current: Setup
    rows: list[Row]
    verdict: Verdict
    spent_usd: float
    jobs: list[real_work.Row]  # real work, in every repository
    stopped: str = ""  # why this command left it unfinished
    item: Item | None = None  # that this command put in the inbox


def standing(current: Current, benchmark: Benchmark) -> Standing:
    own = current_setup(current.charter)
    spent = round(sum(charge.cost_usd or 0 for charge in benchmark.charges(current.logbook)), 6)
    jobs = real_work.real_work(current.logbook, clock.tonight())
    found = verdict(benchmark, own, current.charter.job_budget_usd)
    return Standing(benchmark, own, table(benchmark), found, spent, jobs)


def run_benchmark(
    workspace: Workspace, wish: Wish, agreed_usd: float, tell: Callable[[str], None]
) -> Standing:
    """It plans anew under the lock, since anything may have changed while the person thought."""
    with locked(workspace, holder="A benchmark") as current:
        planned = plan(current, wish)
        stopped = Runner(current, planned, agreed_usd, tell).run()
        result = replace(standing(current, planned.benchmark), stopped=stopped)
        if not stopped:
            logbook, name = current.logbook, planned.repo.name
            item = propose(logbook, current.charter, name, result.current, result.verdict, clock.tonight())
            result = replace(result, item=item)
    desk.keep_current(workspace, has_news=True)
    return result
