"""Spending as entries, and their totals by day, model or job.

An entry may come from transcripts or from any other record. A sum with an unknown part is unknown.
"""

from collections.abc import Iterable
from datetime import date
from typing import Literal

from msgspec import Struct

from health.prices import Tokens

By = Literal["day", "model", "job"]


class CostEntry(Struct):
    day: date | None
    model: str
    job: str
    tokens: Tokens
    cost_usd: float | None


class Spend(Struct, frozen=True):
    tokens: Tokens
    cost_usd: float | None  # None when some model is unpriced
    models: tuple[str, ...]
    unpriced: tuple[str, ...]
    priced_usd: float  # what the priced part comes to: the least that `cost_usd` can be


def total(entries: Iterable[CostEntry]) -> Spend:
    entries = list(entries)
    unpriced = tuple(sorted({entry.model for entry in entries if entry.cost_usd is None}))
    priced = round(sum((entry.cost_usd or 0.0 for entry in entries), 0.0), 9)
    return Spend(
        tokens=Tokens.sum(entry.tokens for entry in entries),
        cost_usd=None if unpriced else priced,
        models=tuple(sorted({entry.model for entry in entries})),
        unpriced=unpriced,
        priced_usd=priced,
    )


def totals_by(entries: Iterable[CostEntry], by: By) -> dict[str, Spend]:
    """Days in order; models and jobs with the dearest first."""
    groups: dict[str, list[CostEntry]] = {}
    for entry in entries:
        groups.setdefault(str(getattr(entry, by) or "unknown"), []).append(entry)
    totals = {name: total(groups[name]) for name in sorted(groups)}
    return totals if by == "day" else dict(sorted(totals.items(), key=lambda pair: -pair[1].priced_usd))
