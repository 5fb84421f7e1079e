"""Setting a conversation's goal, and checking it at the end of each turn."""

import hashlib
import json
import os
from pathlib import Path

import msgspec

from fence.check_scripts import check_scripts
from fence.shell import Command, commands
from fence.shell.command import Options
from ops.day import checkout, conversations, store
from ops.day.conversations import Conversation
from ops.machine import process, supervising
from pm.day.goal import Goal, why_give_up
from pm.errors import CannotDo, NightError
from pm.places import nearest, workspace_path
from pm.text import code, fenced, one_line, without_colours

CHECK_SECONDS = 840  # within the timeout of the Stop hook in hooks.json
# Programs that take the check's commands from a file which the command line does not name.
# Each has that file's names, as it prefers them, its flags for another folder, and those for another file.
_RECIPES = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json", "--prefix -C --dir --cwd", "")),
    **dict.fromkeys(("make", "gmake"), ("GNUmakefile makefile Makefile", "-C --directory", "-f --file")),
    "just": ("justfile Justfile .justfile", "", "-f --justfile"),
}


def of(conversation: Conversation) -> Goal | None:
    return msgspec.convert(conversation.goal, Goal) if conversation.goal else None


def begin(conversation: Conversation, text: str, check: str, *, max_turns: int, minutes: float) -> Goal:
    folder = os.getcwd()
    if not (top := nearest(folder, ".git")):
        raise CannotDo(f"{folder} is in no git checkout.", "A goal needs one, to see whether files change.")
    if not store.is_on("goal"):
        switch = store.switch() if Path(store.switch()).exists() else store.switch("goal")
        raise CannotDo("The goal's hook is turned off.", f"Delete {switch}.")
    goal = Goal(
        text=text,
        check=check,
        folder=folder,
        checkout=top,
        path=os.environ.get("PATH", os.defpath),
        stop_files=[f"{place}/STOP" for place in (top, workspace_path(folder))],
        scripts={file: _digest(file) for file in _scripts(check, folder, top)},
        max_turns=max_turns,
        until=store.now() + minutes * 60,
    )
    if stop := _stop_file(goal):
        raise CannotDo(f"{stop} exists, so the goal would end at once.", "Delete it, or run `night resume`.")
    _keep(conversation.id, goal)
    return goal


def _keep(session: str, goal: Goal) -> None:
    with conversations.changing(session) as conversation:
        conversation.goal = msgspec.to_builtins(goal)


def clear(conversation: Conversation) -> Goal | None:
    if (goal := of(conversation)) and not goal.ended:
        goal.ended = "it was cleared"
        _keep(conversation.id, goal)
    return goal


def after_a_turn(conversation: Conversation, goal: Goal) -> None:
    """Run the check, and bring `goal` up to date."""
    try:
        _check(conversation, goal)
    except (NightError, OSError) as error:  # else the work would stop with no word of why
        goal.ended, goal.wrong = "its check could not run", one_line(str(error))


def _check(conversation: Conversation, goal: Goal) -> None:
    if stop := _stop_file(goal):
        goal.ended = f"{stop} exists"
        return
    goal.still = goal.still + 1 if checkout.fingerprint(goal.checkout) == goal.tree else 0
    goal.wrong = _changed_scripts(goal) or _failure(goal, Path(conversation.file("goal.log")))
    goal.tree = checkout.fingerprint(goal.checkout)  # what the check itself writes is no progress
    now = store.now()
    windows = (each for each in conversation.limits.values() if (each["resets_at"] or now + 1) > now)
    if not goal.wrong:
        goal.ended = "met"
    elif stop := _stop_file(goal):
        goal.ended = f"{stop} exists"
    else:
        goal.ended = why_give_up(goal, now, max((each["percent"] for each in windows), default=0))
        goal.turns += not goal.ended


def _failure(goal: Goal, output: Path) -> str:
    ended = supervising.supervise(
        ["bash", "-o", "pipefail", "-c", goal.check],
        cwd=Path(goal.folder),
        env=os.environ | {"PATH": goal.path},
        output=output,
        seconds=CHECK_SECONDS,
        watch=lambda: "STOP" if _stop_file(goal) else None,
    )
    if not (ended.stopped or ended.exit_code):
        return ""
    how = f"was stopped ({ended.stopped})" if ended.stopped else f"exits {ended.exit_code}"
    printed = without_colours(process.tail(output, 1200)).strip()
    return f"{code(goal.check)} {how}." + (f"\nIts output ends:\n{fenced(printed)}" if printed else "")


def _changed_scripts(goal: Goal) -> str:
    changed = [file for file, digest in goal.scripts.items() if _digest(file) != digest]
    names = one_line(", ".join(os.path.relpath(file, goal.folder) for file in changed))
    return names and f"The check's own script has changed ({names}), so it proves nothing. Put it back."


def _scripts(check: str, folder: str, top: str) -> list[str]:
    named = [Path(top, path) for path in check_scripts(check, os.path.relpath(folder, top))]
    scripts = [file for file in named if file.is_file() and _is_text(file)]
    scripts += [file for each in commands(check) for file in _recipes(each, Path(folder, each.cwd), top)]
    return [os.path.normpath(file) for file in scripts]


def _recipes(command: Command, folder: Path, top: str) -> list[Path]:
    """The file that it reads, after those that it would read instead if somebody made them."""
    if command.program not in _RECIPES:
        return []
    names, for_a_folder, for_a_file = _RECIPES[command.program]
    options = Options(command.argv[1:], f"{for_a_folder} {for_a_file}")
    folder /= options.value(for_a_folder) or ""
    above = [each for each in folder.parents if each.is_relative_to(top) and "make" not in command.program]
    files = [each / name for each in (folder, *above) for name in names.split()]
    files = [folder / named] if (named := options.value(for_a_file)) else files
    return next((files[:count] for count, file in enumerate(files, 1) if file.is_file()), [])


def _is_text(file: Path) -> bool:
    """A compiled program is meant to change, as in `make && ./tests`."""
    with file.open("rb") as opened:
        return b"\0" not in opened.read(8000)


def _digest(file: str) -> str:
    text = store.read(file)
    if Path(file).name == "package.json":  # a new dependency is honest work
        text = json.dumps(store.read_json(file).get("scripts"), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def _stop_file(goal: Goal) -> str:
    """By its listed name, since on a Mac a script called `stop` would pass for it."""
    files = map(Path, goal.stop_files)
    return next(
        (str(file) for file in files if file.exists() and file.name in store.names_in(str(file.parent))), ""
    )
