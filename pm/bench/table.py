"""Each setup's pass rate, cost and time, with 95% intervals.

Runs of one task tend to end alike, so every interval takes the task, and not the run, as one observation.
"""

import math
import random
from collections.abc import Iterator, Sequence
from statistics import fmean

from msgspec import Struct

from pm.bench.benchmark import Benchmark, BenchRun
from pm.bench.setups import Setup

SAMPLES = 2000
_Z = 1.96


class Estimate(Struct, frozen=True):
    mean: float
    low: float | None = None  # None: one task shows no spread
    high: float | None = None


class Row(Struct, frozen=True):
    setup: Setup
    tasks: int
    runs: int
    passed: int
    ran_out: int
    unpriced: int  # runs of unknown cost, which `cost_usd` leaves out
    thrown_out: int  # which nothing else here counts
    pass_rate: Estimate | None
    cost_usd: Estimate | None  # of one run
    seconds: Estimate | None


def table(benchmark: Benchmark) -> list[Row]:
    return [_row(benchmark, setup) for setup in benchmark.setups]


def _row(benchmark: Benchmark, setup: Setup) -> Row:
    by_task = [runs for task in benchmark.fair_tasks if (runs := benchmark.counted(task, setup))]
    runs = [run for each in by_task for run in each]
    return Row(
        setup,
        tasks=len(by_task),
        runs=len(runs),
        passed=sum(run.grade == "passed" for run in runs),
        ran_out=sum(run.ran_out for run in runs),
        unpriced=sum(run.cost_usd is None for run in runs),
        thrown_out=sum(run.setup == setup and run.grade == "thrown-out" for run in benchmark.runs),
        pass_rate=wilson(list(map(pass_rate, by_task))),
        cost_usd=bootstrap([usd for usd in map(mean_cost, by_task) if usd is not None]),
        seconds=bootstrap([fmean(run.seconds for run in each) for each in by_task]),
    )


def pass_rate(runs: Sequence[BenchRun]) -> float:
    return fmean(run.grade == "passed" for run in runs)


def mean_cost(runs: Sequence[BenchRun]) -> float | None:
    known = [run.cost_usd for run in runs if run.cost_usd is not None]
    return fmean(known) if known else None


def wilson(rates: Sequence[float]) -> Estimate | None:
    """Unlike a bootstrap, it does not claim certainty when every run has passed."""
    if not rates:
        return None
    rate, pull = fmean(rates), _Z**2 / len(rates)
    middle = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Estimate(rate, round(middle - half, 6), round(middle + half, 6))


def bootstrap(values: Sequence[float]) -> Estimate | None:
    if len(values) < 2:
        return Estimate(values[0]) if values else None
    means = sorted(fmean([values[at] for at in sample]) for sample in samples(len(values)))
    return Estimate(fmean(values), means[SAMPLES // 40], means[-1 - SAMPLES // 40])


def samples(tasks: int) -> Iterator[list[int]]:
    """Tasks drawn with replacement. The seed is fixed, so that asking again cannot change an answer."""
    draw = random.Random(0)
    return (draw.choices(range(tasks), k=tasks) for _ in range(SAMPLES))
