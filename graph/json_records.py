"""JSON and JSON Lines, read so that each object knows where it stands and can be edited in place."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from graph.problems import MAX_CHARACTERS, PlanError, past_limit
from graph.unseen import shown

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(rf"(?P<key>{_STRING})\s*:\s*(?P<value>{_STRING}|[\w.+-]+)?|{_STRING}|[{{}}]")
_GAP = re.compile(r"[\s\ufeff]*")
# A markdown file may open with a template's `{%`, `{{`, `{#` or `{/*`. Comments are refused later.
_OPENING = re.compile(r"[\s\ufeff]*+(?://.*\s*+)*+(?:\[\s*)?\{(?![%{#:]|/\*)")
# JSON can spell these, and a commit or a prompt cannot hold them.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Record(dict[str, Any]):
    def __init__(self, line: int, inside: int, margin: str) -> None:
        super().__init__()
        self.line = line
        self.spans: dict[str, tuple[int, int]] = {}  # of the values that are no lists or objects
        self._inside, self._margin = inside, margin

    def text(self, name: str) -> str:
        return as_text(self.get(name))

    def values_of(self, name: str) -> list[Any]:
        found = self.get(name) or []
        if not isinstance(found, list):
            raise self.error(f"`{name}` is not a list. Put it in square brackets.")
        return found

    def records(self, name: str) -> list["Record"]:
        found = self.values_of(name)
        if not all(isinstance(each, Record) for each in found):
            raise self.error(f"`{name}` holds something that is no object. Write each in braces.")
        return found

    def setting(self, name: str, value: str | bool) -> Edit:
        """The smallest edit that gives `name` this value."""
        if name in self.spans:
            return Edit(*self.spans[name], json.dumps(value))
        return Edit(self._inside, self._inside, f'{self._margin}"{name}": {json.dumps(value)},')

    def error(self, message: str) -> PlanError:
        return PlanError.at(self.line, message)


def is_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def as_text(value: object) -> str:
    written = (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    )
    return shown(_UNSTORABLE.sub("\ufffd", written)).strip()


def read_values(text: str) -> list[Any]:
    """The file's one value, or those of its lines, with a Record for each object. Raises PlanError."""
    if len(text) > MAX_CHARACTERS:
        raise past_limit(1, MAX_CHARACTERS, "characters")
    places = _places(text)

    def placed(members: dict[str, Any]) -> Record:
        record = next(places)
        record.update(members)
        return record

    decoder, values, position = json.JSONDecoder(object_hook=placed), [], _after_gap(text, 0)
    try:
        while position < len(text):
            value, end = decoder.raw_decode(text, position)
            values.append(value)
            position = _after_gap(text, end)
    except json.JSONDecodeError as error:
        conflict = text.startswith(("<<<<<<<", "======="), error.pos)
        cause = "a merge conflict is still marked" if conflict else f"{error.msg}, column {error.colno}"
        raise PlanError.at(error.lineno, f"this is not valid JSON ({cause}). Mend it.") from None
    except (RecursionError, ValueError):
        raise PlanError.at(1, "this JSON is nested too deeply, or has too long a number.") from None
    return values


def _places(text: str) -> Iterator[Record]:
    """An empty Record for each object, in the order in which they close: the decoder meets them so too."""
    enclosing: list[Record] = []
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        if token["value"]:
            enclosing[-1].spans[token["key"][1:-1]] = token.span("value")
        elif token[0] == "{":
            line, counted = line + text.count("\n", counted, token.end()), token.end()
            enclosing.append(Record(line, counted, text[counted : _after_gap(text, counted)]))
        elif token[0] == "}":
            yield enclosing.pop()


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position
