"""Sets one dial of the charter or of a loop, and refuses whatever would not read back as meant."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pm.book import front_matter
from pm.book.charter import parse_charter
from pm.book.draft import Draft
from pm.book.loops import parse_loops
from pm.book.schema import Charter, Loop
from pm.book.source import first_error
from pm.errors import NightError


def with_charter_dial(draft: Draft, root: Path, name: str, value: str | float) -> Draft:
    """A list gets `value` as one more entry."""
    before, lines = parse_charter(draft.source(), root), draft.source().lines
    old = getattr(before, name)
    new = tuple(dict.fromkeys((*old, value))) if isinstance(old, tuple) else value
    if new == old:
        return draft
    text, (_, last) = _written(new), front_matter.extent(lines) or (0, None)
    added = [draft.with_lines([f"{name}: {text}"], last)] if last else []
    added.append(draft.with_lines(["", f"- {name}: {text}"], len(lines)))
    for candidate in (*_restated(draft, 0, name, text, is_list=isinstance(new, tuple)), *added):
        source = candidate.source()
        if parse_charter(source, root) == replace(before, **{name: new}) and not first_error(source.problems):
            return candidate
    raise _by_hand(draft, name, text)


def loops_in(draft: Draft, charter: Charter) -> list[Loop]:
    return parse_loops(draft.source(), charter, Path(draft.name), [])


def with_loop_dial(draft: Draft, charter: Charter, key: str, name: str, value: str | float) -> Draft:
    def loop_in(each: Draft) -> Loop | None:
        return next((loop for loop in loops_in(each, charter) if loop.order.key == key), None)

    if not (before := loop_in(draft)):
        raise NightError(f"{draft.name} has no loop {key}.", "`night loop list` shows them.")
    if getattr(before, name) == value:
        return draft
    for candidate in ways_to_set(draft, before.order.line, name, _written(value)):
        if (after := loop_in(candidate)) and getattr(after, name) == value and not after.order.fault:
            return candidate
    raise _by_hand(draft, name, _written(value))


def ways_to_set(draft: Draft, heading: int, name: str, text: str) -> Iterator[Draft]:
    """For the loop under the line `heading`."""
    yield from _restated(draft, heading, name, text)
    yield draft.with_lines([f"- {name}: {text}"], heading)  # it had the file's default


def _restated(draft: Draft, start: int, name: str, text: str, *, is_list: bool = False) -> Iterator[Draft]:
    """Each line from `start` on that may be the dial's, with `text` as its value.

    First only the value changes, so any remark stays. Then all of the line but a `#` remark, and also the
    entries below it where they are its value.
    """
    label = rf"(?i)(\W*(?:\d+[.)]\W+)?{name.replace('_', '[ _-]')}[*_` ]*[:：]"
    lines = draft.source().text.split("\n")
    for at, line in enumerate(lines[start:], start):
        if not is_list and (found := re.match(rf"{label}[\s*_`\"'$]*)\.?[^\W_]+(?:[./_-][^\W_]+)*", line)):
            yield draft.with_lines([found[1] + text + line[found.end() :]], at, replacing=1)
        if found := re.fullmatch(rf"{label}(?:\*\*|__)?).*?(\s+#.*)?", line):
            whole = [f"{found[1]} {text}{found[2] or ''}"]
            yield draft.with_lines(whole, at, replacing=1)
            entries = list(takewhile(_is_an_entry, lines[at + 1 :]))
            if is_list or (len(entries) == 1 and line.strip() == found[1].strip()):
                yield draft.with_lines(whole, at, replacing=1 + len(entries))


def _is_an_entry(line: str) -> bool:
    return bool(re.match(r"\s*[-*+] (?![\w -]+: )", line))


def _written(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, str):
        return value if re.fullmatch(r"\w[\w./:-]*", value) else json.dumps(value)
    return f"{value:g}"


def _by_hand(draft: Draft, name: str, text: str) -> NightError:
    return NightError(f"{draft.name} would not read back as meant.", f"Set `{name}: {text}` in it yourself.")
