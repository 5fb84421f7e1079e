"""`night day`: Claude Code on the right account, and putting the plugin into each account for good."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ops.cli._output import attended, json_option, print_json, say, warn
from pm.book.charter import charter_if_any, trusted_charter
from pm.book.schema import Account, Charter
from pm.errors import CannotDo, NightError
from pm.files import from_home
from pm.workspace import Workspace, locate

if TYPE_CHECKING:
    from ops.day.install import Plan
    from ops.day.place import Place
    from pm.quota.failover import Room

_CLAUDES = "claude's arguments"
_yes_option = click.option("--yes", is_flag=True, help="Make the change without asking.")


class _PassingOn(click.Group):
    """What follows `--` is Claude Code's, even a word such as `install`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_CLAUDES] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@click.group(cls=_PassingOn, invoke_without_command=True, subcommand_metavar="[-- CLAUDE ARGS] | COMMAND")
@click.option("--repo", metavar="NAME", default="", help="The repository. Default: the one that you are in.")
@click.option("--account", metavar="ID", default="", help="The account to start on.")
@click.option("--json", "as_json", is_flag=True, help="Print the accounts as ranked, and start nothing.")
@click.pass_context
def command(context: click.Context, repo: str, account: str, as_json: bool) -> None:
    """Start Claude Code with the plugin, on the account that has most room."""
    if context.invoked_subcommand:
        return None
    from ops.agents.claude import interactive
    from ops.day.supervisor import Supervisor
    from ops.spending.sources import roster_now
    from pm.quota.failover import ranked

    workspace, args, asking = Workspace.find(), context.meta[_CLAUDES], attended() and not as_json
    charter = trusted_charter(workspace)
    place = _place(charter, repo, asking)
    accounts = place.require_payable(charter, account)
    roster = roster_now(workspace, charter, asking=asking and len(accounts) > 1)
    rooms = ranked(roster, accounts, interactive.taken_out(args, "--model")[0])
    if as_json:
        rows = [
            {"id": r.account.id, "room_percent": r.percent, "hold": r.hold and str(r.hold)} for r in rooms
        ]
        return print_json({"repo": place.repo and place.repo.name, "folder": place.folder, "accounts": rows})
    chosen = _account(rooms, asking)
    warn(f"Starting Claude Code in {from_home(place.folder)}, on {chosen.id}.")
    sys.exit(Supervisor(workspace, charter, place, chosen, warn).run(args))


@command.command()
@click.option("--replace-statusline", is_flag=True, help="Replace a status line that is already there.")
@_yes_option
@json_option
def install(replace_statusline: bool, yes: bool, as_json: bool) -> None:
    """Put the plugin and the status line into each account's config folder."""
    from ops.day.install import installing

    plan = installing(charter_if_any(Workspace(locate())), replace_status_line=replace_statusline)
    _offer(plan, yes, as_json, "Installed. It applies from each conversation's next start.")


@command.command()
@_yes_option
@json_option
def uninstall(yes: bool, as_json: bool) -> None:
    """Take them out again, and put back a status line that was replaced."""
    from ops.day.install import uninstalling

    _offer(uninstalling(charter_if_any(Workspace(locate()))), yes, as_json, "Uninstalled.")


def _offer(plan: "Plan", yes: bool, as_json: bool, done: str) -> None:
    for change in [] if as_json else plan.changes:
        lines = (f"  {sign} {text}" for sign, text in (("-", change.before), ("+", change.after)) if text)
        say("\n".join([from_home(change.path), *lines]))
    for line in [] if as_json else plan.left:
        say(line)
    agreed = yes or not plan.changes or (attended() and not as_json and click.confirm("Go ahead?", err=True))
    if agreed:
        plan.carry_out()
    if as_json:
        print_json({"changes": plan.changes, "left": plan.left, "made": agreed})
    elif agreed:
        say(done if plan.changes else "Nothing needs changing.")
    if not agreed:
        raise CannotDo("Nothing was changed.", "" if attended() and not as_json else "Add --yes to go ahead.")


def _place(charter: Charter, name: str, asking: bool) -> "Place":
    from ops.day.place import Place, repo_around
    from pm.book.repos import repo_named

    here = Place(Path.cwd(), repo_around(charter, Path.cwd()))
    places = [here if repo == here.repo else Place(repo.path, repo) for repo in charter.repos]
    if name:
        chosen = places[charter.repos.index(repo_named(charter, name))]
    elif here.repo or not asking:
        chosen = here
    else:
        rows = [(each.repo.name if each.repo else "here", from_home(each.folder)) for each in (*places, here)]
        chosen = [*places, here][_choose("Repository", rows)]
    if not chosen.folder.is_dir():
        raise NightError(f"{chosen.folder} does not exist.", "Mend its `path` in pm/CHARTER.md.")
    return chosen


def _account(rooms: Sequence["Room"], asking: bool) -> Account:
    def state(room: "Room") -> str:
        return str(room.hold or ("room unknown" if room.percent is None else f"{room.percent:.0f}% left"))

    rows = [(room.account.id, state(room)) for room in rooms]
    return rooms[_choose("Account", rows) if asking and len(rooms) > 1 else 0].account


def _choose(what: str, rows: Sequence[tuple[str, str]]) -> int:
    """By number or by name. Enter takes the first."""
    width = max(len(name) for name, _ in rows)
    for number, (name, remark) in enumerate(rows, 1):
        warn(f"{number:3}  {name:{width}}  {remark}")
    answers = {name.casefold(): index for index, (name, _) in reversed(list(enumerate(rows)))}
    answers |= {str(index + 1): index for index in range(len(rows))}
    while (typed := click.prompt(what, default="1", err=True).strip().casefold()) not in answers:
        warn("Type one of those numbers or names.")
    return answers[typed]
