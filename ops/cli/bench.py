"""`night bench`: which model and effort is enough for a repository."""

from collections.abc import Callable

import click
from msgspec.structs import asdict

from ops.bench import Standing, run_benchmark, standing
from ops.bench.planning import USUAL_BUDGET_USD, USUAL_TASKS, Plan, Wish, plan
from ops.cli._output import attended, json_option, print_json, print_table, say, tell_progress, warn
from ops.recovery.current import Current, reading
from pm import clock
from pm.bench.benchmark import RUNS_NEEDED, stored_benchmark
from pm.bench.table import Estimate, Row
from pm.book.repos import repo_named
from pm.errors import CannotDo, NightError
from pm.inbox import real_work
from pm.money import SMALLEST_BUDGET_USD
from pm.text import dollars, duration, plural
from pm.workspace import Workspace

_HEADINGS = ("Setup", "Passed", "Pass rate", "Cost of a run", "Time of a run")


@click.command()
@click.option("--repo", metavar="NAME", default="", help="The repository, if the charter has several.")
@click.option(
    "--setup",
    "setups",
    metavar="MODEL[:EFFORT]",
    multiple=True,
    help="A setup to compare with the charter's. Repeatable. Absent: cheaper ones, and the ladder's.",
)
@click.option("--tasks", type=click.IntRange(1, 200), metavar="N", help=f"How many. Absent: {USUAL_TASKS}.")
@click.option(
    "--runs",
    type=click.IntRange(1, 20),
    metavar="N",
    help=f"Of each setup on each task. Absent: {RUNS_NEEDED}.",
)
@click.option(
    "--budget",
    type=float,
    metavar="USD",
    help=f"For one run. Absent: {USUAL_BUDGET_USD}, or `job_budget_usd` if that is less.",
)
@click.option("--fresh", is_flag=True, help="Forget the earlier tasks and runs, and start again.")
@click.option("--show", is_flag=True, help="Print the results so far, and run nothing.")
@click.option("-y", "--yes", is_flag=True, help="Spend without asking.")
@json_option
def command(
    repo: str,
    setups: tuple[str, ...],
    tasks: int | None,
    runs: int | None,
    budget: float | None,
    fresh: bool,
    show: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Find which model and effort is enough for a repository.

    Each setup redoes some of its commits, and their tests grade the work. It says first what that can cost.
    Run it again to go on where it stopped. It exits 1 if it stops before the end.
    """
    wish, workspace = Wish(repo, setups, tasks, runs, budget, fresh), Workspace.find()
    if budget is not None and not SMALLEST_BUDGET_USD <= budget < float("inf"):
        raise NightError(
            f"--budget {budget:g} is no amount that a run could spend.", "Give dollars, as in 1.50."
        )
    if show and wish != Wish(repo):
        raise NightError("--show changes nothing.", "Give it only --repo and --json.")
    current = reading(workspace).require_readable()
    if show:
        return _show(current, repo_named(current.charter, repo).name, as_json)
    planned = plan(current, wish)
    if planned.benchmark.runs_left:
        warn(_forecast(planned))
        asking = attended() and not as_json
        if not (yes or (asking and click.confirm("Go ahead?", err=True))):
            if as_json:
                _print(standing(current, planned.benchmark), planned, as_json)
            raise CannotDo("Nothing was spent.", "" if asking else "Add --yes to go ahead.")
    result = run_benchmark(workspace, wish, planned.most_usd, tell_progress)
    _print(result, planned, as_json)
    if result.stopped:
        raise CannotDo(result.stopped, "`night bench` goes on from here.")
    return None


def _show(current: Current, repo: str, as_json: bool) -> None:
    if benchmark := stored_benchmark(current.logbook, repo):
        return _print(standing(current, benchmark), None, as_json)
    jobs = real_work.real_work(current.logbook, clock.tonight())
    print_json({"repo": repo, "real_work": jobs}) if as_json else _print_real_work(jobs)
    raise CannotDo(f"{repo} has no benchmark yet.", "`night bench` says what one could cost, and asks.")


def _forecast(planned: Plan) -> str:
    benchmark, cap = planned.benchmark, planned.cap
    lines = [
        f"{benchmark.repo}: up to {plural(benchmark.tasks_wanted, 'task')}, "
        f"{plural(benchmark.runs_wanted, 'time')} each, on {', '.join(map(str, benchmark.setups))}.",
        f"That leaves {plural(benchmark.runs_left, 'run')} of up to {dollars(benchmark.budget_usd)}.",
        f"The most that it can cost now is {dollars(planned.most_usd)}, and a run's last response.",
    ]
    if planned.most_usd < planned.whole_usd:
        lines.append(
            f"It stops at the {cap.name} cap. The whole of it can cost {dollars(planned.whole_usd)}."
        )
    return "\n".join([*lines, f"It shares the caps with your nights: {cap}."])


def _print(result: Standing, planned: Plan | None, as_json: bool) -> None:
    if as_json:
        return print_json(_as_json(result, planned))
    benchmark, verdict = result.benchmark, result.verdict
    tasks, left_out = len(benchmark.fair_tasks), len(benchmark.tasks) - len(benchmark.fair_tasks)
    say(f"{benchmark.repo}: {plural(tasks, 'task')}, {dollars(result.spent_usd)} spent. Intervals are 95%.")
    print_table([_HEADINGS, *(_cells(row, result) for row in result.rows)])
    for row in result.rows:
        notes = {
            "ran out of money or time": row.ran_out,
            "of unknown cost": row.unpriced,
            "thrown out": row.thrown_out,
        }
        if said := [f"{plural(count, 'run')} {what}" for what, count in notes.items() if count]:
            say(f"{row.setup}: {', '.join(said)}.")
    if left_out:
        say(f"Left out, since runs kept seeing the answer: {plural(left_out, 'task')}.")
    _print_real_work(result.jobs)
    answer = (
        f"{verdict.pick} is enough." if verdict.pick else "It cannot tell that a cheaper setup is enough."
    )
    say(f"\n{answer}\n{verdict.why}")
    if item := result.item:
        say(f"{item.remedy} See `night inbox {'apply' if item.edits else 'show'} {item.id}`.")
    return None


def _print_real_work(jobs: list[real_work.Row]) -> None:
    if jobs:
        say(f"\nReal work of the last {real_work.DAYS} days, in all repositories:")
        print_table(real_work.table(jobs))


def _cells(row: Row, result: Standing) -> list[str]:
    return [
        f"{row.setup}{' (current)' if row.setup == result.current else ''}",
        f"{row.passed} of {row.runs}",
        _with_interval(row.pass_rate, "{:.0%}".format),
        _with_interval(row.cost_usd, dollars),
        _with_interval(row.seconds, duration),
    ]


def _with_interval(estimate: Estimate | None, written: Callable[[float], str]) -> str:
    if not estimate:
        return "unknown"
    if estimate.low is None or estimate.high is None:
        return written(estimate.mean)
    return f"{written(estimate.mean)} ({written(estimate.low)} to {written(estimate.high)})"


def _as_json(result: Standing, planned: Plan | None) -> dict[str, object]:
    benchmark, verdict = result.benchmark, result.verdict
    return {
        "repo": benchmark.repo,
        "current": result.current,
        "recommended": verdict.pick,
        "cannot_tell": verdict.doubt,
        "why": verdict.why,
        "wins": verdict.wins,
        "stopped": result.stopped or None,
        "runs_left": benchmark.runs_left,
        "budget_usd": benchmark.budget_usd,
        "most_usd": planned.most_usd if planned else None,
        "spent_usd": result.spent_usd,
        "setups": result.rows,
        "real_work": result.jobs,
        "inbox_item": result.item.id if result.item else None,
        "tasks": [
            {
                "commit": task.commit,
                "title": task.title,
                "job": task.job or None,
                "left_out": task not in benchmark.fair_tasks,
            }
            for task in benchmark.tasks
        ],
        "unfit": [{"commit": commit, "why": why} for commit, why in benchmark.unfit.items()],
        "runs": [
            {key: value for key, value in asdict(run).items() if key != "work"} for run in benchmark.runs
        ],
    }
