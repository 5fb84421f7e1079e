"""A restore brings back what really happened, and nothing else."""

import pytest

from pm.logbook import Logbook
from pm.records import Charge
from tests.machine import bare_workspace
from tests.world import DATE


def charge(usd):
    return Charge(date=DATE, at="", kind="attempt", reserved_usd=usd, cost_usd=usd)


def test_neither_a_previews_spend_nor_one_that_was_rolled_back_is_restored(tmp_path):
    logbook = Logbook(workspace := bare_workspace(tmp_path))
    logbook.safeguard()
    logbook.save(charge(1))
    with pytest.raises(InterruptedError), logbook.together():
        logbook.save(charge(20))
        logbook.save(charge(30))
        raise InterruptedError
    logbook.save(charge(2))
    Logbook(workspace, preview=True).save(charge(40))

    logbook.path.unlink()

    assert [each.cost_usd for each in Logbook(workspace).select(Charge)] == [1, 2]
