"""The one clock, and what a moment means for nights and for the charter's `hours`.

`hours` are read off the local wall clock, so a night on which the clocks change is an hour longer or
shorter. A time that occurs twice means its first occurrence; one that is skipped falls an hour later.
"""

import os
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

from pm.errors import NightError

if TYPE_CHECKING:
    from pm.book.schema import Hours

_DAY = timedelta(days=1)


def now() -> datetime:
    """The local time, with its offset. `NIGHT_NOW` holds it at a given moment."""
    held = os.environ.get("NIGHT_NOW")
    try:
        return (datetime.fromisoformat(held) if held else datetime.now()).astimezone()
    except ValueError:
        raise NightError(
            f"NIGHT_NOW is {held!r}, which is not a time.",
            "Unset it, or write it as 2026-03-01T23:00:00+01:00.",
        ) from None


def timestamp() -> str:
    return now().isoformat(timespec="seconds")


def tonight() -> str:
    return night_date(now()).isoformat()


def night_date(moment: datetime) -> date:
    """The date turns over at noon, so 01:00 belongs to the evening before."""
    local = moment.astimezone()
    return local.date() if local.hour >= 12 else local.date() - _DAY


def days_after(day: str, days: int) -> str:
    """Both dates are written as the logbook has them. `days` may be negative."""
    return (date.fromisoformat(day) + days * _DAY).isoformat()


def inside(hours: "Hours | None", moment: datetime) -> bool:
    """Whether `moment` is within `hours`. No hours means any hour."""
    return hours is None or hours_start(hours, moment) <= moment


def hours_start(hours: "Hours", moment: datetime) -> datetime:
    """When the hours that hold `moment` began, or else when the next ones begin."""
    return _span(hours, moment)[0]


def hours_end(hours: "Hours", moment: datetime) -> datetime:
    """When the hours that hold `moment` end, or else when the next ones do."""
    return _span(hours, moment)[1]


def _span(hours: "Hours", moment: datetime) -> tuple[datetime, datetime]:
    last_day = moment.astimezone().date()
    while (end := datetime.combine(last_day, hours.end)).timestamp() <= moment.timestamp():
        last_day += _DAY
    start = datetime.combine(last_day if hours.start < hours.end else last_day - _DAY, hours.start)
    return _local(start), _local(end)


def _local(wall: datetime) -> datetime:
    # Through a timestamp, since before Python 3.12 `astimezone` moves a skipped time backwards.
    return datetime.fromtimestamp(wall.timestamp()).astimezone()
