"""Troubles that doctor or a hook has met. Only the person can mend these."""

import re
from collections.abc import Iterator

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
        if date >= recent.since:
            yield Sign(item, date, message, date, 1)


def _hooks(recent: Recent) -> Iterator[Sign]:
    """One error at one line is one cause, whichever events lead to it."""
    for number, (date, time, what, error) in enumerate(_FAILURE.findall(recent.day_log)):
        item = Item(
            title=f"A hook keeps failing by day: {error}",
            cause=Cause("hook", "", error),
            remedy="Report it with `night doctor --report FILE`. To turn it off, see `night-hook --help`.",
        )
        if date >= recent.since:
            yield Sign(item, date, f"{time[:5]} {what}", str(number), 3)


RULES: dict[str, Rule] = {"doctor": _doctor, "hook": _hooks}
