"""The plan that a conversation works from, and where it stands."""

from pathlib import Path

from graph import analysis
from graph.plan import Item, PlanError, jobs, parse
from graph.source import read_file
from ops.day import checkout
from ops.day.conversations import Conversation
from pm.text import one_line

_NAMES = ("plan", "tasks", "todo")


def find(conversation: Conversation) -> Path | None:
    """The checklist that it edited last, else the nearest in its folder or above it in the checkout."""
    cwd = Path(conversation.cwd)
    top = Path(conversation.checkout or cwd)
    edited = [file for file in map(Path, reversed(conversation.edited)) if _is_named_like_one(file)]
    near = (
        file
        for folder in (cwd, *cwd.parents)
        if folder.is_relative_to(top)
        for name in _NAMES
        for file in sorted(folder.glob("*.[mM][dD]"))
        if file.stem.lower() == name
    )
    return next((file for file in (*edited, *near) if file.is_file() and _has_items(file)), None)


def five_lines(conversation: Conversation) -> list[str]:
    """Without a plan that can be read, fewer."""
    git = " ".join(checkout.position(conversation.checkout, named=3)) if conversation.checkout else ""
    git = f"Git: {git or 'this folder is in no checkout.'}"
    if not (file := find(conversation)):
        return ["Plan: there is no PLAN.md with a checklist here.", git]
    name = one_line(
        str(file.relative_to(conversation.cwd) if file.is_relative_to(conversation.cwd) else file)
    )
    try:
        items = jobs(parse(read_file(file)))
    except PlanError as error:
        first = error.problems[0]
        return [f"Plan: {name}:{first.line} cannot be read: {one_line(first.message)}", git]
    ready, blocked = set(analysis.ready(items)), analysis.blocked(items)
    done, left = ([item for item in items if item.state == state] for state in ("done", "open"))
    later = [item for item in left if item.id not in ready and item.id not in blocked]
    stuck = [item for item in left if item.id in blocked]
    return [
        f"Plan: {name} has {len(done)} of {len(done) + len(left)} done.",
        f"Done: {_named(done[::-1])}",
        f"Next: {_named([item for item in left if item.id in ready])}",
        f"Later: {_named(later)}" + (f" Blocked by dropped work: {_named(stuck)}" if stuck else ""),
        git,
    ]


def _named(items: list[Item]) -> str:
    more = f"; and {len(items) - 3} more" if len(items) > 3 else ""
    return (
        ("; ".join(one_line(f"{item.id} {item.title}", 70) for item in items[:3]) or "nothing") + more + "."
    )


def _is_named_like_one(file: Path) -> bool:
    names = f"{file.parent.name}/{file.stem}".lower()
    return file.suffix.lower() == ".md" and any(name in names for name in _NAMES)


def _has_items(file: Path) -> bool:
    try:
        return bool(parse(read_file(file)).items)
    except PlanError:
        return True  # the person should hear what is wrong with it
