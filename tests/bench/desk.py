"""`night health` with ten years of nights in the logbook, against the same with one."""

import os
import sys

import pytest

from tests.bench.measure import Figure, command, medians
from tests.mornings import Morning


def figures(scratch):
    def health(nights):
        with pytest.MonkeyPatch.context() as patch:
            Morning(scratch / str(nights), patch).history(nights)
            return command(sys.executable, "-I", "-m", "ops", "health", env=dict(os.environ))

    return [Figure("night health, ten years / one night", *medians(health(3650), health(1)), 1.2)]
