"""What a plan's windows have read. Moments are epoch seconds, as the CLIs give them."""

from collections.abc import Iterable
from typing import Literal

from pm.logbook import Logbook
from pm.records import Record

FIVE_HOUR, WEEK = "five_hour", "seven_day"
ReadingSource = Literal["cache", "usage", "canary", "run", "statusline", "refusal"]

TRUSTED_SECONDS = 12 * 3600
_KEPT_SECONDS = 60 * 86400
_WOBBLE_SECONDS = 300  # between two clocks, or two readings of one reset


class Reading(Record, kw_only=True):
    table = "readings"
    account: str
    name: str  # FIVE_HOUR, WEEK, or "seven_day:<model>"
    percent: float
    resets_at: float | None
    at: float
    source: ReadingSource
    date: str = ""  # of the night whose run heard it
    usd: float | None = None  # on a run's last reading: what that run cost
    model: str = ""

    @property
    def expires(self) -> float:
        return min(self.at + TRUSTED_SECONDS, self.resets_at or float("inf"))

    @property
    def scope(self) -> str:
        """The model whose own window this is; empty for the account's."""
        return self.name.partition(":")[2]

    def shares_window_with(self, other: "Reading") -> bool:
        return abs((self.resets_at or 0) - (other.resets_at or 0)) < _WOBBLE_SECONDS


def covers(scope: str, model: str) -> bool:
    """Whether a window or a hold counts for `model`. The CLI says "Opus" for `claude-opus-5-5`."""
    return scope.partition(" ")[0] in model.lower()


def latest(logbook: Logbook, account: str, now: float) -> dict[str, Reading]:
    """The freshest reading of each window, expired or not. One from the future does not count."""
    return {each.name: each for each in logbook.freshest_readings(Reading, account, now + _WOBBLE_SECONDS)}


def points_taken(readings: Iterable[Reading]) -> float:
    """How far runs moved the week, over one account's readings in the order they were heard.

    What it moved before a canary was the person's own use.
    """
    points, peak = 0.0, None
    for reading in readings:
        before = peak.percent if peak and reading.shares_window_with(peak) else 0
        if peak and reading.source == "run":
            points += max(0, reading.percent - before)
        if reading.percent >= before:
            peak = reading
    return points


def forget_old(logbook: Logbook, now: float) -> None:
    logbook.forget_readings(now - _KEPT_SECONDS)
