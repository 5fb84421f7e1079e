"""What the caps add up to in a month."""

from dataclasses import dataclass

from pm.book.schema import Charter
from pm.text import dollars, plural

NIGHTS = 31


@dataclass(frozen=True)
class Month:
    per_night_usd: float
    most_usd: float
    full_nights: int  # nights that could each spend `per_night_usd`
    bound_by: str  # the dial that decides `most_usd`
    billed: bool

    def __str__(self) -> str:
        paid = (
            "billed to your API key"
            if self.billed
            else "API-equivalent dollars; your plan is not billed for them"
        )
        return (
            f"At most {dollars(self.per_night_usd)} a night and {dollars(self.most_usd)} a month, which is "
            f"{plural(self.full_nights, 'full night')}; {self.bound_by} decides it. These are {paid}."
        )


def monthly(charter: Charter) -> Month:
    """The most that the longest month can spend."""
    week, month = charter.cost_cap_rolling_7day_usd, charter.monthly_cost_cap_usd
    night = min(charter.cost_cap_per_night_usd, week, month)
    weeks, rest = divmod(NIGHTS, 7)
    bounds = {
        "monthly_cost_cap_usd": month,
        "cost_cap_per_night_usd": NIGHTS * charter.cost_cap_per_night_usd,
        "cost_cap_rolling_7day_usd": weeks * week + min(week, rest * night),
    }
    bound_by = min(bounds, key=bounds.__getitem__)
    most = bounds[bound_by]
    full = min(_fit(most, night), weeks * _fit(week, night) + min(rest, _fit(week, night)))
    return Month(night, most, full, bound_by, charter.billing == "api")


def _fit(amount: float, night: float) -> int:
    return int(round(amount / night, 6)) if night else 0
