"""The four lines that end an agent's last message, in the forms that models give them."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import Struct

_LABELS = {
    "trying to": "trying_to",
    "did": "did",
    "decided": "decided",
    "need from you": "need",
    "next": "next",
    "loop request": "request",
    "workaround": "workaround",
    "revised": "revised",
}
_FOUR = ("trying_to", "did", "decided", "need")
# What may stand before a label: a bullet, a number, an emoji, or the marks of a heading, a quote or bold.
_LABELLED = re.compile(
    rf"(?P<lead>[\W\d_]{{0,40}}?)(?P<label>{'|'.join(_LABELS)})(?P<rest>(?![^\W_]).*)", re.IGNORECASE
)
_COLON = re.compile(r"[*_`]*\s*[:：](?:[*_`]+(?=\s|$))?\s*(.*)")
_BOLD = re.compile(r"\.?(?:\*\*|__)\.?(?:\s*[—–]|\s+-(?=\s)|(?=\s|$))\s*(.*)")
_DASH = re.compile(r"\s+[—–-]\s+(.*)")
_ALONE = re.compile(r"[\s*_#]*")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)")
_BREAK = re.compile(r"#{1,6} .*|\s*[-*_=]{3,}\s*")
_ITEM = re.compile(r"\s*([-*+•◦‣]|\d+[.)])\s")
_TABLE_RULE = re.compile(r"\s*\|[\s|:-]*")
_SIGN_OFF = re.compile(
    r"\W*(good (night|morning)|thanks|thank you|cheers|sleep well|let me know if)\b[^?]{0,60}", re.IGNORECASE
)
# Loops asked for these lines, and orders that were written for it still do.
_UNASKED = re.compile(r"[\s>*_+•-]*(progress|where to look)[*_]*:", re.IGNORECASE)
_COMMIT = re.compile(
    r"^([ \t]*)(`{3,}|~{3,}) *(?:git-?)?commit(?:[-_ ]?(?:message|msg))? *\r?\n"
    # A block inside it that names a language does not end it.
    r"((?>[ \t]*\2\w.*?^[ \t]*\2[^\n]*\n|[^\n]*\n)*?)\1\2[`~]*\s*?$\n?",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_BLOCKED = re.compile(r"^[ \t>#*_`]*NIGHT-BLOCKED", re.MULTILINE)

_NOTHING = re.compile(
    r"[\W_]*(?:$|(?:nothing|none|no|n/?a|not (?:now|at this time))"
    r"(?: (?:else|more|further|is|are|really|needed|required|necessary|blocking|blockers?|urgent|open"
    r"|outstanding|questions?|decisions?|action|input|from you|on your (?:side|end|part)|to (?:decide|do|ask)"
    r"|for (?:now|this(?: \w+)?)|right now|at (?:this (?:time|point)|the moment|present)|currently|tonight))*"
    r"[\s*_`\"']*(?:$|(?:[.!,:;(—–]|- )(?P<aside>.*)))",
    re.IGNORECASE,
)
_REQUEST = re.compile(r"\?|\b(but|except|unless|need|please|should|want)\b", re.IGNORECASE)
_TASK = re.compile(
    r"\b(you|your|must|needs|first|before|ha(s|ve) to|though|however|only|just)\b", re.IGNORECASE
)
_CLAUSES = re.compile(r"[.;!,](?:\s|$)|[—–()]")
_STATEMENT = re.compile(
    r"[\W_]*($|(it|this|that|the|there|they|i|all|both|every\w*|no\w*|ready|done|good|safe|tests?|checks?|work"
    r"|thanks|and|as|so)\b)",
    re.IGNORECASE,
)


class Closing(Struct, frozen=True):
    trying_to: str
    did: str
    decided: str
    need: str
    next: str = ""  # only loops are asked for it
    request: str = ""  # about its own loop
    workaround: str = ""
    revised: str = ""  # only revisions are asked for it
    text: str = ""  # the rest of the message as it was written, which is mostly above the four lines

    @property
    def asks(self) -> bool:
        """Words after "nothing" ask, unless they are plainly a statement: a lost question costs a night."""
        aside = _after_nothing(self.need)
        if aside is None or _TASK.search(aside):
            return True
        return not all(_STATEMENT.match(clause) for clause in _CLAUSES.split(aside))

    def lines(self) -> list[str]:
        return [
            f"Trying to: {self.trying_to}",
            f"Did: {self.did}",
            f"Decided: {self.decided}",
            f"Need from you: {self.need}",
        ]


@dataclass
class _Section:
    """A label with the lines up to the next, or lines under no label."""

    name: str = ""
    written: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)  # the same lines, less the label


def says_blocked(message: str) -> bool:
    return bool(_BLOCKED.search(message))


def commit_in(message: str) -> str:
    """The commit message that it offers, in its last block marked `commit`."""
    blocks = _COMMIT.findall(message.replace("\r\n", "\n"))
    return textwrap.dedent(blocks[-1][2]).strip() if blocks else ""


def read_closing(message: str) -> Closing | None:
    """None unless all four labels are there. The last of each wins."""
    rest = _COMMIT.sub("", message)
    return (_closing_in(rest) if rest != message else None) or _closing_in(message)


def _closing_in(message: str) -> Closing | None:
    lines = list(_upright(message.splitlines()))
    return _read(_sections(lines, in_code=False)) or _read(_sections(lines, in_code=True))


def _read(sections: list[_Section]) -> Closing | None:
    last = {section.name: place for place, section in enumerate(sections) if section.name}
    if not last.keys() >= set(_FOUR):
        return None
    begins, ends = min(last[name] for name in _FOUR), max(last[name] for name in _FOUR)
    found, rest = {}, []
    for place, section in enumerate(sections):
        if last.get(section.name) != place:
            rest += section.written
            continue
        own = len(section.said) if begins <= place < ends and section.name != "need" else _extent(section)
        found[section.name] = " ".join(
            line.strip() for line in section.said[:own] if line.strip() and not _FENCE.fullmatch(line)
        )
        rest += section.written if place < begins else section.written[own:]
    for optional in ("request", "workaround"):
        if _after_nothing(found.get(optional, "")) is not None:
            found[optional] = ""
    return Closing(**found, text="\n".join(rest).strip("\n").rstrip())


def _extent(section: _Section) -> int:
    """How many of its lines are the label's. A list goes on; a question does too, up to a sign-off."""
    lines = section.said
    first = next((n for n, line in enumerate(lines) if line.strip()), len(lines))
    paragraphs = [
        n
        for n in range(first + 1, len(lines))
        if lines[n].strip() and not lines[n - 1].strip() and not _ITEM.match(lines[n])
    ]
    for n in paragraphs:
        so_far = " ".join(" ".join(lines[:n]).split())
        if section.name == "need" and _after_nothing(so_far) is None:
            signs_off = _SIGN_OFF.fullmatch(" ".join(lines[paragraphs[-1] :]).strip())
            return paragraphs[-1] if signs_off else len(lines)
        if not so_far.endswith(":"):
            return n
    return len(lines)


