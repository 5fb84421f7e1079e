"""Edits pm/LOOPS.md, and refuses whatever would not read back as meant. Every other byte stays."""

from collections.abc import Mapping

from msgspec.structs import replace

from pm.book.draft import Draft
from pm.book.schema import Charter, Loop
from pm.book.set_dial import loops_in, ways_to_set
from pm.decisions.patch import diff_to_keep
from pm.errors import NightError


def with_status(draft: Draft, charter: Charter, key: str, status: str) -> Draft:
    """Only the word changes, so a remark after it stays."""
    before = loops_in(draft, charter)
    line = next((loop.order.line for loop in before if loop.order.key == key), 0)
    wanted = [replace(each, status=status) if each.order.key == key else each for each in before]
    for candidate in ways_to_set(draft, line, "status", status):
        if line and _gist(loops_in(candidate, charter)) == _gist(wanted):
            return candidate
    raise NightError(f"The status of {key} could not be found.", f"Set `- status: {status}` in {draft.name}.")


def status_patch(draft: Draft, charter: Charter, loop: Loop, status: str) -> str:
    """With enough context to reach the loop's heading, which no other loop shares."""
    after = with_status(draft, charter, loop.order.key, status)
    lines = draft.source().text.split("\n")
    pairs = zip(lines, after.source().text.split("\n"), strict=False)
    changed = next((number for number, (old, new) in enumerate(pairs, 1) if old != new), len(lines))
    return diff_to_keep(draft, after, context=max(1, changed - loop.order.line))


def with_loop(
    draft: Draft, charter: Charter, key: str, title: str, fields: Mapping[str, str]
) -> tuple[Draft, Loop]:
    lines = [f"## {key} — {title}", *(f"- {name}: {text}" for name, text in fields.items())]
    if not all(line.isprintable() for line in lines):
        raise NightError("The loop holds a line break or a character that cannot be seen.", "Type it again.")
    source = draft.source()
    lead = [""] if source.text.strip() else ["# Loops", ""]
    after = draft.with_lines([*lead, *lines], len(source.lines))
    loops = loops_in(after, charter)
    if not loops or loops[-1].order.key != key or _gist(loops[:-1]) != _gist(loops_in(draft, charter)):
        raise NightError(
            f"A loop at the end of {draft.name} would not be read.", "Mend what `night tonight` reports."
        )
    if fault := loops[-1].order.fault:
        raise NightError(fault, "Nothing was written.")
    return after, loops[-1]


def _gist(loops: list[Loop]) -> list[Loop]:
    """Without what follows from a loop's place and status."""
    return [replace(loop, order=replace(loop.order, line=0, fault="")) for loop in loops]
