"""Whether a benchmark shows that a cheaper setup than the current one is enough."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pm.bench.benchmark import RUNS_NEEDED, Benchmark, BenchRun
from pm.bench.setups import Setup
from pm.bench.table import SAMPLES, mean_cost, pass_rate, samples
from pm.text import dollars, plural

_FEWEST_TASKS = 3  # with fewer, nearly every sample is the same sample
_MARGIN = 0.03 + 1e-9  # of the pass rate; the rest is for rounding
_SHARE_NEEDED = 0.8

Doubt = Literal[
    "unfinished", "few-runs", "few-tasks", "unpriced", "none-cheaper", "alike", "worse", "close", "budget"
]
ByTask = Mapping[Setup, Sequence[float]]


class Verdict(Struct, frozen=True):
    why: str
    doubt: Doubt | None = None  # why it cannot tell
    pick: Setup | None = None
    wins: float | None = None  # the share of the samples that the leading setup won


def verdict(benchmark: Benchmark, current: Setup, job_budget_usd: float = 0) -> Verdict:
    """A pick must also stand if the others had passed wherever they had less money than a job gets."""
    found, budget = _by_the_grades(benchmark, current), benchmark.budget_usd
    if not found.pick or budget >= job_budget_usd:
        return found

    def is_cut_short(run: BenchRun) -> bool:
        out_of_money = run.ran_out and (run.cost_usd is None or run.cost_usd >= budget)
        return out_of_money and run.grade == "failed" and run.setup != found.pick

    cut_short = Counter(run.setup for run in benchmark.runs if is_cut_short(run))
    at_best = [replace(run, grade="passed") if is_cut_short(run) else run for run in benchmark.runs]
    if not cut_short or _by_the_grades(replace(benchmark, runs=at_best), current).pick == found.pick:
        return found
    whose = " and ".join(f"{plural(count, 'run')} of {setup}" for setup, count in cut_short.items())
    why = f"{whose} ran out of the benchmark's {dollars(budget)}, where a job gets {dollars(job_budget_usd)}."
    return Verdict(f"{why} Start again with `--fresh --budget {job_budget_usd:g}`.", "budget")


def _by_the_grades(benchmark: Benchmark, current: Setup) -> Verdict:
    tasks, setups = benchmark.fair_tasks, list(dict.fromkeys([current, *benchmark.setups]))
    runs = {setup: [benchmark.counted(task, setup) for task in tasks] for setup in setups}
    if benchmark.runs_left:
        return Verdict(f"It has {plural(benchmark.runs_left, 'run')} to go.", "unfinished")
    if any(len(each) < RUNS_NEEDED for by_task in runs.values() for each in by_task):
        return Verdict(f"Each task must run {RUNS_NEEDED} times on each setup.", "few-runs")
    if len(tasks) < _FEWEST_TASKS:
        return Verdict(f"It has {plural(len(tasks), 'task')}, and needs {_FEWEST_TASKS}.", "few-tasks")
    costs = {setup: [usd for usd in map(mean_cost, runs[setup]) if usd is not None] for setup in setups}
    if unpriced := [setup for setup in setups if len(costs[setup]) < len(tasks)]:
        return Verdict(f"What {unpriced[0]} costs is not known.", "unpriced")
    return _compare(current, {setup: list(map(pass_rate, runs[setup])) for setup in setups}, costs)


def _compare(current: Setup, rates: ByTask, costs: ByTask) -> Verdict:
    usd = {setup: fmean(by_task) for setup, by_task in costs.items()}
    cheaper = [setup for setup in usd if usd[setup] < usd[current]]
    if not cheaper:
        return Verdict(f"No setup cost less than {current}.", "none-cheaper")
    pairs = ((low, high) for low in cheaper for high in usd if usd[high] > usd[low])
    if not any(a < b for low, high in pairs for a, b in zip(rates[low], rates[high], strict=True)):
        why = "No cheaper setup failed where a dearer one passed, so these tasks do not tell them apart."
        return Verdict(why, "alike")
    winners = Counter(_winner(rates, costs, sample) for sample in samples(len(rates[current])))
    [(leader, count)] = winners.most_common(1)
    wins = count / SAMPLES
    said = f"{leader} was the cheapest within three points of the best in {count:,} of {SAMPLES:,} samples"
    if wins < _SHARE_NEEDED:
        return Verdict(f"{said}, and a pick needs {_SHARE_NEEDED:.0%}.", "close", wins=wins)
    if leader not in cheaper:
        return Verdict(f"The cheaper setups did worse: {said}.", "worse", wins=wins)
    return Verdict(f"{said}.", pick=leader, wins=wins)


def _winner(rates: ByTask, costs: ByTask, sample: Sequence[int]) -> Setup:
    """The cheapest that is about as good as the best. At equal cost the first wins, which is the current."""
    rate = {setup: fmean([by_task[at] for at in sample]) for setup, by_task in rates.items()}
    enough = (setup for setup in rate if rate[setup] >= max(rate.values()) - _MARGIN)
    return min(enough, key=lambda setup: sum(costs[setup][at] for at in sample))
