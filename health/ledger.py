"""What the nights have cost, from the logbook, and what each merged job cost of that.

Everything is spread over the jobs that were merged: failures, canaries and the judge are part of their price.
"""

from collections import Counter

from msgspec import Struct

from health.cost import By
from pm.logbook import Logbook
from pm.records import Charge


class Outlay(Struct, frozen=True):
    runs: int
    cost_usd: float | None  # None when some run's cost is unknown
    priced_usd: float  # what the other runs come to
    unknown_runs: int  # those that left no record of their cost, or are still going
    billed_usd: float  # the part of `priced_usd` that an API key paid; the rest is API-equivalent
    merged_jobs: int
    cost_per_merged_job_usd: float | None


def outlays(logbook: Logbook, by: By) -> tuple[Outlay, dict[str, Outlay]]:
    """The whole, and its rows: nights in order; models and jobs with the dearest first."""
    merged = logbook.merged_uids()
    charges = logbook.find(Charge)
    groups: dict[str, list[Charge]] = {}
    for charge in charges:
        groups.setdefault(_row(charge, by), []).append(charge)
    last_attempts = {charge.job: charge for charge in charges if charge.kind == "attempt"}
    credit = Counter(_row(charge, by) for uid, charge in last_attempts.items() if uid in merged)
    rows = [(name, _outlay(groups[name], credit[name])) for name in sorted(groups)]
    if by != "day":
        rows.sort(key=lambda row: -row[1].priced_usd)
    return _outlay(charges, credit.total()), dict(rows)


def _row(charge: Charge, by: By) -> str:
    names = {"day": charge.date, "model": charge.model or "unknown", "job": charge.key or f"({charge.kind})"}
    return names[by]


def _outlay(charges: list[Charge], merged: int) -> Outlay:
    known = [charge for charge in charges if charge.cost_usd is not None and charge.basis != "unknown"]
    cost = _sum(known) if len(known) == len(charges) else None
    return Outlay(
        runs=len(charges),
        cost_usd=cost,
        priced_usd=_sum(known),
        unknown_runs=len(charges) - len(known),
        billed_usd=_sum([charge for charge in known if charge.billed]),
        merged_jobs=merged,
        cost_per_merged_job_usd=round(cost / merged, 6) if merged and cost is not None else None,
    )


def _sum(charges: list[Charge]) -> float:
    return round(sum((charge.cost_usd or 0 for charge in charges), 0.0), 6)
