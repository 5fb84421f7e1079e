"""A seeded walk through all that a person and a night can do, holding the promises after each step.

`NIGHT_WALKS=40 NIGHT_STEPS=50 tests/run tests/ops/records -k any_order` is the long run. `NIGHT_SEED` is the
first walk's seed, and `NIGHT_THOROUGH=1` tries every printed command again whenever a ref has moved.
A failure prints the steps that led to it.
"""

import os

import pytest

from tests.ops.records.walk import Walk

_FIRST, _WALKS = int(os.environ.get("NIGHT_SEED", "11")), int(os.environ.get("NIGHT_WALKS", "1"))
_STEPS = int(os.environ.get("NIGHT_STEPS", "9"))


@pytest.mark.slow
@pytest.mark.in_process
@pytest.mark.parametrize("seed", range(_FIRST, _FIRST + _WALKS))
def test_the_records_agree_with_git_the_book_and_each_other(world, seed):
    walk = Walk(world, seed, thorough="NIGHT_THOROUGH" in os.environ)
    for _ in range(_STEPS):
        walk.step()
