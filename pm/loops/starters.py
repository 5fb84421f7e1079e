"""The loops that `night loop add` offers, and what a loop adds up to in a month."""

from dataclasses import dataclass
from datetime import date as Date
from math import ceil
from pathlib import Path

import yaml

from pm.book.arithmetic import NIGHTS, monthly
from pm.book.loops import LIVE
from pm.book.schema import Book, Loop
from pm.loops.due import Standing
from pm.loops.requests import period
from pm.loops.state import LoopState
from pm.text import dollars, one_line, plural


def starters() -> dict[str, dict[str, str]]:
    text = Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")
    return dict(yaml.load(text, yaml.BaseLoader))  # every value stays text


@dataclass(frozen=True)
class Arithmetic:
    iterations: int  # in a month, at most
    iteration_usd: float
    month_usd: float
    all_loops_usd: float
    caps_usd: float
    billed: bool

    def __str__(self) -> str:
        over = " Some iterations would be deferred." if self.all_loops_usd > self.caps_usd else ""
        paid = "" if self.billed else " These are API-equivalent dollars, not billed."
        return (
            f"At most {plural(self.iterations, 'iteration')} a month × {dollars(self.iteration_usd)} = "
            f"{dollars(self.month_usd)}. All live loops together: {dollars(self.all_loops_usd)} of the "
            f"{dollars(self.caps_usd)} that the caps allow in a month.{over}{paid}"
        )


def arithmetic(book: Book, loop: Loop, tonight: Date) -> Arithmetic:
    def month(each: Loop) -> tuple[int, float]:
        new = Standing(each, LoopState(), book.charter, tonight)
        nights = min(NIGHTS, max(0, (each.review_by - tonight).days + 1)) if each.review_by else NIGHTS
        runs = ceil(nights / period(each.cadence))
        return runs if new.allowed is None else min(runs, new.allowed), new.iteration_usd

    runs, usd = month(loop)
    live = [month(each) for each in book.loops if each.status in LIVE]
    caps = monthly(book.charter)
    return Arithmetic(runs, usd, runs * usd, sum(n * each for n, each in live), caps.most_usd, caps.billed)


def filled_in(starter: str | None, given: dict[str, str]) -> tuple[str, dict[str, str]]:
    """A new loop's title and fields: those `given`, with commands in backticks, and else the starter's."""
    fields = starters().get(starter or "", {}) | given
    fields |= {name: f"`{given[name]}`" for name in ("check", "precheck") if "`" not in given.get(name, "`")}
    return fields.pop("title", one_line(fields["goal"], 70)), fields
