"""Whether a loop runs on a night, and why not. Pure: a function of the book, its state and a date."""

from dataclasses import dataclass, field
from datetime import date as Date
from datetime import timedelta

from pm.book.schema import Book, Cadence, Charter, Loop
from pm.decisions.asked import Answers
from pm.job import UNFINISHED, Job, Reason, Why
from pm.logbook import Logbook
from pm.loops import notes
from pm.loops.inputs import Input, input_again, next_input
from pm.loops.state import LoopState, caught_up, resumed_at, stored_state
from pm.text import dollars, plural
from pm.workspace import Workspace

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MORE = "Raise `budget_loop_total_usd` to go on."


@dataclass(frozen=True)
class Standing:
    loop: Loop
    state: LoopState
    charter: Charter
    tonight: Date
    resumed: int = 0  # the last iteration after which the person resumed it
    called_for: bool = False  # an answer or `night retry` asks for another iteration now
    unfinished: bool = False  # an interrupted iteration waits to go on
    input: Input = field(default_factory=Input)

    @property
    def key(self) -> str:
        return self.loop.order.key

    @property
    def iteration_usd(self) -> float:
        named = self.loop.budget_per_iteration_usd
        return self.charter.job_budget_usd if named is None else named

    @property
    def allowed(self) -> int | None:
        """Iterations in all; None without a total."""
        total = self.loop.budget_loop_total_usd
        return None if total is None or not self.iteration_usd else int(round(total / self.iteration_usd, 6))

    @property
    def budget_usd(self) -> float:
        """For the next iteration: no more than is really left."""
        total = self.loop.budget_loop_total_usd
        left = self.iteration_usd if total is None else max(0, round(total - self.state.spent_usd, 6))
        return min(self.iteration_usd, left)

    @property
    def slowed_to(self) -> int:
        return self.state.every if self.state.slowed_at > self.resumed else 0

    @property
    def overdue(self) -> int | None:
        """Nights since it first fell due; None if it has never run."""
        return (self.tonight - self._due_from(Date.min)).days if self.state.recent else None

    @property
    def next_date(self) -> Date:
        return self.tonight if self.unfinished or self.called_for else self._due_from(self.tonight)

    @property
    def parked_because(self) -> str:
        """Why the runner has parked it, if it has."""
        since = [each for each in self.state.recent if each.number > self.resumed]
        if since and since[-1].wish == "park":
            return "its last iteration asked for that"
        if since and since[-1].repeats:
            return "its last note repeats the one before"
        if len(since) >= 2 and not any(each.progress for each in since[-2:]):
            return "two iterations in a row made no progress"
        return ""

    @property
    def ended(self) -> Why | None:
        """The reason and its explanation, if a live loop has come to its end."""
        loop, state = self.loop, self.state
        if state.count > self.resumed and state.recent[-1].wish == "finish":
            return Reason.FINISHED, f"Its last iteration said that it is finished. {self._how_to_resume}"
        if loop.review_by and self.next_date > loop.review_by:
            fix = "Set a later one to go on."
            return Reason.EXPIRED, f"Its `review_by`, {loop.review_by}, allows no more. {fix}"
        if self.allowed is not None and state.count >= self.allowed:
            allowed = plural(self.allowed, "iteration")
            return Reason.SPENT, f"Its budget allows {allowed}; it has had {state.count}. {_MORE}"
        return self.out_of_money

    @property
    def out_of_money(self) -> Why | None:
        if self.budget_usd >= self.iteration_usd / 2:
            return None
        total = dollars(self.loop.budget_loop_total_usd)
        return Reason.SPENT, f"It has spent {dollars(self.state.spent_usd)} of {total}. {_MORE}"

    def why_not(self) -> Why | None:
        loop = self.loop
        match loop.status:
            case "draft":
                return Reason.DRAFT, "It is a draft. Set `status: trial` to run it."
            case "done":
                return Reason.FINISHED, "Its status is done."
            case "parked":
                return Reason.PARKED, f"Its status is parked. {self._how_to_resume}"
        if loop.order.fault:
            return Reason.BOOK, loop.order.fault
        if loop.order.plan:
            return Reason.BOOK, "A loop cannot work a `Plan`. Make that an order."
        if ended := self.ended:
            return ended
        if self.parked_because and not (self.called_for or self.unfinished):
            return Reason.PARKED, f"It is parked: {self.parked_because}. {self._how_to_resume}"
        if self.next_date > self.tonight:
            slowed = f", slowed at its own request to every {self.slowed_to} nights" if self.slowed_to else ""
            return Reason.NOT_DUE, f"It is next due on {self.next_date} ({in_words(loop.cadence)}{slowed})."
        return (Reason.NO_INPUT, self.input.lacks) if self.input.lacks else None

    @property
    def _how_to_resume(self) -> str:
        return f"`night loop resume {self.key}` runs it again."

    def _due_from(self, day: Date) -> Date:
        cadence = self.loop.cadence
        if self.state.recent:
            gap = max(1 if cadence.weekdays else cadence.every, self.slowed_to)
            gap = max(gap, 7) if self.loop.works_on == "merged" else gap  # nobody reads more than weekly
            day = max(day, Date.fromisoformat(self.state.recent[-1].date) + timedelta(days=gap))
        ahead = min(((named - day.weekday()) % 7 for named in cadence.weekdays), default=0)
        return day + timedelta(days=ahead)


def resting(book: Book, standing: Standing) -> Why | None:
    """Why a loop does not run tonight, with what ORDERS.md says about all of them."""
    off = (Reason.LOOPS_OFF, "`loops: off` is set under Tonight.") if book.loops_off else None
    return standing.why_not() or off


def in_words(cadence: Cadence) -> str:
    """As the book would have it."""
    if cadence.weekdays:
        return ", ".join(_WEEKDAYS[day] for day in cadence.weekdays)
    named = {1: "nightly", 2: "every-2nd-night", 3: "every-3rd-night", 7: "weekly"}
    return named.get(cadence.every, f"every {cadence.every} nights")


class LoopRecords:
    def __init__(self, workspace: Workspace, logbook: Logbook, charter: Charter, answers: Answers) -> None:
        self._workspace = workspace
        self._logbook = logbook
        self._charter = charter
        self._answers = answers

    def standing(self, loop: Loop, date: str) -> Standing:
        logbook, key = self._logbook, loop.order.key
        state, _ = caught_up(logbook, loop, stored_state(self._workspace, logbook, key))
        answers, last = self._answers.to(key), logbook.latest(Job, live=True, key=key)
        answered = last and not last.accepted and any(answer.reopens(last.asked) for answer in answers)
        called_for = bool(answered or (last and last.retry))
        unfinished = bool(last and last.outcome in UNFINISHED)
        again = input_again(logbook, last) if last and last.given and (called_for or unfinished) else None
        return Standing(
            loop,
            state,
            self._charter,
            Date.fromisoformat(date),
            resumed=max([resumed_at(logbook, key), *(a.asked.iteration for a in answers if a.resumes)]),
            called_for=called_for,
            unfinished=unfinished,
            input=again or next_input(logbook, self._charter, loop, date),
        )

    def notes(self, loop: Loop) -> str:
        """Its last notes, with those of a night that died before it could write them."""
        key = loop.order.key
        _, fresh = caught_up(self._logbook, loop, stored_state(self._workspace, self._logbook, key))
        unwritten = [notes.section(job, each.number, each.progress) for each, job in fresh]
        return notes.latest(self._workspace, key, unwritten)
