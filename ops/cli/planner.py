"""`night planner`."""

import click

from ops.cli._output import json_option, print_json, say, warn
from ops.forecast.simulate import SimulatedNight, simulate
from ops.forecast.tonight import Tonight
from pm import clock
from pm.book.charter import require_sound
from pm.planner.record import recorded
from pm.text import dollars, one_line, plural
from pm.workspace import Workspace

_ENDS = ("expired", "spent")


@click.command("planner")
@click.option("--simulate", "nights", type=click.IntRange(1, 366), metavar="N", help="Play N nights forward.")
@json_option
def command(nights: int | None, as_json: bool) -> None:
    """What the planner would pick tonight, and why. Spends nothing."""
    now = clock.now()
    tonight = Tonight(Workspace.find(), now)
    if tonight.current.book.unreadable:
        require_sound(tonight.current.book.problems)
    if nights:
        _simulation(tonight, simulate(tonight.current, clock.night_date(now), nights), as_json)
    else:
        _tonight(tonight, as_json)
    for problem in tonight.agenda.problems:
        warn(str(problem))


def _tonight(tonight: Tonight, as_json: bool) -> None:
    mode, picks, jobs = (
        tonight.charter.planner,
        tonight.agenda.picks,
        [task.id for task in tonight.agenda.tasks],
    )
    if as_json:
        print_json(
            {"date": tonight.date, "planner": mode, "jobs": [{"id": id} for id in jobs], "picks": picks}
        )
        return
    say(f"The night of {tonight.date} would run {', '.join(jobs) or 'nothing'}.")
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


def _simulation(tonight: Tonight, nights: list[SimulatedNight], as_json: bool) -> None:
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
