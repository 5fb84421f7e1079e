from datetime import date, datetime, time

import pytest

from pm import clock
from pm.book.schema import Hours
from pm.errors import NightError
from tests.machine import BERLIN, time_zone

at = datetime.fromisoformat


@pytest.fixture(autouse=True)
def berlin(home):
    with time_zone(BERLIN):
        yield


def test_night_now_holds_the_clock_in_local_time(monkeypatch):
    monkeypatch.setenv("NIGHT_NOW", "2026-07-01T21:00:00Z")
    assert clock.now().isoformat() == "2026-07-01T23:00:00+02:00"
    monkeypatch.setenv("NIGHT_NOW", "tonight")
    with pytest.raises(NightError, match="NIGHT_NOW"):
        clock.now()


@pytest.mark.parametrize(
    ("moment", "day"),
    [("2026-03-29T11:59+02:00", 28), ("2026-03-29T12:00+02:00", 29), ("2026-03-29T10:00Z", 29)],
)
def test_the_date_turns_at_local_noon(moment, day):
    assert clock.night_date(at(moment)) == date(2026, 3, day)


@pytest.mark.parametrize(
    ("start", "end", "moment", "is_inside", "ends"),
    [
        ("22:00", "07:00", "2026-03-28T22:00+01:00", True, "2026-03-29T07:00+02:00"),
        ("22:00", "07:00", "2026-10-24T23:00+02:00", True, "2026-10-25T07:00+01:00"),
        ("22:00", "07:00", "2026-10-25T07:00+01:00", False, "2026-10-26T07:00+01:00"),
        ("01:00", "05:00", "2026-06-01T23:00+02:00", False, "2026-06-02T05:00+02:00"),
        ("22:00", "02:30", "2026-03-29T03:10+02:00", True, "2026-03-29T03:30+02:00"),  # a skipped time
        ("22:00", "02:30", "2026-10-25T02:10+01:00", False, "2026-10-26T02:30+01:00"),  # a repeated one
        ("09:00", "09:00", "2026-06-01T08:00+02:00", True, "2026-06-01T09:00+02:00"),
    ],
)
def test_hours_follow_the_wall_clock(start, end, moment, is_inside, ends):
    hours = Hours(time.fromisoformat(start), time.fromisoformat(end))
    assert clock.inside(hours, at(moment)) is is_inside
    assert clock.hours_end(hours, at(moment)) == at(ends)
