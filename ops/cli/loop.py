from dataclasses import asdict

import click

from ops.cli._output import attended, json_option, print_json, say, show, warn
from ops.loops import Loops, Summary
from pm.errors import NightError
from pm.loops.starters import arithmetic, filled_in, starters
from pm.text import dollars, one_line, plural
from pm.workspace import Workspace

_FLAGS = {
    "goal": ("--goal", "What the loop is for."),
    "cadence": ("--cadence", "nightly, every-2nd-night, weekly, or weekdays such as 'mon, thu'."),
    "budget_per_iteration_usd": ("--budget", "Dollars for one iteration."),
    "budget_loop_total_usd": ("--total", "Dollars for the whole loop. Default: eight iterations."),
    "review_by": ("--review-by", "The last night that it runs. Default: in six weeks."),
    "repo": ("--repo", "The repository, when there are several."),
    "check": ("--check", "The command that decides whether an iteration is done."),
    "precheck": ("--precheck", "A command that fails when there is nothing new."),
    "network": ("--network", "Hosts that it may reach, with commas between."),
}


@click.group("loop")
def command() -> None:
    """Standing orders, each with a cadence, a budget and an end."""


@command.command(params=[click.Option([flag, name], help=help) for name, (flag, help) in _FLAGS.items()])
@click.argument("starter", required=False)
@click.option("--title", help="Default: the starter's, or the goal.")
@json_option
def add(starter: str | None, title: str | None, as_json: bool, **flags: str | None) -> None:
    """Add a loop on trial, from a STARTER or from --goal.

    The starters are backlog, tests, health, docs, research, improve, watch and article.
    """
    loops, offered = Loops(Workspace.find()), starters()
    given = {name: text.strip() for name, text in flags.items() if text and text.strip()}
    menu = "\n".join(f"  {name:9} {fields['goal']}" for name, fields in offered.items())
    if not starter and "goal" not in given and attended():
        warn(menu)
        starter = click.prompt("Starter", type=click.Choice(list(offered)), err=True)
    if starter not in offered and (starter or "goal" not in given):
        raise NightError("Give --goal, or name one of these starters:", menu)
    named, fields = filled_in(starter, given)
    loop = loops.add(title or named, fields)
    month = arithmetic(loops.book, loop, loops.tonight)
    key, line = loop.order.key, loop.order.line
    said = f"Added {key} at pm/LOOPS.md:{line}, on trial. Its last night is {loop.review_by}.\n{month}"
    show(as_json, asdict(loops.summary(key)) | {"line": line, "month": month}, said)
    if starter == "research" and not (loop.order.network or loops.book.charter.network):
        warn("It can reach no host yet. Add `- network:` with the sources that it should read.")
    _warn_of_problems(loops)


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Every loop, and where it stands."""
    loops = Loops(Workspace.find())
    summaries = [loops.summary(loop.order.key) for loop in loops.book.loops]
    said = "\n".join(map(_lines, summaries)) or "There is no loop. `night loop add` starts one."
    show(as_json, {"loops": summaries}, said)
    _warn_of_problems(loops)


@command.command("show")
@click.argument("key", metavar="LOOP")
@json_option
def show_loop(key: str, as_json: bool) -> None:
    """One loop, with its last iterations and notes."""
    loops = Loops(Workspace.find())
    summary, standing = loops.summary(key), loops.standing(key)
    notes, recent = loops.records.notes(standing.loop), standing.state.recent
    if as_json:
        shown = ("number", "date", "progress", "dropped", "cost_usd", "next")
        rows = [{name: getattr(each, name) for name in shown} for each in recent]
        print_json(asdict(summary) | {"goal": standing.loop.goal, "recent": rows, "notes": notes})
        return
    say(f"{_lines(summary)}\n  Goal: {standing.loop.goal or standing.loop.order.definition_of_done}")
    for each in recent:
        went = "progress" if each.progress else "dropped" if each.dropped else "no progress"
        say(f"  {each.number}. {each.date}  {went}, {dollars(each.cost_usd)}")
    if notes:
        say(f"\n{notes}")


@command.command()
@click.argument("key", metavar="LOOP")
@json_option
def park(key: str, as_json: bool) -> None:
    """Stop a loop until you resume it."""
    loops = Loops(Workspace.find())
    loops.park(key)
    show(as_json, summary := loops.summary(key), _lines(summary))


@command.command()
@click.argument("key", metavar="LOOP")
@json_option
def resume(key: str, as_json: bool) -> None:
    """Let a parked, finished or slowed loop run as the book says."""
    loops = Loops(Workspace.find())
    loops.resume(key)
    show(as_json, summary := loops.summary(key), _lines(summary))


def _lines(loop: Summary) -> str:
    allowed = "" if loop.iterations_allowed is None else f" of {loop.iterations_allowed}"
    total = "" if loop.budget_usd is None else f" of {dollars(loop.budget_usd)}"
    uncosted = loop.iterations_of_unknown_cost
    unknown = f", and {uncosted} of unknown cost" if uncosted else ""
    return (
        f"{loop.id}  {one_line(loop.title, 70)}  [{loop.status}]\n"
        f"  {loop.cadence}, until {loop.review_by or 'no date'}; "
        f"{plural(loop.iterations, 'iteration')}{allowed}; "
        f"{dollars(loop.spent_usd)}{total} spent{unknown}\n"
        f"  {loop.detail}"
    )


def _warn_of_problems(loops: Loops) -> None:
    for problem in loops.book.problems:
        if problem.file == "pm/LOOPS.md":
            warn(str(problem))
