"""`night tonight`."""

import sys

import click

from ops.cli._output import json_option, print_json, say, warn
from ops.forecast.tonight import Forecast, Tonight
from pm import clock
from pm.text import dollars, one_line, plural
from pm.workspace import Workspace


@click.command("tonight")
@click.option("--prompt", "key", metavar="JOB", help="Show the whole prompt that this job would get.")
@json_option
def command(key: str | None, as_json: bool) -> None:
    """What would run, why the rest would not, and the most it could cost. Spends nothing."""
    tonight = Tonight(Workspace.find(), clock.now())
    if key:
        prompt = tonight.prompt(key)
        return print_json({"id": key, "prompt": prompt}) if as_json else say(prompt)
    forecast = tonight.forecast()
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
            check = (
                f"check: {one_line(job.check, 60)}" if job.check else "no check, so it would end unchecked"
            )
            goes_on = " (goes on from where it stopped)" if job.continues else ""
            say(f"  {job.id}  {one_line(job.title, 90)}{goes_on}")
            who = (job.model or job.agent) + (
                f" on {job.account}" if job.account not in (None, job.agent) else ""
            )
            say(f"  {'':{len(job.id)}}  {who}, up to {dollars(job.budget_usd)}, {check}")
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
