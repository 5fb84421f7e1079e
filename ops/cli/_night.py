"""A night as `night run` and `night status` print it."""

import click

from health import summary
from health.assessment import assessment_of
from health.skips import sum_up
from ops.cli._output import print_json, say
from pm.job import Job
from pm.logbook import Logbook
from pm.records import Event
from pm.status import NightRecord
from pm.text import dollars, one_line
from pm.workspace import Workspace

COLOURS = {"done": "green", "unchecked": "yellow", "failed": "red", "blocked": "red", "interrupted": "yellow"}

date_option = click.option(
    "--date", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Which night. Absent: the latest."
)


def event_line(event: Event) -> str:
    return f"{event.at[11:19]} {event.key + ': ' if event.key else ''}{one_line(event.text, 1000)}"


def print_night(workspace: Workspace, night: NightRecord, as_json: bool) -> None:
    if as_json:
        logbook = Logbook(workspace, preview=True)
        jobs = [_job_json(logbook, night, job) for job in night.jobs]
        head = {"date": night.date, "status": night.status, "detail": night.why}
        return print_json(head | {"cost_usd": night.cost_usd(), "billed": night.billed, "jobs": jobs})
    say(night.summary())
    listed, summed_up = sum_up(night.jobs)
    width = max((len(job.key) for job in listed), default=0)
    for job in listed:
        cost = dollars(night.cost_usd(job.key)) if job.attempts else ""
        say(f"  {job.key:{width}}  {job.outcome:11} {cost:>6}  {one_line(job.title, 70)}")
        on_it = job.branch and job.landing in (None, "pending")
        landed = f"{job.landing or 'kept'} on {job.branch}" if on_it else job.landing
        broken = f"{job.broken_by} broke its check" if job.broken_by else ""
        where = f"{'runs' if job.outcome == 'running' else 'ran'} on {job.worker}" if job.worker else ""
        for line in filter(None, (where, job.doing, job.detail, landed, broken)):
            say(f"  {'':{width}}  {one_line(line, 400)}")
    for skips in summed_up:
        say(f"  {skips.title}: {one_line(skips.sentence, 600)}")
    return None


def _job_json(logbook: Logbook, night: NightRecord, job: Job) -> dict[str, object]:
    named = ("title", "repo", "outcome", "reason", "detail", "landing", "branch", "commit", "broken_by")
    return {
        "id": job.key,
        **{name: getattr(job, name) for name in named},
        "worker": job.worker or None,
        "attempts": job.attempts_spent,
        "cost_usd": night.cost_usd(job.key),
        **summary.as_json(job, assessment_of(logbook, job) if job.attempts else None),
    }
