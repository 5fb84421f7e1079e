import textwrap
from functools import partial
from typing import Any

import click
from msgspec.structs import asdict

from ops import desk, inbox
from ops.cli._output import json_option, print_json, say, show
from ops.cli.decide import approve_patch
from pm.inbox.items import Item
from pm.inbox.progress import Progress
from pm.severity import SEVERITIES
from pm.workspace import Workspace

_LINES_OF_EVIDENCE = 3  # in the list; `show` has them all
_item = click.argument("id", metavar="I-N")


@click.group("inbox", invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="List closed items too.")
@json_option
@click.pass_context
def command(context: click.Context, everything: bool, as_json: bool) -> None:
    """What keeps going wrong, and news that may become orders."""
    if not context.invoked_subcommand:
        found = [each for each in inbox.listing(Workspace.find()) if everything or each.item.state == "open"]
        said = "\n\n".join(_lines(each, _LINES_OF_EVIDENCE) for each in found) or "The inbox is empty."
        show(as_json, {"items": [_json(each) for each in found]}, said)


@command.command("show")
@_item
@json_option
def show_item(id: str, as_json: bool) -> None:
    """One item, with all of its evidence."""
    [found] = inbox.listing(Workspace.find(), id)
    print_json(_json(found)) if as_json else say(_lines(found, None))


@command.command()
@click.argument("words", nargs=-1, required=True, metavar="TITLE")
@click.option("--severity", type=click.Choice(SEVERITIES), default="info", show_default=True)
@click.option("--evidence", default="", help="What shows it.")
@click.option("--remedy", default="", help="What is true once it is mended. Default: the title.")
@click.option("--repo", default="", help="The repository, when there are several.")
@click.option("--safe", is_flag=True, help="An `improve` loop may take it.")
@json_option
def add(words: tuple[str, ...], as_json: bool, **fields: Any) -> None:
    """Add an item."""
    _done(as_json, inbox.add(Workspace.find(), " ".join(words), **fields), "is added")


@command.command()
@_item
@click.option("-m", "--message", default="You closed it.", help="Why.")
@json_option
def close(id: str, message: str, as_json: bool) -> None:
    """Close an item. One that the scan found comes back if its cause keeps appearing."""
    _done(as_json, inbox.close(Workspace.find(), id, message), "is closed")


@command.command()
@_item
@click.option("--no", is_flag=True, help="Take the mark off.")
@json_option
def safe(id: str, no: bool, as_json: bool) -> None:
    """Mark an item as one that an `improve` loop may take."""
    _done(as_json, inbox.mark(Workspace.find(), id, safe=not no), f"is {'not ' if no else ''}marked safe")


@command.command()
@_item
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
def apply(id: str, yes: bool, as_json: bool) -> None:
    """Show an item's remedy as a patch to the book, then apply it."""
    item = inbox.apply(Workspace.find(), id, partial(approve_patch, yes, as_json))
    _done(as_json, item, f"is closed. {item.closed_because.rstrip('.')}")


def _done(as_json: bool, item: Item, what: str) -> None:
    desk.keep_current(Workspace.find(), has_news=True)
    show(as_json, _json(Progress(item)), f"{item.id} {what}.")


def _json(progress: Progress) -> dict[str, object]:
    fields = asdict(progress.item)
    cause = fields.pop("cause")
    del fields["by_merge"]
    return fields | {"rule": cause.rule, "repo": cause.repo, "waits": progress.waits}


def _lines(progress: Progress, most: int | None) -> str:
    item = progress.item
    marks = [item.severity, item.cause.repo, "closed" if item.closed else "safe" if item.safe else ""]
    evidence = item.evidence.splitlines()
    lines = [f"> {line}" for line in evidence[:most]]
    if most and evidence[most:]:
        lines.append(f"> … night inbox show {item.id}")
    if item.closed:
        lines.append(f"Closed on {item.closed}. {item.closed_because}")
    elif progress.waits:
        lines += [f"Remedy: {item.remedy}", progress.waits]
    else:
        how = "To write that order" if item.is_work else "To see the patch" if item.edits else ""
        lines += [f"Remedy: {item.remedy}", f"{how}: night inbox apply {item.id}" if how else ""]
    heading = f"{item.id}  {item.title}  [{', '.join(filter(None, marks))}]"
    return f"{heading}\n{textwrap.indent(chr(10).join(lines), '  ')}".rstrip()
