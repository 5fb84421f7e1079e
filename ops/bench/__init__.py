"""`night bench`: which model and effort is enough for a repository, by replaying its own commits."""

from collections.abc import Callable
from dataclasses import dataclass

from ops.bench.planning import Wish, current_setup, find_repo, plan
from ops.bench.running import Runner
from ops.recovery import Current, locked
from pm.bench.benchmark import Benchmark, stored_benchmark
from pm.bench.setups import Setup
from pm.bench.table import Row, table
from pm.bench.verdict import Verdict, verdict
from pm.errors import CannotDo
from pm.workspace import Workspace


@dataclass(frozen=True)
class Standing:
    """What a benchmark shows so far."""

    benchmark: Benchmark
    current: Setup
    rows: list[Row]
    verdict: Verdict
    spent_usd: float
    stopped: str = ""  # why this command left it unfinished


def standing(current: Current, benchmark: Benchmark, stopped: str = "") -> Standing:
    own = current_setup(current.charter)
    spent = round(sum(charge.cost_usd or 0 for charge in benchmark.charges(current.logbook)), 6)
    return Standing(benchmark, own, table(benchmark), verdict(benchmark, own), spent, stopped)


def stored_standing(current: Current, repo: str) -> Standing:
    name = find_repo(current.charter, repo).name
    if not (benchmark := stored_benchmark(current.logbook, name)):
        raise CannotDo(f"{name} has no benchmark yet.", "`night bench` says what one could cost, and asks.")
    return standing(current, benchmark)


def run_benchmark(
    workspace: Workspace, wish: Wish, agreed_usd: float, tell: Callable[[str], None]
) -> Standing:
    """It plans anew under the lock, since anything may have changed while the person thought."""
    with locked(workspace, holder="A benchmark") as current:
        planned = plan(current, wish)
        return standing(current, planned.benchmark, Runner(current, planned, agreed_usd, tell).run())
