"""Dollars to points of the week."""

from pm.book.schema import Charter
from pm.logbook import Logbook


def share_of_week(logbook: Logbook, charter: Charter, usd: float) -> float | None:
    """`usd` as a percentage of the plan's week. None while calibrating, and with `billing: api`."""
    week = charter.plan_weekly_usd_equivalent
    return usd * 100 / week if week and charter.billing == "plan" else None
