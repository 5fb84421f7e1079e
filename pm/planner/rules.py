"""The planner's rules. Pure: score = value × readiness ÷ expected cost, and 0 while a decision is awaited."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from pm.text import dollars, plural

_CHEAPEST_USD = 0.25  # below this, being cheap says nothing more
_MOST_LATENESS = 30  # periods


@dataclass(frozen=True, kw_only=True)
class Candidate:
    id: str
    title: str
    repo: str
    is_loop: bool
    budget_usd: float
    costs_usd: Sequence[float] = ()  # of its own last iterations, or of its plan's last items
    progress: Sequence[bool] = ()  # of the same
    overdue: int | None = 0  # nights; None for a loop that has never run
    period: float = 1
    unblocks: int = 0
    waits_for: int = 0  # tasks that have to end first
    decision: str = ""  # the open one that it waits on


class Pick(Struct, kw_only=True):
    id: str
    title: str
    repo: str
    score: float
    expected_usd: float
    why: str
    chosen: bool = False
    model_says: str = ""
    related: list[str] = []
    outcome: str | None = None
    cost_usd: float | None = None


def expected_usd(costs_usd: Sequence[float], budget_usd: float) -> float:
    """What such work has cost. With no record it is the whole budget: unknown is not cheap."""
    return round(min(budget_usd, sum(costs_usd) / len(costs_usd)) if costs_usd else budget_usd, 4)


def weigh(candidate: Candidate) -> Pick:
    c, expected = candidate, expected_usd(candidate.costs_usd, candidate.budget_usd)
    # Waiting raises a loop's value, so that a dear one is not passed over for ever.
    lateness = 1 if c.overdue is None else min(_MOST_LATENESS, max(0, c.overdue) / c.period)
    value = (1 + lateness if c.is_loop else 2) + c.unblocks
    readiness = (1 + sum(c.progress)) / (1 + len(c.progress)) / (1 + c.waits_for)
    due = "is due tonight" if not c.overdue else f"is {plural(c.overdue, 'night')} overdue"
    reasons = {
        "has never run" if c.overdue is None else due: c.is_loop,
        f"has to wait for {plural(c.waits_for, 'job')}" if c.waits_for else "is ready": not c.is_loop,
        f"unblocks {plural(c.unblocks, 'other job')}": c.unblocks,
        f"follows {plural(len(c.progress), 'run')} of which {sum(c.progress)} made progress": c.progress,
    }
    cost = f"{'should cost about' if c.costs_usd else 'may cost its whole'} {dollars(expected)}"
    why = f"It {', '.join(reason for reason, holds in reasons.items() if holds)}, and {cost}."
    score = max(0.001, round(value * readiness / max(expected, _CHEAPEST_USD), 3))
    if c.decision:
        score, why = 0, f"It waits on {c.decision}, which is open."
    return Pick(id=c.id, title=c.title, repo=c.repo, score=score, expected_usd=expected, why=why)


def ranked(picks: Sequence[Pick], preferred: Sequence[str] = ()) -> list[Pick]:
    """Best first. `preferred` goes before the scores, but a zero stays last whoever prefers it."""
    place = {key: index for index, key in enumerate(dict.fromkeys(preferred))}
    return sorted(picks, key=lambda pick: (not pick.score, place.get(pick.id, len(place)), -pick.score))
