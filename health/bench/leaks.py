"""Whether a run saw its task's answer, as it might in an installed release or a file that was carried in.

The signs are lines that the answer adds. One that reaches an agent before the agent has written its new
words came from somewhere else. Lines are compared by their words, whatever quotes or escapes them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from health.scorers.patch import FileDiff, Search
from health.scorers.suites import is_test_path
from health.transcripts.files import find, rows

PROSE = (".md", ".rst")
_SHORTEST_SIGN = 4  # words
_SIGNS_NEEDED = 2  # of the solution or of the tests, unless that has only one
_MOST_NAMES = 20
_ROW = msgspec.json.Decoder(dict[str, Any])


class Sign(NamedTuple):
    line: str
    new_words: frozenset[str]  # that the replaced lines lack, so that no edit of those makes it by chance
    in_tests: bool


class Passage(NamedTuple):
    by_agent: bool  # else it was shown to the agent
    text: str


def signs_of(answer: Sequence[FileDiff], known: str, search: Search) -> list[Sign]:
    """`known` is the task's wording and the changed files as they were. `search` looks in all old files."""
    old, replaced = _phrase(known), {word for file in answer for word in _words("\n".join(file.changed("-")))}
    added = {line.strip(): is_test_path(file.path) for file in _code(answer) for line in file.changed("+")}
    lines = (line for line in added if len(_words(line)) >= _SHORTEST_SIGN and _phrase(line) not in old)
    signs = [Sign(line, new, added[line]) for line in lines if (new := frozenset(_words(line)) - replaced)]
    elsewhere = "\n".join(text for _, text in search([sign.line for sign in signs])) if signs else ""
    return [sign for sign in signs if sign.line not in elsewhere]


def new_names(answer: Sequence[FileDiff], known: str) -> list[str]:
    """What the answer brings and its tests use. No agent could guess these, so it is told."""
    words: dict[bool, set[str]] = {True: set(), False: set()}
    for file in _code(answer):
        lines = (re.sub(r"(^|\s)(#|//) .*", "", line) for line in file.changed("+"))
        words[is_test_path(file.path)].update(_words("\n".join(lines)))
    shared = (words[True] & words[False]) - set(_words(known))
    return sorted(filter(str.isidentifier, shared))[:_MOST_NAMES]


def seen(signs: Sequence[Sign], passages: Iterable[Passage]) -> str:
    """A line of the answer that the agent did not make itself, if there are enough of them."""
    written: set[str] = set()
    found: set[Sign] = set()
    phrases = {sign: _phrase(sign.line) for sign in signs}
    for by_agent, text in passages:
        if by_agent:
            written.update(_words(text))
        else:
            shown = _phrase(text)
            found.update(sign for sign in signs if not sign.new_words <= written and phrases[sign] in shown)
    for in_tests in (False, True):
        part = [sign for sign in signs if sign.in_tests == in_tests]
        lines = [sign.line for sign in part if sign in found]
        if lines and len(lines) >= min(_SIGNS_NEEDED, len(part)):
            return lines[0]
    return ""


def passages_in(transcript: Path) -> list[Passage]:
    """Of either CLI, with subagents, in order. A `Transcript` keeps too little of files and outputs."""
    every = [row for file in find([transcript]) for row in rows(file, _ROW)]
    found = []
    for row in sorted(every, key=lambda row: str(row.get("timestamp", ""))):
        if row.get("type") in ("assistant", "user"):
            found.append(Passage(row["type"] == "assistant", "\n".join(_texts(row.get("message")))))
        elif row.get("type") == "response_item" and isinstance(item := row.get("payload"), dict):
            told = "output" in item or item.get("role", "assistant") != "assistant"
            found.append(Passage(not told, "\n".join(_texts(item))))
    return found


def _code(files: Sequence[FileDiff]) -> list[FileDiff]:
    return [file for file in files if not file.name.endswith(PROSE)]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"\\+[nt]", " ", text))


def _phrase(text: str) -> str:
    return f" {' '.join(_words(text))} "
