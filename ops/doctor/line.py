"""One line of the doctor's report."""

import sqlite3
from collections.abc import Iterator
from typing import Literal

import msgspec

from pm.errors import NightError


class Diagnosis(msgspec.Struct, frozen=True):
    check: str
    status: Literal["ok", "warn", "fail", "skipped"]
    message: str  # unless it is ok, this ends in the fix


def guarded(check: str, lines: Iterator[Diagnosis]) -> Iterator[Diagnosis]:
    """`lines`, with an error as one more, so that one fault hides no other."""
    try:
        yield from lines
    except NightError as error:
        yield Diagnosis(check, "fail", str(error))
    except (OSError, sqlite3.Error) as error:
        yield Diagnosis(check, "fail", f"{error}. Check that the disk has room and that the files are yours.")
