from functools import partial

import click

from ops import decide, desk
from ops.cli._morning import quoted
from ops.cli._output import attended, json_option, print_json, say, show, warn
from ops.morning.said import follow_up_text
from pm.decisions.edit import Editor
from pm.decisions.page import Decision, read_page
from pm.errors import NightError
from pm.workspace import Workspace


@click.command("decide")
@click.argument("id", required=False, metavar="[D-N]")
@click.argument("words", nargs=-1, metavar="[ANSWER]")
@click.option("--park", is_flag=True, help="Set it aside.")
@click.option("--apply", is_flag=True, help="Show its patch to the book, then apply it.")
@click.option("--yes", is_flag=True, help="With --apply: do not ask.")
@click.option("--follow-up", is_flag=True, help="Write an order that acts on the answer, for merged work.")
@click.option("--all", "everything", is_flag=True, help="List answered and parked decisions too.")
@json_option
def command(
    id: str | None,
    words: tuple[str, ...],
    park: bool,
    apply: bool,
    yes: bool,
    follow_up: bool,
    everything: bool,
    as_json: bool,
) -> None:
    """List the questions that nights have left you, or settle one."""
    actions = bool(words) + park + apply
    actions += follow_up and not words
    if actions > 1 or (actions and not id) or (yes and not apply):
        raise click.UsageError("Name one decision, with an answer, --follow-up, --park, or --apply [--yes].")
    workspace = Workspace.find()
    if not id:
        _list(workspace, everything, as_json)
    elif not actions:
        decision = _named(workspace, id)
        show(as_json, decision, f"{_lines(decision)}\n\n{decision.patch}".strip())
    else:
        if apply:
            decision, said = decide.apply(workspace, id, partial(approve_patch, yes, as_json)), "is applied."
        elif park:
            decision, said = decide.park(workspace, id), "is parked."
        elif follow_up:
            decision = decide.answer(workspace, id, " ".join(words)) if words else _named(workspace, id)
            said = f"is answered. {follow_up_text(decide.follow_up(workspace, id))}"
        else:
            decision = decide.answer(workspace, id, " ".join(words))
            said = f"is answered. {decide.what_follows(workspace, decision)}"
        desk.refresh(workspace)
        show(as_json, decision, f"{decision.id} {said}".strip())


def _named(workspace: Workspace, id: str) -> Decision:
    return Editor.read(workspace).find(id).decision


def approve_patch(yes: bool, as_json: bool, change: str) -> None:
    (warn if as_json else say)(change)
    if not yes and not attended():
        raise NightError("It was not applied.", "Run this on a terminal to be asked, or add --yes.")
    if not yes:
        click.confirm("Apply this to the book?", abort=True, err=True)


def _list(workspace: Workspace, everything: bool, as_json: bool) -> None:
    page = read_page(workspace)
    decisions = [decision for decision in page.decisions if everything or decision.status == "open"]
    if as_json:
        print_json({"decisions": decisions, "problems": page.problems})
    elif decisions or page.whole:
        say("\n\n".join(map(_lines, decisions)) or "Nothing waits for you.")
    for problem in page.problems:
        warn(str(problem))
    if not page.whole:
        raise SystemExit(2)


def _lines(decision: Decision) -> str:
    status = "" if decision.status == "open" else f"[{decision.status}]"
    about = "  ".join(filter(None, (decision.id, decision.date, decision.job, status)))
    lines = [about, *quoted(decision.context), decision.question]
    if decision.answer:
        lines.append(f"Answer: {decision.answer}")
    if decision.patch and decision.status != "answered":
        lines.append(f"It carries a patch to the book: `night decide {decision.id} --apply` shows it.")
    return "\n  ".join(lines)