def _after_nothing(text: str) -> str | None:
    """What follows an opening "nothing"; None if there is no such opening, or a request follows it."""
    match = _NOTHING.fullmatch(text)
    aside = (match["aside"] or "") if match else ""
    return aside if match and not _REQUEST.search(aside) else None


def _sections(lines: list[str], *, in_code: bool) -> list[_Section]:
    """A label in a code block is quoted, unless `in_code`: some models put all four lines in one."""
    sections, fence = [_Section()], ""
    last_mark = max((n for n, line in enumerate(lines) if _FENCE.fullmatch(line)), default=-1)
    for n, line in enumerate(lines):
        current, mark = sections[-1], _FENCE.fullmatch(line)
        if mark and (in_code or (n == last_mark and not fence)):  # a block that is never closed hides nothing
            sections.append(_Section())
            continue
        if fence:
            fence = "" if mark and mark[1].startswith(fence) and not mark[2].strip() else fence
        elif mark:
            fence = mark[1]
            if mark[2].strip() == "diff":  # a change to the book, which is shown by itself
                sections.append(_Section())
        elif says_blocked(line) or _UNASKED.match(line):
            sections.append(_Section())
        elif labelled := _label(line):
            sections.append(_Section(labelled[0], [line], [labelled[1]]))
            continue
        elif _BREAK.fullmatch(line) and any(map(str.strip, current.said)):
            sections.append(_Section())
        if not (current.name and _BREAK.fullmatch(line) and not line.startswith("#") and not fence):
            sections[-1].written.append(line)
            sections[-1].said.append(line)
    return sections


def _label(line: str) -> tuple[str, str] | None:
    """The name of the label that opens `line`, and what follows it."""
    cells = _cells(line)
    if len(cells) > 1 and (name := _name_of(cells[0])):
        return name, " ".join(cells[1:]).replace("<br>", " ")
    match = _LABELLED.fullmatch(line)
    name = _LABELS.get(match["label"].lower()) if match else None
    if not match or not name:
        return None
    lead, rest = match["lead"], match["rest"]
    if _ALONE.fullmatch(rest):
        return (name, "") if any(mark in lead for mark in "#*_") or name in _FOUR else None
    if lead.endswith("**") and rest.rstrip().endswith("**") and "**" not in rest[:3]:
        rest = rest.rstrip().removesuffix("**")  # the whole line is bold
    forms = [_COLON, *([_BOLD] if lead.endswith(("**", "__")) else []), *([_DASH] if name in _FOUR else [])]
    return next(((name, said[1]) for form in forms if (said := form.fullmatch(rest))), None)


def _name_of(cell: str) -> str | None:
    return _LABELS.get(re.sub(r"[\W_]+", " ", cell).strip().lower())


def _cells(line: str) -> list[str]:
    row = line.strip()
    cells = re.split(r"(?<!\\)\|", row.removeprefix("|").removesuffix("|")) if row.startswith("|") else []
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _upright(lines: list[str]) -> Iterator[str]:
    """A table of the labels as plain rows: one for each label, with no heading and no rule."""
    skip = 0
    for n, line in enumerate(lines):
        cells, below = _cells(line), lines[n + 1 : n + 3]
        ruled = bool(cells and below and _TABLE_RULE.fullmatch(below[0]))
        row = _cells(below[1]) if ruled and len(below) == 2 else []
        if skip:
            skip -= 1
        elif len(cells) > 1 and len(row) == len(cells) and all(map(_name_of, cells)):
            escaped = (said.replace("|", "\\|") for said in row)
            yield from (f"| {label} | {said} |" for label, said in zip(cells, escaped, strict=True))
            skip = 2
        elif row and _name_of(row[0]):
            yield from [line] if _name_of(cells[0]) else []
            skip = 1
        else:
            yield line
