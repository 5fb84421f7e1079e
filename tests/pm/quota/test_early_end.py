"""A refusal's hold ends with its cause, even before the reset that it named."""

from datetime import UTC, datetime

import pytest

from pm.book.schema import Charter
from pm.quota.holds import Hold
from pm.quota.readings import WEEK, Reading
from pm.quota.roster import Roster


@pytest.mark.parametrize(("percent", "held"), [(25, False), (99, True)])
def test_a_larger_plan_ends_a_refusals_hold(percent, held):
    now = datetime(2027, 3, 1, tzinfo=UTC)
    at, reset = now.timestamp(), now.timestamp() + 6 * 86400
    week = Reading(account="own", name=WEEK, percent=percent, resets_at=reset, at=at, source="usage")
    refusal = Hold(account="own", reason="limit", why="", until=reset, full=(WEEK,))
    roster = Roster(Charter(plan_floor_percent=0), now, {"own": {WEEK: week}}, [refusal])
    assert bool(roster.hold("own", "sonnet")) == held
