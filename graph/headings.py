"""What a plan's heading says: its number, its state, and whether it names work, context or criteria."""

import re
from dataclasses import dataclass
from enum import IntEnum

from graph.checklist import BoxState, unstruck
from graph.ids import ID

WORD = r"(?i:task|(?:user )?story|step|phase|stage|milestone|part|change|fix|component|layer)"
_NUMBERED = re.compile(
    rf"(?:(?P<word>{WORD})\s*#?(?P<number>{ID}|[A-Z]\d*)"
    r"|(?!(?:N?FR|ADR|AC|SC|REQ|RFC|UTF|SHA|ISO|CVE|GPT)-)"
    r"(?P<key>(?:[A-Z]{1,12}-){1,2}\d[\d.]*(?<!\.)[a-z]?|T\d+)"
    r"|(?P<bare>\d{1,3}(?:\.\d{1,3})+[a-z]?|\d{1,3}[a-z]?(?=[.:)])))"
    r"(?![^\W_])[\s:.)\]—–-]*(?P<title>.*)"
)
_MARK = re.compile(r"\[(?P<mark>[ xX-])\]\s+")
_DONE = re.compile(
    r"\s*(?:[✅✔✓☑]\ufe0f?|(?i:[(\[](?:done|completed?)[)\]]|\s[—–-] (?:done|completed?)$)"
    r"|\b(?:DONE|COMPLETED?)$)"
)
CRITERIA = re.compile(
    r"(?i)(?:(?:success|acceptance|exit|completion|done) criteria|definition of done|done when|acceptance$"
    r"|completion checklist|constitution (?:check|compliance))"
)
VERIFICATION = re.compile(
    r"(?i)(?:(?:manual|automated|final) )?"
    r"(?:verif(?:ication|y$)|self-review|"
    r"validation(?:$| (?:commands|checklist))|test(?:ing)? (?:plan|strategy|checklist))"
)
_CONTEXT = re.compile(
    r"(?i)(?:(?:key|executive|current|design|technical|implementation|potential|important) )?"
    r"(?:context|overview|summary|introduction|background|(?:non-)?goals?|problems?(?: statement)?|root cause"
    r"|scope|out of scope|risks?|notes?|(?:open )?questions|decisions|considerations|alternatives|assumptions"
    r"|references|dependencies|prerequisites|requirements|findings|analysis|state|rollback|edge cases"
    r"|future \w+|success metrics|order|why|appendix|architecture|no changes?(?: \w+)?)"
    r"(?:$|\s*[:(&/—–]| and | of | considered| identified)"
)
_ASIDE = re.compile(
    r"(?i)(?:(?:final )?checklist|prerequisites|(?:open )?questions|out of scope|non-goals|future \w+)\b"
)
_FILE_LIST = re.compile(r"(?i)(?:(?:critical|key|new|modified|affected) )?files?\b")
_WORK = re.compile(
    r"(?i)(?:(?:proposed|detailed|required|planned|code|implementation) ){0,2}"
    r"(?:changes|implementation|steps|tasks|plan|fixes|user stories)(?: required| needed)?:?(?: \(.*\))?"
)


class Rank(IntEnum):
    """How surely a heading is a task."""

    PLAIN = 0
    NUMBERED = 1  # `2. Importer`
    PHASE = 2
    STEP = 3
    TASK = 4  # `Task 2`, `US-001`


_RANKS = {"step": Rank.STEP} | dict.fromkeys(("", "component", "layer"), Rank.NUMBERED)


@dataclass(frozen=True, slots=True)
class Heading:
    id: str | None
    word: str  # what stands before its number, in lower case
    title: str
    rank: Rank
    state: BoxState

    @property
    def is_criteria(self) -> bool:
        return self.rank <= Rank.NUMBERED and bool(CRITERIA.match(self.title))

    @property
    def is_verification(self) -> bool:
        return self.rank <= Rank.NUMBERED and bool(VERIFICATION.match(self.title))

    @property
    def is_context(self) -> bool:
        """Neither it nor what stands under it is work."""
        explains = self.rank <= Rank.NUMBERED and bool(_CONTEXT.match(self.title))
        return explains or self.is_criteria or self.is_verification

    @property
    def is_aside(self) -> bool:
        """Its boxes are no work in a plan whose headings name its tasks."""
        return self.rank <= Rank.NUMBERED and bool(_ASIDE.match(self.title))

    @property
    def lists_files(self) -> bool:
        return self.rank is Rank.PLAIN and bool(_FILE_LIST.match(self.title))

    @property
    def lists_work(self) -> bool:
        return self.rank <= Rank.NUMBERED and bool(_WORK.fullmatch(self.title))


def _checks_work(title: str) -> bool:
    return bool(VERIFICATION.fullmatch(title) or CRITERIA.fullmatch(title))


def read_heading(text: str) -> Heading:
    marked = _MARK.match(text)
    text, struck = unstruck(text[marked.end() :] if marked else text)
    text, said_done = _DONE.subn("", text)
    mark = marked["mark"].lower() if marked else " "
    state: BoxState = "done" if said_done or mark == "x" else "dropped" if struck or mark == "-" else "open"
    text = re.sub(r"^[^\w`\[]+|^\[(?=[\w-]+\d\])", "", text.replace("**", "")).strip()
    match = _NUMBERED.fullmatch(text)
    if not match:
        return Heading(None, "", text, Rank.PLAIN, state)
    word = (match["word"] or "").lower()
    # `Phase 1 verification` is about that phase, and `Phase 4: Verification` is one.
    if word and not text[match.end("number") : match.start("title")].strip() and _checks_work(match["title"]):
        return Heading(None, "", match["title"], Rank.PLAIN, state)
    rank = Rank.TASK if match["key"] or word.endswith(("task", "story")) else _RANKS.get(word, Rank.PHASE)
    return Heading(
        match["number"] or match["key"] or match["bare"], word, match["title"] or text, rank, state
    )
