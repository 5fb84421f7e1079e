"""A finding: one thing that is true of a job, how much it matters, and the line that shows it."""

from collections.abc import Sequence

from msgspec import Struct

from fence.credentials import masked
from pm.severity import SEVERITIES, Severity
from pm.text import one_line

# These say that something is not known, which `quiet_rules` cannot make fine.
NEVER_QUIET = ("not-assessed", "not-judged", "partly-judged", "check-unclear")


class Finding(Struct, frozen=True):
    rule: str
    severity: Severity
    message: str
    evidence: str


class Rule(Struct, frozen=True):
    name: str
    reason: str  # the loss that it prevents

    def found(self, severity: Severity, message: str, evidence: str) -> Finding:
        """Both texts quote an agent, so each is cut to one printable line with no credential."""
        return Finding(self.name, severity, one_line(masked(message), 300), one_line(masked(evidence)))


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    """Each distinct finding once; those of one severity keep their order."""
    return sorted(dict.fromkeys(findings), key=lambda finding: -SEVERITIES.index(finding.severity))
