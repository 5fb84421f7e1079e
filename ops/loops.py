"""What `night loop` does. It edits the book; what a loop has done stays in the logbook."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from ops.recovery.current import reading
from pm import clock
from pm.aftermath import Aftermath
from pm.book.add_order import next_id
from pm.book.draft import Draft, writing
from pm.book.loops import LIVE
from pm.book.schema import Loop
from pm.decisions.asking import close_overtaken
from pm.decisions.page import read_page
from pm.errors import NightError
from pm.logbook import Logbook
from pm.loops import state
from pm.loops.due import LoopRecords, Standing, in_words, resting
from pm.loops.edit import with_loop, with_status
from pm.loops.upkeep import TRIAL_RUNS
from pm.text import one_line
from pm.workspace import Workspace

_REVIEW_AFTER = timedelta(weeks=6)
_ITERATIONS = 8  # that a new loop's total pays for, unless it is given


@dataclass(frozen=True)
class Summary:
    id: str
    title: str
    status: str  # as it stands, which the runner may have changed from the book's
    book_status: str
    cadence: str
    iterations: int
    iterations_allowed: int | None
    iterations_of_unknown_cost: int
    spent_usd: float
    budget_usd: float | None
    review_by: str | None
    next_due: str | None
    reason: str | None  # why it is not due tonight
    detail: str


class Loops:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.tonight = clock.night_date(clock.now())
        self._read()

    def _read(self) -> None:
        current = reading(self.workspace).require_readable()
        self.book = current.book
        self.records = LoopRecords(self.workspace, current.logbook, current.charter, current.answers())

    @cached_property
    def logbook(self) -> Logbook:
        """For what a command changes."""
        return Logbook(self.workspace)

    def find(self, key: str) -> Loop:
        for loop in self.book.loops:
            if loop.order.key.casefold() == key.casefold():
                return loop
        raise NightError(f"pm/LOOPS.md has no loop {one_line(key)}.", "`night loop list` shows them.")

    def standing(self, key: str) -> Standing:
        return self.records.standing(self.find(key), self.tonight.isoformat())

    def summary(self, key: str) -> Summary:
        standing = self.standing(key)
        loop = standing.loop
        reason, detail = resting(self.book, standing) or (None, "It is due tonight.")
        stopped = {"parked": "parked", "finished": "done", "expired": "expired", "spent": "spent"}
        return Summary(
            id=standing.key,
            title=loop.order.title,
            status=stopped.get(reason or "", loop.status),
            book_status=loop.status,
            cadence=in_words(loop.cadence),
            iterations=standing.state.count,
            iterations_allowed=standing.allowed,
            iterations_of_unknown_cost=standing.state.imported,
            spent_usd=standing.state.spent_usd,
            budget_usd=loop.budget_loop_total_usd,
            review_by=loop.review_by.isoformat() if loop.review_by else None,
            next_due=standing.next_date.isoformat() if reason in (None, "not-due") else None,
            reason=reason,
            detail=detail,
        )

    def add(self, title: str, fields: Mapping[str, str]) -> Loop:
        """Append a loop on trial. An id is never given twice, since its history goes with it."""
        charter = self.book.charter
        if len(charter.repos) > 1 and "repo" not in fields:
            names = ", ".join(repo.name for repo in charter.repos)
            raise NightError("The loop needs --repo.", f"Name one of {names}.")
        taken = self.logbook.keys_used()
        taken += [order.key for order in self.book.orders]
        taken += [path.stem for path in (self.workspace.nights / "loops").glob("*.md")]
        key = next_id(["L-00", *(loop.order.key for loop in self.book.loops)], taken)
        given = {"status": "trial", "cadence": "nightly", **fields}
        given.setdefault("budget_per_iteration_usd", f"{charter.job_budget_usd:g}")
        given.setdefault("review_by", (self.tonight + _REVIEW_AFTER).isoformat())

        def added(draft: Draft) -> Draft:
            loop = with_loop(draft, charter, key, title, given)[1]
            if loop.review_by and loop.review_by < self.tonight:
                raise NightError(f"{loop.review_by} has passed.", "Give --review-by a later date.")
            each, total = loop.budget_per_iteration_usd, loop.budget_loop_total_usd
            if not each or (total is not None and total < each):
                raise NightError("That pays for no iteration.", "Give a --budget above 0 and within --total.")
            given.setdefault("budget_loop_total_usd", f"{_ITERATIONS * each:g}")
            limits_first = sorted(
                given, key=lambda name: not name.startswith(("status", "cadence", "budget", "review"))
            )
            return with_loop(draft, charter, key, title, {name: given[name] for name in limits_first})[0]

        self._edit(added)
        return self.find(key)

    def park(self, key: str) -> None:
        loop = self.find(key)
        if loop.status in LIVE:
            self.logbook.remember(f"loop-was:{loop.order.key}", loop.status)
        self._set_status(loop, "parked")
        self._close_questions()

    def resume(self, key: str) -> None:
        """Lift whatever parks, finishes or slows it. Its budget and its end date still hold."""
        standing = self.standing(key)
        if standing.loop.status not in LIVE:
            tried = "active" if standing.state.count >= TRIAL_RUNS else "trial"
            self._set_status(standing.loop, self.logbook.recall(f"loop-was:{standing.key}", str) or tried)
            self.logbook.remember(f"loop-was:{standing.key}", None)
        state.resume(self.logbook, standing.key, standing.state.count)
        self._close_questions()

    def _set_status(self, loop: Loop, status: str) -> None:
        self._edit(lambda draft: with_status(draft, self.book.charter, loop.order.key, status))

    def _edit(self, change: Callable[[Draft], Draft]) -> None:
        with writing(self.workspace) as write:
            write(change(Draft.read(self.workspace.loops, self.workspace.root)))
        self._read()

    def _close_questions(self) -> None:
        if read_page(self.workspace).whole:
            aftermath = Aftermath(self.workspace, self.book, self.logbook, self.tonight.isoformat())
            close_overtaken(self.workspace, self.logbook, aftermath.overtaken)
        self._read()
