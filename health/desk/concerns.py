"""A concern: a finding, with whom it is about and what settles it."""

from dataclasses import dataclass

from pm.severity import Severity


@dataclass(frozen=True)
class Remedy:
    lead: str  # what running it means, as the start of a sentence
    command: str
    verb: str = ""  # of that command, where the served page has a button for it
    names: tuple[str, ...] = ()  # what a merge of several jobs is to name; none for everything


@dataclass(frozen=True)
class Concern:
    rule: str
    severity: Severity
    message: str
    evidence: str = ""
    job: str | None = None
    remedy: Remedy | None = None  # None: it is only worth knowing, and needs nobody
    subject: str = ""  # concerns that share one are one thing to do. Absent: its job, else its rule

    @property
    def about(self) -> str:
        return self.subject or (f"job {self.job}" if self.job else self.rule)
