"""Tells Claude where it stands at the start: git, night work that waits, and heavy instructions."""

import os
from pathlib import Path
from typing import Any

from ops.day import checkout, instructions, store, summary
from ops.day.event import Event
from ops.git.repository import Repository
from pm.day.lines import in_words, some
from pm.files import from_home
from pm.places import nearest, workspace_path
from pm.text import one_line

_BUDGET_KB = 24  # about 6,000 tokens, which every request carries


def handle(event: Event) -> None:
    if top := nearest(event.cwd, ".git"):
        repo, waiting = _night_work(top, event.cwd)
        event.tell_claude("\n".join(checkout.position(top, repo.get("base", ""))))
        if waiting:
            line = f"Night work waits in this repository: {waiting}."
            event.tell_claude(line)
            _once(event, line)
    event.tell_claude(warning := _over_budget(Path(event.cwd)))
    _once(event, warning)


def _once(event: Event, text: str) -> None:
    if event.text("source") not in ("compact", "clear"):
        event.tell_person(text)


def _night_work(top: str, cwd: str) -> tuple[dict[str, Any], str]:
    """The charter's entry for this repository, in any of its worktrees, and what waits there."""
    try:
        night = summary.current(workspace_path(cwd))
    except Exception as error:  # the rest of the position needs no workspace
        store.log_failure("reading the workspace", error)
        return {}, ""
    ours = os.fspath(Repository(Path(top)).common_dir.resolve())
    repo: dict[str, Any] = next((each for each in night.get("repos", ()) if each["git_dir"] == ours), {})
    waits = [each for each in night.get("waiting", ()) if repo and each["repo"] == repo["name"]]
    if not waits:
        return repo, ""
    counts = in_words(each["kind"] for each in waits)
    keys = some([each["id"] for each in waits], 5)
    return repo, f"{', '.join(counts)} ({keys}). `night top` has the commands"


def _over_budget(cwd: Path) -> str:
    sizes, budget = instructions.sizes(cwd), float(os.environ.get("NIGHT_INSTRUCTIONS_KB") or _BUDGET_KB)
    if (total := sum(sizes.values()) / 1000) <= budget:
        return ""
    largest = max(sizes, key=sizes.__getitem__)
    return (
        f"The instruction files come to {total:.0f} KB, over the budget of {budget:g} KB, "
        f"and every request carries them. The largest is {one_line(from_home(largest))} "
        f"({sizes[largest] / 1000:.0f} KB). Move what is seldom needed into a skill or a doc."
    )
