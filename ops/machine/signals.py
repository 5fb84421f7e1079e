"""The signals that ask a command to wind down."""

import contextlib
import signal
from collections.abc import Callable, Iterable

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def catch(wind_down: Callable[[], object], numbers: Iterable[int] = ENDING) -> contextlib.ExitStack:
    """Call `wind_down` on each, from now on. In a `with`, only until the block ends."""
    earlier = contextlib.ExitStack()
    for number in numbers:
        earlier.callback(signal.signal, number, signal.signal(number, lambda *_: wind_down()))
    return earlier
