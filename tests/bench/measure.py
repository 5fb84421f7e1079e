"""A figure is a ratio to a baseline that was measured in the same run."""

import statistics
import subprocess
import time
from dataclasses import dataclass


@dataclass
class Figure:
    name: str
    measured: float
    baseline: float
    limit: float  # the most that measured / baseline may be
    unit: str = "s"

    @property
    def ratio(self):
        return self.measured / self.baseline


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(*actions, rounds=9):
    """The median time of each action. They take turns, so that a busy moment weighs on all alike."""
    times = [[seconds(action) for action in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command(*argv, **options):
    """An action that runs `argv` quietly and fails if it does."""
    return lambda: subprocess.run(argv, check=True, capture_output=True, **options)
