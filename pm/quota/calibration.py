"""Dollars to points of the week, measured from what runs cost and how far they moved it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from statistics import median
from typing import Literal

from pm.book.schema import Charter
from pm.logbook import Logbook
from pm.quota.candidates import accounts_of
from pm.quota.readings import WEEK, Reading, covers

ENOUGH_PAIRS = 5


@dataclass(frozen=True)
class Pair:
    """Two readings of one week with paid runs between them."""

    account: str
    points_per_usd: float
    models: frozenset[str]


@dataclass(frozen=True)
class Rate:
    points_per_usd: float | None
    basis: Literal["measured", "charter", "calibrating"]
    pairs: int

    def share(self, usd: float) -> float | None:
        return None if self.points_per_usd is None else round(usd * self.points_per_usd, 4)


def share_of_week(logbook: Logbook, charter: Charter, usd: float) -> float | None:
    """`usd` as a percentage of the plan's week. None while calibrating, and with `billing: api`."""
    return rate(logbook, charter).share(usd) if charter.billing == "plan" else None


def rate(logbook: Logbook, charter: Charter, model: str = "") -> Rate:
    """From the runs on `model` if there are enough, else from all on the charter's agent."""
    readings = sorted(logbook.find(Reading, name=WEEK), key=lambda r: (r.account, r.at))
    found = [pair for _, own in groupby(readings, lambda r: r.account) for pair in pairs(own)]
    own_agent = {account.id for account in accounts_of(charter) if account.agent == charter.agent}
    alike = [pair for pair in found if model and all(covers(model.lower(), used) for used in pair.models)]
    usable = alike if len(alike) >= ENOUGH_PAIRS else [pair for pair in found if pair.account in own_agent]
    if len(usable) >= ENOUGH_PAIRS:
        return Rate(median(pair.points_per_usd for pair in usable), "measured", len(usable))
    if week_usd := charter.plan_weekly_usd_equivalent:
        return Rate(100 / week_usd, "charter", len(usable))
    return Rate(None, "calibrating", len(usable))


def pairs(readings: Iterable[Reading]) -> Iterator[Pair]:
    """A week moves in whole points, so a pair stays open over as many runs as it takes to move it."""
    first, usd, models = None, 0.0, set[str]()
    for reading in readings:
        if reading.source == "run" and reading.usd is None:  # that run has more to spend
            continue
        if first and reading.shares_window_with(first):
            if reading.usd:
                usd += reading.usd
                models.add(reading.model)
            if reading.percent == first.percent:
                continue
            if reading.usd and reading.percent > first.percent:  # with no run, the person moved it
                yield Pair(reading.account, (reading.percent - first.percent) / usd, frozenset(models))
        first, usd, models = reading, 0, set()
