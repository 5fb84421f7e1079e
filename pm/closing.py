"""The four lines that end an agent's last message."""

import re

from msgspec import Struct

_LABELS = {
    "trying to": "trying_to",
    "did": "did",
    "decided": "decided",
    "need from you": "need",
    "next": "next",
    "loop request": "request",
    "workaround": "workaround",
}
_LABELLED = re.compile(
    rf"^[\s>#*_+\d.-]*({'|'.join(_LABELS)})[*_]*\s*:(?:[*_]+(?=\s|$))?\s*(.*)", re.IGNORECASE
)
# Loops asked for these lines, and orders that were written for it still do.
_UNASKED = re.compile(r"[\s>*_+-]*(progress|where to look)[*_]*:", re.IGNORECASE)
_BLOCKED = re.compile(r"^[ \t>#*_`]*NIGHT-BLOCKED", re.MULTILINE)
# Words may follow "nothing" as an aside, unless they ask after all: a lost question costs a night.
_NOTHING = re.compile(
    r"\W*((nothing|none|no|n/?a)( (else|more|further|needed|required|for now|right now|at this time))*"
    r"\W*([.;(—–](?!.*(\?|\b(but|except|unless|need|please|should|want)\b)).*)?)?",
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
    blocked: bool = False

    @property
    def asks(self) -> bool:
        """Whether "Need from you" says more than "nothing"."""
        return not _NOTHING.fullmatch(self.need)

    def lines(self) -> list[str]:
        return [
            f"Trying to: {self.trying_to}",
            f"Did: {self.did}",
            f"Decided: {self.decided}",
            f"Need from you: {self.need}",
        ]


def says_blocked(message: str) -> bool:
    return bool(_BLOCKED.search(message))


def read_closing(message: str) -> Closing | None:
    """The closing lines, bold, bulleted or wrapped; None unless all four are there. The last of each wins."""
    found: dict[str, str] = {}
    current = None
    for line in message.splitlines():
        if match := _LABELLED.match(line):
            current = _LABELS[match[1].lower()]
            found[current] = match[2].strip()
        elif line.lstrip().startswith("```") or says_blocked(line) or _UNASKED.match(line):
            current = None
        elif current and line.strip():
            found[current] = f"{found[current]} {line.strip()}".strip()
        elif current and found[current]:
            current = None
    if not found.keys() >= {"trying_to", "did", "decided", "need"}:
        return None
    for optional in ("request", "workaround"):
        if _NOTHING.fullmatch(found.get(optional, "")):
            found[optional] = ""
    return Closing(**found, blocked=says_blocked(message))
