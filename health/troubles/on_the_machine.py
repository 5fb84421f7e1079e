"""Troubles that doctor or a hook has met. Only the person can mend these."""

import re
from collections.abc import Iterator

from fence.credentials import masked
from health.troubles.signs import Recent, Rule, Sign
from pm.inbox.items import Cause, Item

_FAILURE = re.compile(r"(?m)^(\d{4}-\d\d-\d\d)T(\S+) (.+) failed: (.+)$")


def _doctor(recent: Recent) -> Iterator[Sign]:
    for check, (date, message) in recent.doctor.items():
        item = Item(
            title=f"Doctor's check of {check} fails",
            cause=Cause("doctor", "", check),
            remedy="Do as its message says, and confirm with `night doctor`.",
        )
        yield Sign(item, date, message, (date,), 1, lasts=True)


def _hooks(recent: Recent) -> Iterator[Sign]:
    """One error at one line is one cause, whichever events lead to it."""
    recent_failures = (each for each in _FAILURE.findall(recent.day_log) if each[0] >= recent.since)
    for number, (date, time, what, error) in enumerate(recent_failures):
        cause = Cause("hook", "", masked(error))
        item = Item(
            title=f"A hook keeps failing by day: {cause.subject}",
            cause=cause,
            remedy="Report it with `night doctor --report FILE`. To turn it off, see `night-hook --help`.",
        )
        yield Sign(item, date, f"{time[:5]} {what}", (str(number),), 3)


RULES: dict[str, Rule] = {"doctor": _doctor, "hook": _hooks}
