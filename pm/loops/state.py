"""What a loop has done, from the logbook.

The score stage stores a running total, and a reader adds only the jobs since. So reading costs the same
after ten years as after one night, and is right even if the last night died before it was scored.
"""

import re
from difflib import SequenceMatcher

from msgspec import Struct
from msgspec.structs import replace

from pm import money
from pm.book.schema import Loop
from pm.job import UNFINISHED, Job, Reason
from pm.logbook import Logbook
from pm.loops import notes
from pm.loops.requests import period, read_request
from pm.text import one_line
from pm.workspace import Workspace

_RECENT = 5
_SAME_NOTE = 0.9  # the share of words in common
_WHEN = re.compile(r"\d{4}-\d\d-\d\dt?|\d\d?:\d\d(:\d\d)?|iteration \d+")


class Iteration(Struct, frozen=True, kw_only=True):
    number: int
    date: str
    job: int = 0  # its record; 0 if only the notes tell of it
    uid: str = ""
    cost_usd: float | None = None
    progress: bool = False
    dropped: bool = False
    repeats: bool = False  # its note says what the last one said
    next: str = ""
    wish: str = "none"


class LoopState(Struct, frozen=True, kw_only=True):
    recent: tuple[Iteration, ...] = ()
    imported: int = 0  # iterations of unknown cost, from before the logbook
    spent_usd: float = 0  # without an iteration that has yet to end
    through: int = 0  # the last job that is counted
    every: int = 0  # the nights between iterations that a run asked for
    slowed_at: int = 0  # the iteration that asked

    @property
    def count(self) -> int:
        return self.recent[-1].number if self.recent else 0

    @property
    def costs_usd(self) -> list[float]:
        return [each.cost_usd for each in self.recent if each.cost_usd is not None]


def stored_state(workspace: Workspace, logbook: Logbook, key: str) -> LoopState:
    if state := logbook.recall(f"loop:{key}", LoopState):
        return state
    past = [
        Iteration(number=number, date=date, progress=progress, next=next_step)
        for number, (date, progress, next_step) in enumerate(notes.past(workspace, key), 1)
    ]
    return LoopState(recent=tuple(past[-_RECENT:]), imported=len(past))


def store(logbook: Logbook, key: str, state: LoopState) -> None:
    logbook.remember(f"loop:{key}", state)


def resumed_at(logbook: Logbook, key: str) -> int:
    """The last iteration after which the person resumed it: nothing up to it parks or slows the loop."""
    return logbook.recall(f"loop-resumed:{key}", int) or 0


def resume(logbook: Logbook, key: str, iteration: int) -> None:
    if iteration > resumed_at(logbook, key):
        logbook.remember(f"loop-resumed:{key}", iteration)


def caught_up(
    logbook: Logbook, loop: Loop, state: LoopState
) -> tuple[LoopState, list[tuple[Iteration, Job]]]:
    """`state` with every iteration that has ended since, and those iterations."""
    since = logbook.started_after(loop.order.key, state.through)
    abandoned_usd, fresh = 0.0, []
    for job in {job.uid: job for job in since if job.kind == "loop"}.values():
        if any(each.uid == job.uid for each in state.recent):  # a later word on one that is counted
            recent = (replace(each, job=job.id) if each.uid == job.uid else each for each in state.recent)
            state = replace(state, recent=tuple(recent))
        elif job.revises:
            state = state if job.outcome in UNFINISHED else _with_revision(logbook, state, job)
        elif job.outcome in UNFINISHED:
            abandoned_usd += money.spent_on(logbook, job.uid)  # if another iteration follows it
        else:
            state = _with(logbook, loop, replace(state, spent_usd=state.spent_usd + abandoned_usd), job)
            abandoned_usd = 0
            fresh.append((state.recent[-1], job))
    return replace(state, recent=tuple(_as_it_stands(logbook, each) for each in state.recent)), fresh


def _with(logbook: Logbook, loop: Loop, state: LoopState, job: Job) -> LoopState:
    closing, cost = job.closing, money.spent_on(logbook, job.uid)
    slowed = state.every if state.slowed_at > resumed_at(logbook, job.key) else 0
    request = read_request(closing.request if closing else "", max(period(loop.cadence), slowed))
    repeats = False
    if loop.order.changes == "none" and job.accepted:
        delivered = (logbook.latest(Job, id=each.job) for each in reversed(state.recent))
        last = next((other for other in delivered if other and other.accepted), None)
        repeats = last is not None and _same_note(last.message, job.message)
    iteration = Iteration(
        number=state.count + 1,
        date=job.date,
        job=job.id,
        uid=job.uid,
        cost_usd=cost,
        repeats=repeats,
        next=one_line(closing.next, 600) if closing else "",
        wish=request.wish,
    )
    if request.wish == "slow":
        state = replace(state, every=request.every, slowed_at=iteration.number)
    recent = (*state.recent, _as_it_stands(logbook, iteration))[-_RECENT:]
    return replace(state, recent=recent, spent_usd=round(state.spent_usd + cost, 6), through=job.id)


def _with_revision(logbook: Logbook, state: LoopState, job: Job) -> LoopState:
    """It costs the loop money, but is no iteration of its own."""
    recent = (
        replace(each, job=job.id, uid=job.uid) if job.accepted and each.uid == job.revises else each
        for each in state.recent
    )
    spent = round(state.spent_usd + money.spent_on(logbook, job.uid), 6)
    return replace(state, recent=tuple(recent), spent_usd=spent, through=job.id)


def _as_it_stands(logbook: Logbook, iteration: Iteration) -> Iteration:
    """Progress is work that was accepted, and the person may since have dropped it, or accepted it."""
    if not (job := logbook.latest(Job, id=iteration.job)):
        return iteration
    dropped = job.landing in ("dropped", "undone")
    delivered = job.accepted and job.reason != Reason.NO_CHANGE
    return replace(iteration, dropped=dropped, progress=delivered and not dropped and not iteration.repeats)


def _same_note(one: str, other: str) -> bool:
    """Dates and times change every night and are no news. Any other number is."""
    first, second = (re.findall(r"\w+", _WHEN.sub(" ", note.casefold())) for note in (one, other))
    same_numbers = re.findall(r"\d+", " ".join(first)) == re.findall(r"\d+", " ".join(second))
    # A short note is mostly its closing lines, so there one new word is news.
    enough = _SAME_NOTE if len(second) > 100 else 1
    return bool(second) and same_numbers and SequenceMatcher(None, first, second).ratio() >= enough
