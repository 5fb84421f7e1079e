"""Whether what `night day install` put into the accounts' folders is still as it was left."""

from collections.abc import Iterator

from ops.day import install
from ops.doctor.line import Diagnosis
from pm.book.schema import Charter


def installed(charter: Charter) -> Iterator[Diagnosis]:
    """Nothing is said to those who never installed it."""
    if install.is_installed(charter):
        drift = [Diagnosis("day", "warn", each) for each in install.drift(charter)]
        yield from drift or [Diagnosis("day", "ok", "each account has the plugin")]
