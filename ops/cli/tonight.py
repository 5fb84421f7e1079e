"""The commands that look ahead."""

import sys

import click

from ops import issues
from ops.cli._output import json_option, print_json, say, warn
from ops.forecast.simulate import simulate
from ops.forecast.tonight import Forecast, Tonight
from pm import clock
from pm.book.reader import read_book
from pm.planner.record import recorded
from pm.text import dollars, one_line, plural
from pm.workspace import Workspace

_ENDS = ("expired", "spent")


@click.command("tonight")
@click.option("--prompt", "key", metavar="JOB", help="Show the whole prompt that this job would get.")
@json_option
def tonight_command(key: str | None, as_json: bool) -> None:
    """What would run, why the rest would not, and the most it could cost. Spends nothing."""
    workspace = Workspace.find()
    troubles = issues.refresh(workspace, read_book(workspace), post=False)
    tonight = Tonight(workspace, clock.now())
    if key:
        prompt = tonight.prompt(key)
        return print_json({"id": key, "prompt": prompt}) if as_json else say(prompt)
    forecast = tonight.forecast()
    forecast.warnings.extend(issues.told(repo, error) for repo, error in troubles.items())
    if as_json:
        print_json(forecast)
    else:
        _print(forecast)
    sys.exit(2 if any(problem.severity == "error" for problem in forecast.problems) else 0)


def _print(night: Forecast) -> None:
    billing = "" if night.billed else " in API-equivalents, not billed"
    if night.max_week_percent is not None:
        billing += f" (about {night.max_week_percent:.1f}% of the plan's week)"
    cost = f", at most {dollars(night.max_cost_usd)}{billing}" if night.jobs else ""
    say(f"The night of {night.date}: {plural(len(night.jobs), 'job')}{cost}. {night.held or ''}".strip())
    for repo in night.repos:
        unmerged = f", under {plural(repo.unmerged_jobs, 'unmerged job')}" if repo.unmerged_jobs else ""
        say(f"\n{repo.name}: {repo.base} at {repo.commit[:12]}{unmerged}")
        if repo.uncommitted:
            say(f"  Uncommitted edits stay off the branch, saved at refs/night/snapshots/{night.date}.")
        for job in (job for job in night.jobs if job.repo == repo.name):
            checks = " and ".join(one_line(each, 60) for each in job.checks)
            check = f"check: {checks}" if job.checks else "no check, so it would end unchecked"
            goes_on = " (goes on from where it stopped)" if job.continues else ""
            revises = " (revises its earlier work)" if job.revises else ""
            say(f"  {job.id}  {one_line(job.title, 90)}{revises}{goes_on}")
            model = job.model or job.agent
            who = model if job.account in (None, job.agent) else f"{model} on {job.account}"
            say(f"  {'':{len(job.id)}}  {who}, up to {dollars(job.budget_usd)}, {check}")
        if repo.left_out:
            say("\n    ".join(["  Left out at night:", *repo.left_out]))
    if len(night.waves) > 1:
        say()
        for number, wave in enumerate(night.waves, 1):
            say(f"wave {number}: {', '.join(wave)}")
        say(f"critical path: {' → '.join(night.critical_path)}")
    if night.skipped:
        say("\nWill not run:")
        for skip in night.skipped:
            say(f"  {skip['id']}  {one_line(skip['detail'], 400)}")
    for problem in night.problems:
        warn(f"{problem.file}:{problem.line}: {problem.severity}: {problem.message}")
    for warning in night.warnings:
        warn(warning)


@click.command("planner")
@click.option("--simulate", "nights", type=click.IntRange(1, 366), metavar="N", help="Play N nights forward.")
@json_option
def planner_command(nights: int | None, as_json: bool) -> None:
    """What the planner would pick tonight, and why. Spends nothing."""
    tonight = Tonight(Workspace.find(), clock.now())
    tonight.current.require_readable()
    if nights:
        _simulation(tonight, nights, as_json)
    else:
        _picks(tonight, as_json)
    for problem in tonight.agenda.problems:
        warn(str(problem))


def _picks(tonight: Tonight, as_json: bool) -> None:
    mode, picks = tonight.charter.planner, tonight.agenda.picks
    ids = [task.id for task in tonight.agenda.tasks]
    if as_json:
        jobs = [{"id": id} for id in ids]
        print_json({"date": tonight.date, "planner": mode, "jobs": jobs, "picks": picks})
        return
    say(f"The night of {tonight.date} would run {', '.join(ids) or 'nothing'}.")
    for pick in picks:
        fate = "picked" if pick.chosen else "passed over"
        say(f"\n{pick.id}  {one_line(pick.title, 70)}  [{fate}, score {pick.score:g}]")
        say(f"  {pick.why}")
    if mode == "off":
        say("The planner is off: orders go first, then loops, the most overdue first.")
    elif not picks:
        say("The planner has nothing to choose.")
    elif mode == "model" and not recorded(tonight.logbook, tonight.date):
        say("\nThis is by the rules. The model may re-rank it when the night starts.")


def _simulation(tonight: Tonight, count: int, as_json: bool) -> None:
    nights = simulate(tonight.current, tonight.date, count)
    total, billed = round(sum(night.cost_usd for night in nights), 4), tonight.charter.billing == "api"
    if as_json:
        print_json({"nights": nights, "cost_usd": total, "billed": billed})
        return
    told = set()
    for night in nights:
        jobs = ", ".join(f"{job.id} {dollars(job.cost_usd)}" for job in night.jobs) or "nothing"
        news = [
            f"{skip['id']} is {skip['reason'] if skip['reason'] in _ENDS else 'deferred'}"
            for skip in night.skipped
            if skip["reason"] in (*_ENDS, "slots", "budget", "planner") and skip["id"] not in told
        ]
        told |= {skip["id"] for skip in night.skipped if skip["reason"] in _ENDS}
        say(f"{night.date}  {jobs}" + (f"  ({'; '.join(news)})" if news else ""))
    jobs = plural(sum(len(night.jobs) for night in nights), "job")
    paid = "" if billed else " in API-equivalents, not billed"
    say(f"\n{jobs} in {plural(len(nights), 'night')}: {dollars(total)}{paid}.")
    say("That is if each job is accepted, and costs what it has so far or else its whole budget.")
