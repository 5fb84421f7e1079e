"""Estimates as people write them: `30m`, `1.5h`, `1h 30m`, `2 hours`."""

import re

_PART = re.compile(
    r"(\d{1,6}(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)\s*"
)
_MINUTES = {"d": 8 * 60, "h": 60, "m": 1, "s": 1 / 60}


def minutes(estimate: str) -> float | None:
    """None if it is unreadable, as a bare number is. A day is eight hours."""
    text = re.sub(r"(?<=h)(\d\d)$", r"\1m", estimate.lower().lstrip("~ "))
    if not text or _PART.sub("", text):
        return None
    return sum(float(amount) * _MINUTES[unit[0]] for amount, unit in _PART.findall(text))


def written(total: float) -> str:
    hours, rest = divmod(round(total, 1), 60)
    return f"{hours:.0f}h {rest:g}m".removeprefix("0h ").removesuffix(" 0m")
