"""The clauses in an item's text that state edges and estimates, told apart from prose.

A clause with a colon that stands alone (`(needs: a, b)`, `- Depends: a`) is taken at its word, so that
a typo in it is an error later. A looser one (`depends on T4`) counts only if it names something shaped
like this file's ids, because `depends on OAuth2` and `depends on 3 services` are sentences.
"""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Literal

from graph.ids import ID, family
from graph.markdown import mask_code

EdgeKind = Literal["needs", "after", "requires_terminal"]
KINDS: dict[str, EdgeKind] = {
    "needs": "needs",
    "requires_success": "needs",
    "depends_on": "needs",
    "depends": "needs",
    "dependencies": "needs",
    "deps": "needs",
    "blocked_by": "needs",
    "after": "after",
    "ordering_only": "after",
    "requires_terminal": "requires_terminal",
}
EDGE_WORD = "|".join(word.replace("_", r"[\s_-]") for word in KINDS)
_START = re.compile(
    rf"(?<![^\W_])(?P<word>{EDGE_WORD}|est(?:imate)?)(?![^\W_])"
    r"(?P<colon>[*_]{0,2} ?[:：](?:[*_]+(?=\s))?)?\s*",
    re.IGNORECASE,
)
_THROUGH = r"\s*(?:[-–—~]|\.{2,3}|…)\s*|\s+(?:to|through|thru)\s+"
RANGE_SIGN = re.compile(_THROUGH)
_REFERENCE = re.compile(
    rf"[*_`]*(?:(?i:tasks?|steps?|items?)\s+)?(?P<reference>(?P<first>{ID})(?:(?:{_THROUGH}){ID})?)"
    r"(?![^\W_]|[-./][^\W_])(?:`|\*\*)?"
)
_LINK = re.compile(
    r"[*_]*(?:\[\[(?:[^\[\]#|]*#\^?)?(?P<note>[^\[\]|]+)(?:\|[^\[\]]*)?\]\]|\[(?P<text>[^\[\]]+)\]\([^()\s]*\))"
)
_REMARK = r"(?:\s*\((?![^()]*:)[^()]{0,200}\))?"
_AND = re.compile(rf"{_REMARK}(?:\s*(?:[,、，;&+]\s*(?:and\s+)?|and\s+)|\s+)")
_PHRASE = re.compile(r"(?:(?!\sand\s|\.(?:\s|$)|\s[-–—]\s)[^,;|()\[\]\n]){1,200}")
_NONE = re.compile(
    r"[*_`(]*(?:(?:none|nothing|n/a|no(?=\W*$)|なし|无)(?![^\W_]|-)|[-–—](?=\W*$))", re.IGNORECASE
)
_ESTIMATE = re.compile(r"[^;,|()\[\]*_\n]{0,40}")
_DURATION = re.compile(r"(?:~?\s*\d[\d.]*\s*(?:h|m|d|s)[a-z]*\s*)+(?:\d+\b(?!\s*[a-z]))?", re.IGNORECASE)
_NEGATED = re.compile(r"(?i)(?:\b(?:not|no|never|longer|nothing|that|which|if|when)|n't)\s+$")
_STRUCK = re.compile(r"~~[^~\n]+~~")
_CLOSED = re.compile(r"[*_.]*\s*(?:[)\];,]|$)")


@dataclass(frozen=True, slots=True)
class Edge:
    kind: EdgeKind
    reference: str  # as written: an id, a range, or whatever stood in their place
    line: int
    word: str  # the spelling that stated it, as a key of KINDS


@dataclass(slots=True)
class Clause:
    word: str  # a key of KINDS, or `est`
    values: list[str]  # empty for `needs: none`
    start: int
    end: int


def spelling(word: str) -> str:
    return re.sub(r"[\s-]", "_", word.lower())


def clauses(text: str, families: Set[str], *, in_field: bool = False) -> Iterator[Clause]:
    """The clauses in one passage. In another field's value, only those that stand alone count."""
    masked, position = _STRUCK.sub(lambda struck: "~" * len(struck[0]), mask_code(text)), 0
    while match := _START.search(masked, position):
        position = match.end()
        before = text[max(0, match.start() - 16) : match.start()]
        lead = before.rstrip(" *_")[-1:]
        alone = lead in "([;|\n" or before.endswith(("_", "*"))
        word, colon = spelling(match["word"]), bool(match["colon"])
        if not alone and (in_field or _NEGATED.search(before)):
            continue
        if word.startswith("est"):
            value = (_DURATION if not alone else _ESTIMATE).match(text, position)
            if colon and value:
                yield Clause("est", [value[0].strip(" .")], match.start(), position := value.end())
        elif none := _NONE.match(text, position):
            if colon or (alone and _CLOSED.match(text, none.end())):
                yield Clause(word, [], match.start(), position := none.end())
        else:
            literal = colon and alone and word != "dependencies"
            values, end = _references(text, position, None if colon and alone else families, literal)
            everyday = word in ("needs", "after") and not colon
            if values and (not everyday or (alone and lead and _CLOSED.match(text, end))):
                yield Clause(word, values, match.start(), position := end)


def _references(text: str, position: int, families: Set[str] | None, literal: bool) -> tuple[list[str], int]:
    """The list that starts at `position`, and where it ends. `literal` also admits names that are no ids."""
    values: list[str] = []
    end, listed = position, True
    while not _is_next_clause(text, position):
        link = _LINK.match(text, position)
        target = (link["note"] or link["text"]).strip() if link else ""
        if literal and not link and not values and text.startswith("[", position):  # `[N-1, N-2]`
            position += 1
            continue
        match = _REFERENCE.match(target) if link else _REFERENCE.match(text, position)
        if match and (families is None or family(match["first"]) in families) and not _is_quantity(match):
            values.append(" ".join(match["reference"].split()))
        elif literal and link:
            values.append(target)
            match = link
        elif literal and listed and (match := _PHRASE.match(text, position)) and match[0].strip(" *_`."):
            values.append(match[0].strip(" *_`."))
        else:
            break
        end = (link or match).end()
        if not (joint := _AND.match(text, end)):
            break
        position, listed = joint.end(), joint[0].rstrip().endswith((",", "and"))
    return values, end


def _is_next_clause(text: str, position: int) -> bool:
    match = _START.match(text, position)
    return bool(match and match["colon"])


def _is_quantity(match: re.Match[str]) -> bool:
    following = match.string[match.end() : match.end() + 12]
    return match[0].isdigit() and bool(re.match(r" (?!(and|being|for|est|after|needs)\b)[a-z]", following))


def without(text: str, found: list[Clause]) -> str:
    """`text` less its clauses, and less the brackets or emphasis that held nothing else."""
    if not found:
        return text
    starts, ends = [clause.start for clause in found], [clause.end for clause in found]
    marked = "\0".join(text[end:start] for end, start in zip([0, *ends], [*starts, len(text)], strict=True))
    marked = re.sub(r"[*_]{0,3}\0(?:[\s;,|]*\0)*[*_]{0,3}\.?", "\0", marked)
    marked = re.sub(r"[*_]{0,2}[(\[] ?\0 ?[)\]][*_]{0,2}", "\0", marked)
    marked = re.sub(r"(?<=[(\[])\0[;,]? ?|\s?[;,|—–-]?\s?\0(?=\s*[)\]]|\.?\s*$)", "", marked)
    return marked.replace("\0", " ")
