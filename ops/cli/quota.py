"""`night quota`."""

import math
from typing import TYPE_CHECKING

import click

from ops.cli._output import json_option, print_json, say
from pm import clock
from pm.book.charter import trusted_charter
from pm.errors import NightError
from pm.logbook import Logbook
from pm.quota.calibration import ENOUGH_PAIRS, rate
from pm.quota.holds import label, moment
from pm.text import dollars, duration
from pm.workspace import Workspace

if TYPE_CHECKING:
    from ops.spending.overview import WindowView

_BAR = 20
_NO_PLAN = "The charter says `billing: api`, so no plan's quota applies."


@click.group("quota", invoke_without_command=True)
@click.option(
    "--refresh", is_flag=True, help="Ask each CLI first, unless it was asked in the last 15 minutes."
)
@json_option
@click.pass_context
def command(context: click.Context, refresh: bool, as_json: bool) -> None:
    """How full each account's plan windows are. Calls no model."""
    if context.invoked_subcommand:
        return None
    from ops.spending.overview import overview

    workspace = Workspace.find()
    charter = trusted_charter(workspace)
    accounts = overview(workspace, charter, refresh=refresh)
    if as_json:
        return print_json({"accounts": accounts})
    if charter.billing == "api":
        return say(_NO_PLAN)
    for account in accounts:
        say(account.detail or account.id)
        width = max(len(label(name)) for name in account.windows)
        for name, window in account.windows.items():
            say(f"  {label(name):{width}}  {_line(window)}")
    return None


def _line(window: "WindowView") -> str:
    seconds = max(0, (clock.now() - window.read_at).total_seconds()) if window.read_at else None
    age = "" if seconds is None else f"read {duration(seconds)} ago"
    if window.percent is None:
        return f"unknown: {f'it was {age}, and has expired' if age else 'it has never been read'}"
    full = min(_BAR, math.ceil(window.percent * _BAR / 100))
    reset = f"resets {moment(window.resets_at.timestamp())}, " if window.resets_at else ""
    return f"{'█' * full:░<{_BAR}} {window.percent:3.0f}% used  {reset}{age}"


def _amount(text: str) -> float:
    if not 0 <= (usd := float(text.removeprefix("$"))) < math.inf:
        raise ValueError("Write dollars, such as 12.50.")
    return usd


@command.command()
@click.option("--usd", type=_amount, required=True, metavar="DOLLARS", help="A spend, in API-equivalents.")
@click.option("--model", default="", help="Go by the runs on this model, if there are enough.")
@json_option
def estimate(usd: float, model: str, as_json: bool) -> None:
    """What share of the plan's week a spend would take."""
    workspace = Workspace.find()
    charter = trusted_charter(workspace)
    if charter.billing == "api":
        raise NightError(_NO_PLAN)
    found = rate(Logbook(workspace, preview=True), charter, model)
    share, measured = found.share(usd), f"{found.pairs} of {ENOUGH_PAIRS} measurements"
    if as_json:
        print_json({"usd": usd, "percent": share, "basis": found.basis, "pairs": found.pairs})
    elif share is None:
        say(f"Not known yet: there are {measured}. Set `plan_weekly_usd_equivalent` for an estimate.")
    elif found.basis == "measured":
        say(f"{dollars(usd)} is about {share:.1f}% of the week, by the median of {found.pairs} measurements.")
    else:
        say(f"{dollars(usd)} is about {share:.1f}% of the week, by `plan_weekly_usd_equivalent`.")
