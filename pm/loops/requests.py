"""What a run asks about its own loop. Less is granted; anything else is the person's to decide."""

import re
from dataclasses import dataclass
from math import ceil
from typing import Literal

from pm.book import times
from pm.book.schema import Cadence

_SLOWEST = 30  # nights


@dataclass(frozen=True)
class LoopRequest:
    wish: Literal["none", "park", "finish", "slow", "other"]
    every: int = 0  # nights, with "slow"


def period(cadence: Cadence) -> float:
    """The nights from one iteration to the next, on average."""
    return 7 / len(cadence.weekdays) if cadence.weekdays else cadence.every


def read_request(line: str, present_period: float) -> LoopRequest:
    said = line.lower().lstrip("*_`\"' ")
    if not said or re.match(r"(continue|go on|keep going)\W*$", said):
        return LoopRequest("none")
    if re.match(r"(park|pause)\b", said):
        return LoopRequest("park")
    if re.match(r"(finish|finished|done)\b", said):
        return LoopRequest("finish")
    if not (slow := re.match(r"slow(?:er)?\b[*_`]*(?: down)?(?: to)? ?([\w -]*?)(?: - |[^\w -]|$)", said)):
        return LoopRequest("other")
    try:
        wanted = period(times.cadence(slow[1].strip()))
    except ValueError:
        wanted = min(2 * present_period, max(_SLOWEST, present_period))
    return LoopRequest("slow", ceil(wanted)) if wanted >= present_period else LoopRequest("other")
