"""When a conversation of the day moves to another account."""

from datetime import UTC, datetime

import pytest

from pm.book.schema import Account, Charter
from pm.quota.failover import Move, decide, ranked
from pm.quota.holds import Hold
from pm.quota.readings import Reading
from pm.quota.roster import Roster

NOW = datetime(2027, 3, 10, 14, tzinfo=UTC)
A, B, C = ACCOUNTS = [Account(id=name, pool=True) for name in "abc"]


def at(minutes):
    return NOW.timestamp() + 60 * minutes


def roster(failover="auto", holds=(), **used):
    """`a=(92, 120)`: its five hours are 92% used, and reset in 120 minutes."""
    readings = {
        name: {
            "five_hour": Reading(
                account=name, name="five_hour", percent=percent, resets_at=at(reset), at=at(0), source="run"
            )
        }
        for name, (percent, reset) in used.items()
    }
    return Roster(Charter(failover=failover), NOW, readings, holds)


@pytest.mark.parametrize(
    ("state", "moves", "outcome"),
    [
        (roster(a=(92, 120), b=(67, 120), c=(20, 120)), [], C),
        (roster(a=(92, 120), b=(67, 120)), [], B),
        (roster(a=(92, 120), b=(68, 120)), [], "25 points"),
        (roster(a=(92, 120), b=(99, 5)), [], "25 points"),
        (roster(a=(92, 120)), [], "known to have"),
        (roster(a=(89, 120), b=(0, 120)), [], ""),
        (roster("off", a=(100, 120), b=(0, 120)), [], ""),
        (roster(a=(100, 30), b=(0, 120)), [], "resets soon"),
        (roster(a=(92, 120), b=(0, 120)), [-29], "30 minutes"),
        (roster(a=(92, 120), b=(0, 120)), [-301, -200, -31], B),
        (roster(a=(92, 120), b=(0, 120)), [-299, -200, -31], "3 moves"),
        (roster(holds=[Hold(account="b", reason="auth", why="")], a=(92, 120), b=(0, 120)), [], "25 points"),
        (roster(holds=[Hold(account="b", reason="fence", why="")], a=(92, 120), b=(0, 120)), [], B),
    ],
)
def test_it_moves_only_when_every_rule_allows(state, moves, outcome):
    decided = decide(state, A, ACCOUNTS, "Opus", [at(minutes) for minutes in moves])
    if isinstance(outcome, Account):
        assert isinstance(decided, Move) and decided.to == outcome
    else:
        assert not isinstance(decided, Move) and outcome in decided.why and bool(outcome) == bool(decided.why)


def test_an_unknown_account_ranks_below_one_with_room_and_above_a_full_one():
    order = ranked(roster(a=(100, 10), c=(85, 120)), ACCOUNTS, "")
    assert [(room.account, room.percent) for room in order] == [(C, 15), (B, None), (A, 0)]
