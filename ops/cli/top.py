"""`night top`."""

import contextlib
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from ops.cli._output import attended, json_option, print_json, print_table, say
from ops.day import conversations, summary, top
from pm import clock
from pm.files import from_home
from pm.places import workspace_path
from pm.text import dollars, duration, one_line, plural

_REDRAW_SECONDS = 5


@click.command()
@click.option("--short", is_flag=True, help="The one line of the plugin's band; nothing when all is quiet.")
@click.option("-f", "--follow", is_flag=True, help="On a terminal, redraw until Ctrl-C.")
@json_option
def command(short: bool, follow: bool, as_json: bool) -> None:
    """Running jobs, loops, live conversations, today's cost, and what waits for you."""
    if short and not as_json:
        top.band()
    elif as_json:
        print_json(_view())
    elif follow:
        with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C is the way out, in the middle of a redraw too
            _follow()
    else:
        _print(_view())


def _view() -> dict[str, Any]:
    return top.view(summary.current(workspace_path()), conversations.live())


def _follow() -> None:
    while True:
        shown = _view()
        click.clear()
        _print(shown)
        if not attended():
            return
        time.sleep(_REDRAW_SECONDS)


def _print(shown: dict[str, Any]) -> None:
    sections = {
        "Running": [
            [job["id"], job["repo"], job["title"], job["doing"], _age(job["started"])]
            for job in shown["jobs"]
        ],
        "Loops": [
            [
                loop["id"],
                loop["title"],
                loop["status"],
                f"next {loop['next_due']}" if loop["next_due"] else "",
            ]
            for loop in shown["loops"]
        ],
        "Conversations": [
            [
                each["id"][:8],
                from_home(Path(each["place"])),
                each["account"],
                f"{each['state']} {_age(each['since'])}",
                f"goal: {each['goal']}" if each["goal"] else "",
            ]
            for each in shown["conversations"]
        ],
    }
    for heading, rows in sections.items():
        _section(heading, [[one_line(cell, 60) for cell in row] for row in rows])
    waits = [[each["id"], one_line(each["title"], 60), each["command"]] for each in shown["waiting"]]
    _section("Waiting for you", waits)
    cost = shown["cost_today"]
    split = (
        f"{dollars(cost['conversations_usd'])} in conversations, {dollars(cost['nights_usd'])} in night runs"
    )
    say(f"Today: {dollars(cost['usd'])} at API prices ({split})")
    if unknown := cost["conversations_of_unknown_cost"]:
        say(f"  The cost of {plural(unknown, 'conversation')} is not known: that takes `night statusline`.")


def _section(heading: str, rows: list[list[str]]) -> None:
    say(heading if rows else f"{heading}: none")
    if rows:
        print_table([[f"  {first}", *rest] for first, *rest in rows])


def _age(since: str | None) -> str:
    return duration(max((clock.now() - datetime.fromisoformat(since)).total_seconds(), 0)) if since else ""
