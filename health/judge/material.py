"""All that the judge is shown of one piece of work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from health.findings import Finding
from pm.job import Checked


@dataclass(frozen=True, kw_only=True)
class Material:
    name: str  # a job's key, or a range of commits
    patch: str
    order: str = ""  # without one, the report says what was meant
    note: str = ""  # the person's, on the order
    prose: str = ""  # the charter's
    instructions: Mapping[str, str] = field(default_factory=dict)  # the repository's, from before the work
    report: str = ""  # the agent's whole last message, or the commits' messages
    checks: Sequence[str] = ()  # their commands
    before: Checked | None = None
    after: Checked | None = None
    old_code: Checked | None = None  # the work's tests, run on the code from before it
    hints: Sequence[Finding] = ()  # what the scorers found
