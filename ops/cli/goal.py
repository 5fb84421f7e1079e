"""`night goal`."""

import os
from pathlib import Path

import click

from ops.cli._output import json_option, show
from ops.day import conversations
from ops.day import goal as goals
from pm.day.goal import Goal
from pm.text import code, plural

_MINUTES = 7 * 24 * 60


@click.command()
@click.argument("text", required=False)
@click.option("--check", metavar="CMD", help="The shell command that passes once the goal is met.")
@click.option("--turns", type=click.IntRange(1), default=20, show_default=True, help="The most turns to add.")
@click.option(
    "--minutes",
    type=click.IntRange(1, _MINUTES),
    default=120,
    show_default=True,
    help="The longest to go on.",
)
@click.option("--clear", is_flag=True, help="End the goal.")
@click.option("--conversation", "named", metavar="ID", help="Which one, when several are live here.")
@json_option
def command(
    text: str | None,
    check: str | None,
    turns: int,
    minutes: int,
    clear: bool,
    named: str | None,
    as_json: bool,
) -> None:
    """Keep the present Claude Code conversation working until a command passes.

    It also ends when no file changes for two turns, at a limit, or when STOP exists in the checkout or the
    workspace. With no TEXT, this shows the goal.
    """
    setting = text is not None or check is not None
    if setting and (clear or not (text or "").strip() or not (check or "").strip()):
        raise click.UsageError(
            'Give both, as in: night goal "the tests pass" --check "pytest -q". Or --clear.'
        )
    conversation = conversations.present(str(Path.cwd()), named)
    goal: Goal | None
    if text and check:
        goal = goals.begin(conversation, text, check, max_turns=turns, minutes=minutes)
    else:
        goal = goals.clear(conversation) if clear else goals.of(conversation)
    shown = goal and {
        **{name: getattr(goal, name) for name in ("text", "check", "turns", "max_turns")},
        "state": "open" if not goal.ended else "met" if goal.ended == "met" else "unmet",
        "why": None if goal.ended in ("", "met") else goal.ended,
    }
    show(as_json, {"conversation": conversation.id, "goal": shown}, _in_words(goal))


def _in_words(goal: Goal | None) -> str:
    if not goal:
        return "This conversation has no goal."
    if goal.ended:
        return f"Goal: {goal.text}\n" + ("It is met." if goal.ended == "met" else f"It ended: {goal.ended}.")
    held = ", ".join(os.path.relpath(file) for file in goal.scripts if Path(file).exists())
    return (
        f"Goal: {goal.text}\nAt the end of each turn {code(goal.check)} runs. "
        f"While it fails the work goes on, for at most {plural(goal.max_turns - goal.turns, 'more turn')}."
    ) + (f"\nThe goal cannot be met while the check's own script is changed: {held}" if held else "")
