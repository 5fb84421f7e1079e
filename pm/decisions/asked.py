"""The logbook's side of a decision: why it was asked, and whether its job has heard the answer."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from pm.decisions.page import Decision
from pm.logbook import Logbook
from pm.records import Record
from pm.text import fenced, one_line, printable

Kind = Literal["question", "blocked", "request", "parked", "promotion", "inbox", "by-hand"]
OF_A_LOOPS_FATE = ("parked", "promotion")  # the runner's own questions: no job waits on them

LONGEST_ANSWER = 8000  # characters
LONGEST_QUESTION = 1500
_REMEMBERED = 3  # answers that a job has heard before
_LOOKED_AT = 20


class Asked(Record, kw_only=True):
    table = "decisions"
    number: int = 0
    date: str
    key: str
    kind: Kind
    source: str = ""  # what raised it; the same source never asks twice
    iteration: int = 0  # the loop's last when it was asked
    question: str
    context: str = ""  # what its job said before it, such as the options
    patch: str = ""
    written: bool = False  # it has been in the file, or was left out as a duplicate
    answer: str = ""  # a copy, which outlives the entry
    heard: str = ""  # the answer as its job last got it
    stale: bool = False  # its order has left the book, and the key may be another's now


@dataclass(frozen=True)
class Answer:
    asked: Asked
    question: str
    text: str

    @property
    def heard(self) -> bool:
        return self.asked.heard == self.text

    @property
    def resumes(self) -> bool:
        return self.asked.kind == "parked" and bool(re.match(r"\W*(resume|yes)\b", self.text, re.IGNORECASE))

    def reopens(self, order_as_given: str) -> bool:
        """Whether it is news to a job that was given that order."""
        return not (self.heard or self.asked.kind in OF_A_LOOPS_FATE or self.is_in(order_as_given))

    def is_in(self, order_as_given: str) -> bool:
        return f"{str(self).rstrip()}\n" in order_as_given

    def __str__(self) -> str:
        """As a prompt has it. An agent may have worded the question, so that is fenced."""
        question = fenced(f"{self.asked.context}\n\n{one_line(self.question, LONGEST_QUESTION)}")
        text = re.sub(r"\n{3,}", "\n\n", printable(self.text))[:LONGEST_ANSWER]
        return f"D-{self.asked.number} asked:\n{question}\nThe person's answer: {text}"


class Answers:
    """The answers in the file, and those that only the logbook still has."""

    def __init__(self, logbook: Logbook, decisions: list[Decision]) -> None:
        self._logbook = logbook
        self._about: dict[str, list[Decision]] = {}
        for decision in decisions:
            self._about.setdefault(decision.job.casefold(), []).append(decision)

    def to(self, key: str) -> list[Answer]:
        """Each that its job has yet to hear, and the last few that it has heard."""
        answers = [answer for answer in self._all(key) if not answer.asked.stale]
        return [a for a in answers if a.heard][-_REMEMBERED:] + [a for a in answers if not a.heard]

    def to_last_work(self, key: str) -> list[Answer]:
        """For jobs that build on it: also once its order has been ticked."""
        answers = self._all(key)
        job = self._logbook.last_accepted(key) if answers else None
        return [a for a in answers if not a.asked.stale or (job and job.uid == a.asked.source)]

    def _all(self, key: str) -> list[Answer]:
        stored = self._logbook.find(Asked, key=key, answered=True, last=_LOOKED_AT)
        found = {asked.number: Answer(asked, asked.question, asked.answer) for asked in stored}
        for decision in self._about.get(key.casefold(), ()):
            if decision.answer or decision.number in found:
                record = record_of(self._logbook, decision)
                found[decision.number] = Answer(record, decision.question, decision.answer)
        return [found[number] for number in sorted(found) if found[number].text]

    def awaited_by(self, key: str, status: str = "open") -> Decision | None:
        for decision in self._about.get(key.casefold(), ()):
            if decision.status == status:
                asked = record_of(self._logbook, decision)
                if not asked.stale and asked.kind not in OF_A_LOOPS_FATE:
                    return decision
        return None

    def raised_by(self, key: str, sources: Collection[str]) -> Decision | None:
        still_open = (each for each in self._about.get(key.casefold(), ()) if each.status == "open")
        return next((each for each in still_open if record_of(self._logbook, each).source in sources), None)


def record_of(logbook: Logbook, decision: Decision) -> Asked:
    """Its record, or an unsaved one if the runner did not ask it."""
    stored = logbook.latest(Asked, number=decision.number, written=True)
    if stored and stored.key.casefold() == decision.job.casefold():
        return stored
    return Asked(
        number=decision.number,
        date=decision.date,
        key=decision.job,
        kind="by-hand",
        question=decision.question,
        written=True,
    )
