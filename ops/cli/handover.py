"""`night handover`: leave unfinished work to the night, or take it back."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ops.cli._fields import field_options, given_fields
from ops.cli._output import json_option, show, warn
from pm.day.lines import some
from pm.text import code, one_line, plural
from pm.workspace import Workspace

if TYPE_CHECKING:
    from ops.day.handover import HandedOver, TakenOver

_FIELDS = ("definition_of_done", "out_of_scope", "if_blocked", "check", "budget", "model", "network", "mends")


@click.command(params=field_options(_FIELDS))
@click.argument("title", nargs=-1)
@click.option("--done", default="", metavar="TEXT", help="What is done so far.")
@click.option("--next", "next_", default="", metavar="TEXT", help="What is left to do.")
@click.option(
    "--plan",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The plan. Default: the conversation's.",
)
@click.option("--leave", metavar="PATH", multiple=True, help="Uncommitted work to leave out. Repeatable.")
@click.option("--conversation", metavar="ID", help="The conversation whose request goes into the order.")
@click.option("--take", is_flag=True, help="Take a handover over instead, and withdraw it. TITLE is its id.")
@json_option
def command(
    title: tuple[str, ...],
    done: str,
    next_: str,
    plan: Path | None,
    leave: tuple[str, ...],
    conversation: str | None,
    take: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Have the night finish the work in this checkout.

    The job starts from a snapshot of the branch and its uncommitted files. The checkout is not touched.
    """
    from ops import schedule
    from ops.day import handover

    workspace, words, fields = Workspace.find(), " ".join(title).strip(), given_fields(flags)
    if take:
        if fields or done or next_ or plan or leave or conversation:
            raise click.UsageError("--take goes with an order's id alone.")
        taken = handover.take_over(workspace, Path.cwd(), words)
        return show(as_json, taken, _taken_over(taken))
    meant = handover.conversation_meant(Path.cwd(), conversation, titled=bool(words))
    wish = handover.Wish(words, done, next_, plan, leave, fields)
    handed = handover.hand_over(workspace, Path.cwd(), meant, wish)
    show(as_json, handed, _handed_over(handed))
    for warning in handed.warnings:
        warn(warning)
    if not schedule.status(workspace).system:
        warn("The schedule is off: start the night with `night run`, or run `night schedule on`.")
    return None


def _handed_over(handed: "HandedOver") -> str:
    files = f" ({some(handed.uncommitted)})" if handed.uncommitted else ""
    commits = f", and {plural(handed.commits, 'commit')} that {handed.base} lacks" if handed.commits else ""
    lines = [
        f"Handed over as {handed.id}: {handed.title}",
        f"  It starts from {plural(len(handed.uncommitted), 'uncommitted file')}{files}{commits}.",
        *(f"  Left out: {one_line(path)}, since {why}." for path, why in handed.left_out.items()),
        *(
            [f"  It has your words from conversation {handed.conversation[:8]}."]
            if handed.conversation
            else []
        ),
        *([f"  It is done when {code(handed.check)} passes."] if handed.check else []),
        f"Leave those files as they are, and `night merge` puts the finished work on {handed.base}.",
        f"To go on by day instead: night handover --take {handed.id}",
    ]
    return "\n".join(lines)


def _taken_over(taken: "TakenOver") -> str:
    if taken.differing == []:
        files = "Its files are in this checkout, as they were handed over."
    else:
        otherwise = f"Not as handed over: {some(taken.differing)}. " if taken.differing else ""
        files = (
            f"{otherwise}On its branch, `git stash apply {taken.snapshot}` brings back what was uncommitted."
        )
    night = [f"What a night made of it is on {taken.night_branch}."] if taken.night_branch else []
    return "\n".join(
        [taken.order.rstrip(), "", f"{taken.id} is withdrawn: no night will work it.", files, *night]
    )
