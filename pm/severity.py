"""How much something matters, for a finding, a concern and an item of the inbox alike."""

from typing import Literal

Severity = Literal["info", "warn", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warn", "critical")
